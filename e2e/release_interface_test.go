package e2e

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/warp/warp/internal/testtree"
)

// The examples are compiled as they were released, and so is a file that names every field.
func TestReleaseProgramsCompile(t *testing.T) {
	source := releaseDir(t) + "/source"
	root, err := filepath.Abs("..")
	must(t, err)
	for _, module := range []string{source, root} {
		overlay, err := json.Marshal(map[string]any{"Replace": map[string]string{
			module + "/example_test.go": source + "/example_test.go",
			module + "/fields_test.go":  root + "/e2e/testdata/release/fields_test.go",
		}})
		must(t, err)
		cmd := exec.Command("go", "vet", "-overlay", testtree.Write(t, t.TempDir(), "overlay.json", overlay), ".")
		cmd.Dir = module
		if output, err := cmd.CombinedOutput(); err != nil {
			t.Errorf("in %s: %v: %s", module, err, output)
		}
	}
}

// flags returns the flags in a command's help, as "--out" and "-o, --out", and whether each takes a value.
func (p program) flags(t *testing.T, command string) map[string]bool {
	help, err := exec.Command(string(p), append(strings.Fields(command), "--help")...).Output()
	must(t, err)
	flags := map[string]bool{}
	for _, match := range regexp.MustCompile(`(?m)^(?:  (-\w, )| {6})(--[\w-]+)( \S)?`).FindAllStringSubmatch(string(help), -1) {
		flags[match[2]], flags[match[1]+match[2]] = match[3] != "", match[3] != ""
	}
	return flags
}

func TestReleaseFlagsRemain(t *testing.T) {
	for _, command := range []string{"send", "receive", "bench", "doctor", "relay", "version", "completion bash", "slide encode", "slide decode", "slide info"} {
		was := release(t).flags(t, command)
		if len(was) == 0 {
			t.Errorf("the help of %s shows no flags", command)
		}
		for flag, tookValue := range was {
			// The flag is tried, since help need not list it.
			name, _, _ := strings.Cut(flag, ",")
			said, err := exec.Command(warp, append(strings.Fields(command), "--help", name)...).CombinedOutput()
			if takesValue := strings.Contains(string(said), "flag needs an argument"); takesValue != tookValue || !takesValue && err != nil {
				t.Errorf("%s %s has gone or changed: %s", command, name, said)
			}
		}
	}
}

// addFields records the JSON type of value and of all that it holds, by path.
func addFields(fields map[string]bool, path string, value any) {
	if value != nil {
		fields[fmt.Sprintf("%s is a %T", path, value)] = true
	}
	switch value := value.(type) {
	case map[string]any:
		for name, member := range value {
			addFields(fields, path+"."+name, member)
		}
	case []any:
		for _, element := range value {
			addFields(fields, path+"[]", element)
		}
	}
}

// behaviour runs one script, checks each exit status, and returns the fields of all events.
func (p program) behaviour(t *testing.T) map[string]bool {
	fields := map[string]bool{}
	ends := func(status int, processes ...*process) {
		t.Helper()
		for _, process := range processes {
			process.exits(status)
			for _, e := range process.events {
				var value any
				must(t, json.Unmarshal(e.line, &value))
				// Whether these come depends on timing and on the host.
				if e.Event != "progress" && e.Event != "notice" {
					addFields(fields, e.Event, value)
				}
			}
		}
	}
	source, out := tempDir(t)+"/tree", tempDir(t)
	for _, status := range []int{0, 3} { // the second content conflicts with the first
		testtree.Write(t, source, "not UTF-8: \xe9", fmt.Append(nil, status))
		sender, receiver := startMixedPair(t, p, p, []string{source}, "--out", out)
		ends(status, sender, receiver)
	}
	ends(1, p.start(t, "send", source+"/missing", "--listen", "127.0.0.1:0"))
	ends(1, p.start(t, "send", source, "--listen", "127.0.0.1:0", "--timeout", "1ms"))
	ends(2, p.start(t, "send", source, "--listen", "127.0.0.1:0", "--codec", "zip"))

	slow := newCargo(t, slowSize)
	sender, receiver := startMixedPair(t, p, p, []string{slow.source, "--limit=100k"}, "--out", slow.out)
	var progress any
	must(t, json.Unmarshal(sender.await("progress", func(e event) bool { return e.Phase == "transferring" }).line, &progress))
	addFields(fields, "progress", progress)
	must(t, sender.cmd.Process.Signal(os.Interrupt))
	ends(130, sender)
	receiver.kill()

	bundle := out + "/s.wslide"
	ends(0, p.start(t, "slide", "encode", writeTissue(t, out, 300, 140), "-o", bundle, "--tile", "64", "--profile", "--engine", "cpu"))
	ends(0, p.start(t, "slide", "info", bundle))
	ends(1, p.start(t, "slide", "info", slow.source))
	return fields
}

func TestReleaseEventsAndExitStatusesRemain(t *testing.T) {
	was, is := release(t).behaviour(t), program(warp).behaviour(t)
	for _, field := range slices.Sorted(maps.Keys(was)) {
		if !is[field] {
			t.Errorf("it no longer holds that %s", field)
		}
	}
}

// A script cannot bring about every event, so the rest is looked for in the source.
func TestReleaseJSONNamesRemain(t *testing.T) {
	names := func(root string) []string {
		cmd := exec.Command("grep", "-rhoE", "--include=*.go", "--exclude=*_test.go", `json:"[a-z0-9_]+`, ".")
		cmd.Dir = root
		output, err := cmd.Output()
		must(t, err)
		return strings.Fields(string(output))
	}
	is := names("..")
	for _, name := range names(releaseDir(t) + "/source") {
		if !slices.Contains(is, name) {
			t.Errorf(`no field has the tag %s"`, name)
		}
	}
}
