//go:build linux

package e2e

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"unicode/utf8"

	"github.com/warp/warp/internal/testtree"
)

const nobody = 65534

// unprivileged makes permissions count, which they do not for root.
func unprivileged(cmd *exec.Cmd) *exec.Cmd {
	if os.Getuid() == 0 {
		cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
	}
	return cmd
}

func unprivilegedPair(t *testing.T, source, out string) (sender, receiver *process) {
	sender = launch(t, unprivileged(command("send", source, "--listen", "127.0.0.1:0", "--limit", "40M")))
	return sender, launch(t, unprivileged(command("receive", "--connect", sender.address(), "--out", out, "--overwrite")))
}

func underway(e event) bool { return e.Bytes >= 8*mebibyte }

// slowTree takes three seconds at --limit 40M, and so is underway at the first progress event.
func slowTree(t *testing.T) string {
	source := tempDir(t) + "/tree"
	testtree.Write(t, source, "a-small", []byte("small"))
	testtree.Write(t, source, "b-large", testtree.Random(120*mebibyte, 1))
	return source
}

func TestTheOtherEndWaitsForOneThatIsKilled(t *testing.T) {
	source := slowTree(t)
	for _, victim := range []string{"send", "receive"} {
		for _, listener := range []string{"send", "receive"} {
			t.Run(fmt.Sprintf("%s dies, %s listens", victim, listener), func(t *testing.T) {
				t.Parallel()
				out := tempDir(t)
				address, err := freeAddress()
				must(t, err)
				args := map[string][]string{"send": {"send", source, "--limit", "40M"}, "receive": {"receive", "--out", out}}
				ends := map[string]*process{}
				for name := range args {
					args[name] = append(args[name], map[bool]string{true: "--listen", false: "--connect"}[name == listener], address)
					ends[name] = start(t, args[name]...)
				}
				ends[victim].await("progress", underway)
				ends[victim].kill()
				ends[victim] = start(t, args[victim]...)
				for name, end := range ends {
					done := end.succeeds()
					if done.ReusedBytes < 4*mebibyte || done.WireBytes > done.Bytes+64*mebibyte {
						t.Errorf("%s: %+v", name, done)
					}
				}
				testtree.Same(t, source, out+"/tree")
			})
		}
	}
}

func TestInterruptIsStatedAndANewCodeResumes(t *testing.T) {
	source := slowTree(t)
	// Resuming must cope with a partial that its owner may not write to.
	must(t, os.Chmod(source+"/b-large", 0o444))
	must(t, os.Chmod(source, 0o555))
	for victim := range 2 {
		out := tempDir(t)
		var ends [2]*process
		ends[0], ends[1] = unprivilegedPair(t, source, out)
		ends[1].await("file", nil) // the small one, which must stay
		ends[victim].await("progress", underway)
		must(t, ends[victim].cmd.Process.Signal(os.Interrupt))
		for _, message := range []string{ends[victim].exits(130), ends[1-victim].exits(1)} {
			if !strings.Contains(message, "interrupted") {
				t.Errorf("an end says %q", message)
			}
		}
		testtree.Same(t, source+"/a-small", out+"/tree/a-small")

		cmd := command("send", source, "--listen", "127.0.0.1:0")
		cmd.Env = append(cmd.Env, "WARP_CODE=")
		sender := launch(t, cmd)
		receiver := launch(t, unprivileged(command("receive", sender.await("ready", nil).Code, "--connect", sender.address(), "--out", out)))
		if done := receiver.succeeds(); done.ReusedBytes < 4*mebibyte || done.ReusedBytes+done.WireBytes > done.Bytes+mebibyte {
			t.Errorf("%+v", done)
		}
		sender.succeeds()
		testtree.Same(t, source, out+"/tree")
	}
}

func TestUnreadableEntriesAreNamedAndReadOnlyOnesArrive(t *testing.T) {
	source, out := tempDir(t)+"/tree", tempDir(t)
	for _, content := range []string{"first", "second"} {
		must(t, os.MkdirAll(source+"/read-only", 0o755))
		must(t, os.Chmod(source+"/read-only", 0o755))
		testtree.Write(t, source, "read-only/file", []byte(content))
		must(t, os.Chmod(source+"/read-only", 0o555))
		if content == "first" {
			must(t, os.Chmod(testtree.Write(t, source, "locked-file", []byte("x")), 0))
			must(t, os.Chmod(filepath.Dir(testtree.Write(t, source, "locked-dir/file", nil)), 0))
		}
		sender, receiver := unprivilegedPair(t, source, out)
		for _, message := range []string{sender.exits(3), receiver.exits(3)} {
			for _, name := range []string{"locked-file", "locked-dir"} {
				if !strings.Contains(message, "left out tree/"+name+": the sender cannot read it: permission denied") {
					t.Errorf("an end says %q", message)
				}
			}
		}
		testtree.Same(t, source+"/read-only", out+"/tree/read-only")
	}
}

