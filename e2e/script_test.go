package e2e

import (
	"errors"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"sync/atomic"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
)

// TestScripts runs testdata/*.txt with warp on the PATH, a free loopback address
// in $ADDR, and the command "status N ARGS...", which runs warp and expects exit status N.
func TestScripts(t *testing.T) {
	testscript.Run(t, testscript.Params{
		Dir: "testdata",
		Setup: func(env *testscript.Env) error {
			env.Setenv("PATH", filepath.Dir(warp)+string(os.PathListSeparator)+env.Getenv("PATH"))
			env.Setenv("WARP_CODE", code)
			address, err := freeAddress()
			env.Setenv("ADDR", address)
			return err
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"status": func(ts *testscript.TestScript, _ bool, args []string) {
				got := 0
				if exit, failed := errors.AsType[*exec.ExitError](ts.Exec("warp", args[1:]...)); failed {
					got = exit.ExitCode()
				}
				if strconv.Itoa(got) != args[0] {
					ts.Fatalf("exit status %d, want %s", got, args[0])
				}
			},
		},
	})
}

// Fixed ports lie below those that the system hands out, so that no other socket takes one while it is not in use.
const firstFixedPort, fixedPorts = 10000, 10000

var lastFixedPort atomic.Int32

// freeAddress returns a loopback address that no other test gets.
func freeAddress() (address string, err error) {
	for range 100 {
		// The process id keeps two runs of these tests apart.
		port := firstFixedPort + (100*os.Getpid()+int(lastFixedPort.Add(1)))%fixedPorts
		var listener net.Listener
		if listener, err = net.Listen("tcp", "127.0.0.1:"+strconv.Itoa(port)); err == nil {
			return listener.Addr().String(), listener.Close()
		}
	}
	return "", err
}
