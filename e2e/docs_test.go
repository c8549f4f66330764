package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/warp/warp/internal/testtree"
)

var (
	shellBlock = regexp.MustCompile("(?ms)^```sh\n(.*?)^```")
	// In a console block, $ starts the command, and its output has the line for the other host.
	consoleBlock = regexp.MustCompile("(?ms)^```console\n\\$ (.*?)\n.*?^ *((WARP_CODE=\\S+) .*?)\n")
	trailingNote = regexp.MustCompile(`\s+#.*`)
	link         = regexp.MustCompile(`\]\(([^):#]*)#?([^):]*)\)`)
	heading      = regexp.MustCompile(`(?m)^#+ (.*)`)
	notInAnchor  = regexp.MustCompile(`[^\w -]`)
	tool         = regexp.MustCompile("`(?:\\w+=\\S+ )*(make [\\w-]+|[\\w-]+/[\\w-]+\\.sh)")
	execStart    = regexp.MustCompile(`(?m)^ExecStart=\S+/warp relay (.*)`)
)

// pages returns the text of each page of the manual, by path.
func pages(t *testing.T) map[string]string {
	paths, _ := filepath.Glob("../docs/*.md")
	if len(paths) == 0 {
		t.Skip("a GPU bundle has no manual")
	}
	texts := map[string]string{}
	for _, path := range append(paths, "../README.md") {
		texts[path] = readText(t, path)
	}
	return texts
}

func readText(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	must(t, err)
	return string(text)
}

// TestManualsCommands runs each warp command as it is printed. Any other command
// builds or tests the project, and so must be a step of CI.
func TestManualsCommands(t *testing.T) {
	for path, text := range pages(t) {
		t.Run(filepath.Base(path), func(t *testing.T) {
			var commands []string
			for _, block := range shellBlock.FindAllStringSubmatch(text, -1) {
				for line := range strings.Lines(trailingNote.ReplaceAllString(block[1], "")) {
					if strings.HasPrefix(line, "warp ") {
						commands = append(commands, line)
					} else if !stepOfCI(t, strings.TrimSpace(line)) {
						t.Errorf("nothing runs %q", line)
					}
				}
			}
			pairs := consoleBlock.FindAllStringSubmatch(text, -1)
			if len(pairs) != strings.Count(text, "```console") {
				t.Error("a console block is not a pair of commands")
			}
			if len(commands)+len(pairs) == 0 {
				return
			}
			desk := newDesk(t)
			for _, line := range commands {
				running := desk.start(desk.near, desk.work, line)
				if strings.HasPrefix(line, "warp send") && !strings.Contains(line, "--to") {
					desk.start(desk.far, t.TempDir(), "warp receive").exits(0)
				}
				running.exits(0)
			}
			for _, pair := range pairs {
				sender, out := desk.start(desk.near, desk.work, pair[3]+" "+pair[1]), t.TempDir()
				desk.start(desk.far, out, pair[2]).exits(0)
				sender.exits(0)
			}
		})
	}
}

func stepOfCI(t *testing.T, command string) bool {
	steps := readText(t, "../.ci/run") + readText(t, "../scripts/install-check.sh") + readText(t, "../scripts/manual-check.sh")
	return regexp.MustCompile(`(?m)^[^#]*\b` + regexp.QuoteMeta(command) + `( |$)`).MatchString(steps)
}

// A desk has the hosts and files that the manual's examples name.
type desk struct {
	login
	work string
}

func newDesk(t *testing.T) desk {
	near, far := newHost(t), newHost(t)
	wire(near, "192.0.2.7/24", far, "192.0.2.8/24")
	d := desk{newLogin(near, far, "192.0.2.8"), t.TempDir()}
	ssh, err := exec.LookPath("ssh")
	must(t, err)
	wrapper := fmt.Appendf(nil, "#!/bin/sh\nexec %s -F '%s/config' -o HostName=192.0.2.8 \"$@\"\n", ssh, d.dir)
	must(t, os.Chmod(testtree.Write(t, d.dir, "ssh", wrapper), 0o755))
	testtree.Write(t, d.work, "checkpoints/model.bin", testtree.Random(mebibyte, 1))
	for _, path := range []string{d.work + "/step-100", d.work + "/step-101", d.home + "/runs/42/step-100"} {
		testtree.Write(t, filepath.Dir(path), filepath.Base(path)+".safetensors", testtree.Random(mebibyte, 2))
	}
	testtree.Write(t, d.home, "runs/42/log", []byte("done\n"))
	writeTissue(t, d.work, 1024, 1024)
	d.start(near, d.work, "warp slide encode tissue.png --out t.wslide && warp slide decode t.wslide --out t.tiff && mv t.tiff scan.svs").exits(0)
	return d
}

func (d desk) start(h *host, dir, line string) *process {
	cmd := exec.Command("sh", "-c", "exec >&2; "+line)
	cmd.Dir = dir
	cmd.Env = []string{"WARP_CODE=" + code, "PATH=" + strings.Join([]string{d.dir, filepath.Dir(warp), os.Getenv("PATH")}, ":")}
	return launch(h.t, h.inside(cmd))
}

func TestManualsLinks(t *testing.T) {
	for path, text := range pages(t) {
		for _, match := range link.FindAllStringSubmatch(text, -1) {
			target := path
			if match[1] != "" {
				target = filepath.Join(filepath.Dir(path), match[1])
			}
			found := match[2] == ""
			for _, title := range heading.FindAllStringSubmatch(readText(t, target), -1) {
				found = found || match[2] == strings.ReplaceAll(notInAnchor.ReplaceAllString(strings.ToLower(title[1]), ""), " ", "-")
			}
			if !found {
				t.Errorf("%s: %s has no heading %s", path, target, match[2])
			}
		}
	}
}

// TestManualsToolsAreRun covers the commands that stand in the text rather than in a block.
func TestManualsToolsAreRun(t *testing.T) {
	// These need a GPU, a quiet machine, the whole history or a scheduler.
	byHand := []string{"make bench", "gpu-bundle/gpu-check.sh", "scripts/against-release.sh", "scripts/fleet.sh", "scripts/slurm.sh"}
	for path, text := range pages(t) {
		for _, match := range tool.FindAllStringSubmatch(text, -1) {
			if !stepOfCI(t, match[1]) && !slices.Contains(byHand, match[1]) {
				t.Errorf("%s: nothing runs %q", path, match[1])
			}
		}
	}
}

func TestManualsServiceStartsAndStops(t *testing.T) {
	unit := execStart.FindStringSubmatch(pages(t)["../docs/connecting.md"])
	h := internet{newHost(t)}
	relay := h.relay(strings.Fields(unit[1])...)
	if rooms := h.metric("rooms"); rooms != 0 {
		t.Errorf("%d rooms", rooms)
	}
	must(t, relay.cmd.Process.Signal(syscall.SIGTERM))
	relay.exits(0)
}