func bothState(t *testing.T, cause string, ends ...*process) {
	t.Helper()
	for _, end := range ends {
		if end.exits(1); !strings.Contains(end.await("error", nil).Message, cause) {
			t.Errorf("%v says %q, want %q", end.cmd.Args, &end.stderr, cause)
		}
	}
}

func TestUnwritableDestination(t *testing.T) {
	source, out := testtree.Write(t, tempDir(t), "file", []byte("x")), tempDir(t)
	must(t, os.Chmod(out, 0o555))
	for _, out := range []string{out, out + "/new"} {
		sender, receiver := unprivilegedPair(t, source, out)
		bothState(t, "permission denied", sender, receiver)
	}
}

func TestFullOrReadOnlyDisk(t *testing.T) {
	source, out := slowTree(t), tempDir(t)
	if err := syscall.Mount("tmpfs", out, "tmpfs", 0, "size=30m"); err != nil {
		t.Skipf("cannot mount a small disk: %v", err)
	}
	t.Cleanup(func() { must(t, syscall.Unmount(out, syscall.MNT_DETACH)) })
	run := func(flags ...string) (sender, receiver *process) {
		sender = start(t, append([]string{"send", source, "--listen", "127.0.0.1:0"}, flags...)...)
		cmd := command("receive", "--connect", sender.address(), "--out", out)
		cmd.Env = append(cmd.Env, "GOMAXPROCS=8") // enough to write through mappings
		return sender, launch(t, cmd)
	}
	sender, receiver := run()
	bothState(t, "no space left on device (at least 126 MB more must be written, and 31 MB is free)", sender, receiver)

	// There is room at first, and then another program takes it.
	must(t, syscall.Mount("", out, "", syscall.MS_REMOUNT, "size=130m"))
	sender, receiver = run("--limit", "40M")
	receiver.await("progress", underway)
	testtree.Write(t, out, "another's", make([]byte, 11*mebibyte))
	bothState(t, "no space left on device", sender, receiver)

	must(t, syscall.Mount("", out, "", syscall.MS_REMOUNT|syscall.MS_RDONLY, "size=300m"))
	sender, receiver = run()
	bothState(t, "read-only file system", sender, receiver)

	must(t, syscall.Mount("", out, "", syscall.MS_REMOUNT, "size=300m"))
	sender, receiver = run()
	if sender.succeeds(); receiver.succeeds().ReusedBytes < 8*mebibyte {
		t.Errorf("the rerun did not resume: %+v", receiver.succeeds())
	}
	testtree.Same(t, source, out+"/tree")
}

func TestOddNamesStayTextAndCanBeRecovered(t *testing.T) {
	source, out := tempDir(t)+"/tree", tempDir(t)
	names := []string{"latin-\xe9", "line\nbreak", "\x1b]0;title\a", "\u009b2J\u202e\x7f", `back\slash`}
	for _, name := range names {
		testtree.Write(t, source, name, []byte("new"))
		testtree.Write(t, out, "tree/"+name, []byte("old"))
	}
	sender, receiver := startPair(t, []string{source}, "--out", out)
	for _, end := range []*process{sender, receiver} {
		if message := end.exits(3); strings.ContainsAny(message, "\x1b\a\u009b\u202e\x7f") || !utf8.ValidString(message) || strings.Contains(message, "line\n") {
			t.Errorf("printed %q", message)
		}
		for _, name := range names {
			end.await("file", func(e event) bool { return e.Path == "tree/"+name || bytes.Equal(e.PathBase64, []byte("tree/"+name)) })
		}
	}
	must(t, os.Remove(source+"/"+names[0])) // b3sum checks only UTF-8
	sendsIdentically(t, source, nil)
}

func TestHugeSparseFileStartsInLittleMemory(t *testing.T) {
	source := testtree.Write(t, tempDir(t), "sparse", []byte("data"))
	if err := os.Truncate(source, 1<<40); err != nil {
		t.Skip(err)
	}
	sender, receiver := startPair(t, []string{source, "--engine", "cpu"}, "--out", tempDir(t), "--engine", "cpu")
	receiver.await("progress", func(e event) bool { return e.Bytes > 1<<30 && e.TotalBytes == 1<<40 })
	for _, end := range []*process{sender, receiver} {
		status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", end.cmd.Process.Pid))
		must(t, err)
		_, peak, _ := strings.Cut(string(status), "VmHWM:")
		var kibibytes int
		if _, err := fmt.Sscan(peak, &kibibytes); err != nil || kibibytes > 512<<10 {
			t.Errorf("%v peaked at %d KiB: %v", end.cmd.Args, kibibytes, err)
		}
	}
}
