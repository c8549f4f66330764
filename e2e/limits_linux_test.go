package e2e

import (
	"os/exec"
	"slices"
	"testing"
)

func TestATransferRunsUnderALimitOnAddressSpace(t *testing.T) {
	limited := func(args ...string) *process {
		plain := command(append(args, "--engine", "cpu")...)
		cmd := exec.Command("sh", append([]string{"-c", `ulimit -s 2048 && ulimit -v 3000000 && exec "$@"`, "sh"}, plain.Args...)...)
		cmd.Env = slices.Concat(plain.Env, []string{"MALLOC_ARENA_MAX=1", "GOMAXPROCS=2"})
		return launch(t, cmd)
	}
	file := newCargo(t, 8*mebibyte)
	sender := limited("send", file.source, "--listen", "127.0.0.1:0")
	file.arrives("", limited("receive", "--connect", sender.address(), "--out", file.out), sender)
}
