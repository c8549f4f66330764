package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/warp/warp/internal/testtree"
)

// install puts warp into the host's home directory.
func (h bareHost) install(path string) { h.script(path, `exec '`+warp+`' "$@"`) }

func (h bareHost) start(env []string, args ...string) *process {
	return newHost(h.t).startWith(env, append(args, "--ssh", "'"+h.ssh+"'")...)
}

func TestSSHFindsWarpWhereMakeInstallPutsIt(t *testing.T) {
	h, file := newBareHost(t), newCargo(t, 1000)
	h.install(".local/bin/warp")
	file.arrives("", h.start(nil, "send", file.source, "--to", "box:"+file.out))
}

func TestSSHStartsWarpThroughAnotherProgram(t *testing.T) {
	h := newBareHost(t)
	h.install("opt/warp")
	h.script("bin/sudo", `PATH=$HOME/opt; exec "$@"`)
	file := newCargo(t, 1000)
	file.arrives("", h.start(nil, "send", file.source, "--to", "box:"+file.out, "--remote-warp", "sudo warp"))
	file = newCargo(t, 1000)
	file.arrives("", h.start([]string{"WARP_REMOTE_WARP=sudo warp"}, "send", file.source, "--to", "box:"+file.out))
}

func TestSSHWorksWithAnOpenSSHThatLacksRemoteCommand(t *testing.T) {
	h, file := newBareHost(t), newCargo(t, 1000)
	h.install("bin/warp")
	h.ssh = h.script("old/ssh", `case "$*" in
*RemoteCommand*) echo 'command-line: line 0: Bad configuration option: remotecommand' >&2; exit 255;;
*"-G box") exit;;
esac
for line; do :; done; exec '`+h.ssh+`' box "$line"`)
	file.arrives("", h.start(nil, "send", file.source, "--to", "box:"+file.out))
}

func TestSSHFindsTheHomeOfAUserFromADirectoryService(t *testing.T) {
	h, file := newBareHost(t), newCargo(t, 1000)
	h.install("bin/warp")
	h.script("bin/getent", `echo "$3:*:70001:70001:Someone:`+file.out+`:/bin/sh"`)
	file.out += "/dir"
	file.arrives("", h.start(nil, "send", file.source, "--to", "box:~only-in-ldap/dir"))
}

func TestSSHKeepsTheBackslashesOfAWindowsCommand(t *testing.T) {
	h, file := newBareHost(t), newCargo(t, 1000)
	h.install("bin/warp")
	h.script(`path/C:\Tools\login.exe`, `test "$1" = 'C:\keys\id' && shift && exec '`+h.ssh+`' "$@"`)
	path := []string{"PATH=" + os.Getenv("PATH") + ":" + h.home + "/path"}
	file.arrives("", newHost(t).startWith(path, "send", file.source, "--to", "box:"+file.out, "--ssh", `C:\Tools\login.exe C:\keys\id`))
}

func TestEveryDestinationIsServed(t *testing.T) {
	h, file, second := newBareHost(t), newCargo(t, 1000), tempDir(t)
	h.install("bin/warp")
	file.arrives("", h.start(nil, "send", file.source, "--to", "a:"+file.out, "--to", "b:"+second))
	testtree.Same(t, file.source, second+"/file")
}

func TestADestinationIsReadAsItWasMeant(t *testing.T) {
	for name, typed := range map[string]string{"a carriage return": "box:~/dir\r", "$HOME": "box:$HOME/dir"} {
		t.Run(name, func(t *testing.T) {
			h, file := newBareHost(t), newCargo(t, 1000)
			h.install("bin/warp")
			file.out = filepath.Join(h.home, "dir")
			sender := h.start(nil, "send", file.source, "--to", typed)
			file.arrives("", sender)
			if summary := sender.exits(0); !strings.Contains(summary, "/dir") {
				t.Errorf("the summary does not name the destination: %s", summary)
			}
		})
	}
}

func TestAnInterruptUnderSSHAdvisesOneCommand(t *testing.T) {
	h, file := newBareHost(t), newCargo(t, 8*mebibyte)
	h.install("bin/warp")
	sender := h.start(nil, "send", file.source, "--to", "box:"+file.out, "--limit", "10k")
	sender.await("progress", func(e event) bool { return e.Phase != "waiting" })
	must(t, sender.cmd.Process.Signal(os.Interrupt))
	if message := sender.exits(130); strings.Contains(message, "both commands") || !strings.Contains(message, "again") {
		t.Error(message)
	}
}
