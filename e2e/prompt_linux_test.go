package e2e

import (
	"bufio"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/warp/warp/internal/testtree"
)

// openTerminal returns the user's end of a new terminal, and the program's.
func openTerminal(t *testing.T) (user, program *os.File) {
	fd, err := unix.Open("/dev/ptmx", unix.O_RDWR|unix.O_NOCTTY|unix.O_CLOEXEC, 0)
	if err != nil {
		t.Skip(err)
	}
	user = os.NewFile(uintptr(fd), "terminal")
	t.Cleanup(func() { user.Close() })
	must(t, unix.IoctlSetPointerInt(fd, unix.TIOCSPTLCK, 0))
	number, err := unix.IoctlGetUint32(fd, unix.TIOCGPTN)
	must(t, err)
	if program, err = os.OpenFile(fmt.Sprint("/dev/pts/", number), os.O_RDWR|unix.O_NOCTTY, 0); err != nil {
		t.Skip(err)
	}
	return user, program
}

func TestThePromptShowsTheOfferAndTakesAnAnswer(t *testing.T) {
	// The sender counts for a second at most, and then gives lower bounds.
	offer := regexp.MustCompile(`offers( 2 files, 3.0 kB| at least .*|):\s+tree\s+Receive into .*\? \[y/N\]`)
	for answer, status := range map[string]int{"Yes": 0, "": 1} {
		source, out := tempDir(t)+"/tree", tempDir(t)
		testtree.Write(t, source, "a", make([]byte, 1000))
		testtree.Write(t, source, "b", make([]byte, 2000))
		sender := start(t, "send", source, "--listen", "127.0.0.1:0")

		user, terminal := openTerminal(t)
		receiver := exec.Command(warp, "receive", code, "--connect", sender.address(), "--out", out)
		receiver.Stdin, receiver.Stderr = terminal, terminal
		must(t, receiver.Start())
		terminal.Close()
		stop := time.AfterFunc(patience, func() { _ = receiver.Process.Kill() })

		screen, shown := bufio.NewReader(user), ""
		for !offer.MatchString(shown) {
			more, err := screen.ReadString(']')
			if shown += more; err != nil {
				t.Fatalf("no prompt in %q: %v", shown, err)
			}
		}
		_, err := user.WriteString(answer + "\n")
		must(t, err)
		_, _ = screen.ReadString(0) // until the receiver has exited
		_ = receiver.Wait()         // ProcessState has the outcome
		stop.Stop()
		expect(t, "the receiver's exit status", receiver.ProcessState.ExitCode(), status)
		if sender.exits(status); status == 0 {
			testtree.Same(t, source, out+"/tree")
		} else {
			expect(t, "the sender's error", sender.await("error", nil).Kind, "declined")
			checkEmpty(t, out)
		}
	}
}
