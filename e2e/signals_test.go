//go:build linux

package e2e

import (
	"net"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/warp/warp/internal/testtree"
)

func TestNohupOutlivesAHangup(t *testing.T) {
	source, out := testtree.Write(t, tempDir(t), "file", []byte("content")), tempDir(t)
	plain := command("send", source, "--listen", "127.0.0.1:0")
	nohup := exec.Command("nohup", plain.Args...)
	nohup.Env = plain.Env
	sender := launch(t, nohup)
	address := sender.address()
	must(t, sender.cmd.Process.Signal(syscall.SIGHUP))
	start(t, "receive", "--connect", address, "--out", out, "--timeout", "1m").succeeds()
	sender.succeeds()
}

func TestAFrozenPeerIsGivenUp(t *testing.T) {
	t.Parallel()
	file := newCargo(t, 1)
	sender := start(t, "send", file.source, "--listen", "127.0.0.1:0")
	address := sender.address()
	must(t, sender.cmd.Process.Signal(syscall.SIGSTOP))
	receiver := start(t, "receive", "--connect", address, "--out", file.out, "--timeout", "2s")
	if message := receiver.exits(1); receiver.await("error", nil).Kind != "timeout" || strings.Contains(message, "closed network") {
		t.Error(message)
	}
}

func TestAnInterruptEndsWarpWhileItsReaderIsStalled(t *testing.T) {
	t.Parallel()
	reader, writer, err := os.Pipe()
	must(t, err)
	defer reader.Close()
	capacity, err := unix.FcntlInt(writer.Fd(), unix.F_SETPIPE_SZ, 4096)
	must(t, err)
	_, err = writer.Write(make([]byte, capacity))
	must(t, err)

	// The pipe is full, so the first event blocks. An open port shows that warp is past its start.
	address, err := freeAddress()
	must(t, err)
	receiver := command("receive", "--listen", address, "--out", tempDir(t))
	receiver.Stdout = writer
	must(t, receiver.Start())
	writer.Close()
	defer time.AfterFunc(patience, func() { _ = receiver.Process.Kill() }).Stop()
	for deadline := time.Now().Add(patience); time.Now().Before(deadline); time.Sleep(10 * time.Millisecond) {
		if conn, err := net.Dial("tcp", address); err == nil {
			conn.Close()
			break
		}
	}
	must(t, receiver.Process.Signal(os.Interrupt))
	if _ = receiver.Wait(); receiver.ProcessState.ExitCode() != 130 {
		t.Errorf("the receiver ended with %v", receiver.ProcessState)
	}
}
