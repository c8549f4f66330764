//go:build linux

package e2e

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/warp/warp/internal/faultyfs"
	"github.com/warp/warp/internal/testtree"
)

// wrapped starts a pair whose receiver runs under another command.
func wrapped(t *testing.T, wrapper, sendArgs []string, receiveArgs ...string) (sender, receiver *process) {
	needs(t, wrapper[0])
	sender = start(t, slices.Concat([]string{"send", "--listen", "127.0.0.1:0"}, sendArgs)...)
	plain := command(slices.Concat([]string{"receive", "--connect", sender.address()}, receiveArgs)...)
	cmd := exec.Command(wrapper[0], slices.Concat(wrapper[1:], plain.Args)...)
	cmd.Env = plain.Env
	return sender, launch(t, cmd)
}

// failing is the wrapper under which some system calls fail with errno.
func failing(t *testing.T, calls, errno string) []string {
	strace := []string{"strace", "-fqq", "-o", os.DevNull, "-e", "trace=" + calls, "-e", "inject=" + calls + ":error=" + errno}
	if output, err := exec.Command(strace[0], append(strace[1:], "true")...).CombinedOutput(); err != nil {
		t.Skipf("cannot trace: %v %s", err, output)
	}
	return strace
}

// stopUnderway stops a sender of one large file as soon as its first chunks are in the partial, and
// returns the partial's path and the function that lets the sender go on.
func stopUnderway(t *testing.T, sender *process, out string) (partial string, resume func()) {
	return stopAfter(t, sender, out, 3)
}

func stopAfter(t *testing.T, sender *process, out string, chunks int) (partial string, resume func()) {
	for deadline := time.Now().Add(patience); time.Now().Before(deadline); time.Sleep(5 * time.Millisecond) {
		journals, _ := filepath.Glob(out + "/.warp-*.journal")
		if len(journals) == 0 {
			continue
		}
		if records, _ := os.ReadFile(journals[0]); len(records) >= 16+chunks*4 {
			must(t, sender.cmd.Process.Signal(syscall.SIGSTOP))
			return strings.TrimSuffix(journals[0], "journal") + "partial", func() { must(t, sender.cmd.Process.Signal(syscall.SIGCONT)) }
		}
	}
	t.Fatal("nothing arrives")
	return "", nil
}

func hasContent(t *testing.T, path string, want []byte) {
	t.Helper()
	if got, err := os.ReadFile(path); err != nil || !bytes.Equal(got, want) {
		t.Errorf("%s has %d other bytes than the %d wanted (%v)", path, len(got), len(want), err)
	}
}

// leaveOut checks that each end exits 3, and says why.
func leaveOut(t *testing.T, text string, ends ...*process) {
	t.Helper()
	for _, end := range ends {
		if message := end.exits(3); !strings.Contains(message, text) {
			t.Errorf("%v says %q, want %q", end.cmd.Args, message, text)
		}
	}
}

func TestTwoReceiversOfOneNameWithoutLocks(t *testing.T) {
	t.Parallel()
	disk := faultyfs.Mount(t, faultyfs.Faults{IgnoreLocks: true})
	one, other := testtree.Random(24*mebibyte, 1), testtree.Random(24*mebibyte, 2)
	sender, receiver := startPair(t, []string{testtree.Write(t, tempDir(t), "file", one), "--limit", "3M"}, "--out", disk.Dir)
	_, resume := stopUnderway(t, sender, disk.Backing)
	_, second := startPair(t, []string{testtree.Write(t, tempDir(t), "file", other)}, "--out", disk.Dir)
	second.succeeds()
	resume()
	leaveOut(t, "another receiver", sender, receiver)
	hasContent(t, disk.Backing+"/file", other)
}

func TestAPartialThatIsTruncatedUnderwayIsNamed(t *testing.T) {
	t.Parallel()
	out, content := tempDir(t), testtree.Random(24*mebibyte, 1)
	source := testtree.Write(t, tempDir(t), "file", content)
	sender, receiver := startPair(t, []string{source, "--limit", "3M"}, "--out", out)
	partial, resume := stopUnderway(t, sender, out)
	must(t, os.Truncate(partial, 0))
	resume()
	leaveOut(t, "another program wrote to its partial file", sender, receiver)
	_, receiver = startPair(t, []string{source}, "--out", out)
	receiver.succeeds()
	hasContent(t, out+"/file", content)
}

func smallFiles(t *testing.T, dirs, each int) string {
	source := tempDir(t) + "/tree"
	for i := range dirs * each {
		testtree.Write(t, source, fmt.Sprint(i/each, "/", i%each), fmt.Append(nil, i))
	}
	return source
}

func TestAQuotaErrorAtCloseSparesTheOldFile(t *testing.T) {
	source, disk := smallFiles(t, 1, 40), faultyfs.Mount(t, faultyfs.Faults{})
	must(t, exec.Command("cp", "-a", source, disk.Backing).Run())
	testtree.Write(t, source, "0/last", testtree.Random(8*mebibyte, 1))
	old := testtree.Write(t, disk.Backing, "tree/0/last", []byte("old"))
	disk.OverQuota.Store(true)
	sender, receiver := startPair(t, []string{source}, "--out", disk.Dir, "--overwrite")
	bothState(t, "quota", sender, receiver)
	hasContent(t, old, []byte("old"))
}

func TestExitZeroSurvivesACrashOfAFUSEDisk(t *testing.T) {
	source, disk := smallFiles(t, 10, 20), faultyfs.Mount(t, faultyfs.Faults{})
	_, receiver := startPair(t, []string{source}, "--out", disk.Dir)
	receiver.succeeds()
	disk.Crash(t)
	testtree.Same(t, source, disk.Backing+"/tree")
}

func TestFewDescriptors(t *testing.T) {
	source, out := smallFiles(t, 600, 2), tempDir(t)
	for i := range 80 {
		must(t, os.Truncate(testtree.Write(t, source, fmt.Sprint("large/", i), []byte("x")), mebibyte+1))
	}
	_, receiver := wrapped(t, []string{"prlimit", "--nofile=128"}, []string{source, "--lanes", "2"}, "--out", out)
	receiver.succeeds()
	testtree.Same(t, source, out+"/tree")
}

func TestDropDirectory(t *testing.T) {
	source, out := smallFiles(t, 20, 3), tempDir(t)
	large := testtree.Write(t, tempDir(t), "large", testtree.Random(2*mebibyte, 1))
	link := tempDir(t) + "/link"
	must(t, os.Symlink("large", link))
	must(t, os.Chmod(out, 0o333|os.ModeSticky))
	for range 2 {
		sender := start(t, "send", source, large, link, "--listen", "127.0.0.1:0")
		launch(t, unprivileged(command("receive", "--connect", sender.address(), "--out", out))).succeeds()
		for _, sent := range []string{source, large, link} {
			testtree.Same(t, sent, filepath.Join(out, filepath.Base(sent)))
		}
	}
}

func TestADiskWithoutLinks(t *testing.T) {
	source, out, link := smallFiles(t, 30, 4), tempDir(t), tempDir(t)+"/link"
	must(t, os.Link(source+"/0/0", source+"/second"))
	must(t, os.Symlink("tree", link))
	sender, receiver := wrapped(t, failing(t, "symlinkat,linkat", "EPERM"), []string{link, source}, "--out", out)
	leaveOut(t, "link: the receiver cannot store it: its file system has no symbolic links", sender, receiver)
	testtree.Same(t, source, out+"/tree")
}

func TestADiskWithoutRenamesIsRefused(t *testing.T) {
	disk := faultyfs.Mount(t, faultyfs.Faults{NoRenames: true})
	sender, receiver := startPair(t, []string{smallFiles(t, 2, 2)}, "--out", disk.Dir)
	bothState(t, "cannot rename files", sender, receiver)
	if entries, _ := os.ReadDir(disk.Backing); len(entries) != 0 {
		t.Errorf("%v is left", entries)
	}
}

func TestADestinationInsideTheSourceIsSkipped(t *testing.T) {
	for _, source := range []string{smallFiles(t, 5, 5), faultyfs.Mount(t, faultyfs.Faults{}).Dir + "/tree"} {
		must(t, exec.Command("mkdir", "-p", source+"/0").Run())
		sender, receiver := startPair(t, []string{source}, "--out", source+"/z")
		leaveOut(t, "tree/z: it is the destination of this transfer", sender, receiver)
		must(t, exec.Command("test", "-d", source+"/z/tree/0", "-a", "!", "-e", source+"/z/tree/z").Run())
	}
}

func TestAPathLongerThanASystemCallTakes(t *testing.T) {
	source, out := tempDir(t), tempDir(t)
	deep := strings.Repeat(strings.Repeat("n", 200)+"/", 22)
	from, err := os.OpenRoot(source)
	must(t, err)
	defer from.Close()
	content := testtree.Random(2*mebibyte, 1)
	must(t, from.MkdirAll("tree/"+deep, 0o755))
	must(t, from.WriteFile("tree/"+deep+"file", content, 0o644))
	must(t, from.Symlink("file", "tree/"+deep+"link"))
	_, receiver := startPair(t, []string{source + "/tree"}, "--out", out)
	receiver.succeeds()
	to, err := os.OpenRoot(out)
	must(t, err)
	defer to.Close()
	if got, err := to.ReadFile("tree/" + deep + "link"); err != nil || !bytes.Equal(got, content) {
		t.Errorf("%d bytes, %v", len(got), err)
	}
}

func TestAGrowingLogArrivesAsFarAsItStood(t *testing.T) {
	t.Parallel()
	out, content := tempDir(t), testtree.Random(24*mebibyte, 1)
	log := testtree.Write(t, tempDir(t), "log", content)
	sender, receiver := startPair(t, []string{log, "--growing", "--limit", "3M"}, "--out", out)
	_, resume := stopUnderway(t, sender, out)
	must(t, exec.Command("sh", "-c", `echo another line >> "$0"`, log).Run())
	resume()
	receiver.succeeds()
	hasContent(t, out+"/log", content)
}
