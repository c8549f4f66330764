//go:build linux

package e2e

import (
	"os"
	"slices"
	"testing"
	"time"

	"github.com/warp/warp/internal/testtree"
)

func TestAnOldFileThatChangesUnderItsOwnTimeIsNotCopied(t *testing.T) {
	t.Parallel()
	out, content := tempDir(t), testtree.Random(32*mebibyte, 1)
	source := testtree.Write(t, tempDir(t), "file", content)
	old := testtree.Write(t, out, "file", slices.Concat(content[:8*mebibyte], make([]byte, 24*mebibyte)))
	then := time.Unix(1e9, 0)
	for _, path := range []string{source, old} {
		must(t, os.Chtimes(path, then, then))
	}
	sender, receiver := startPair(t, []string{source, "--limit", "3M"}, "--out", out, "--overwrite")
	_, resume := stopUnderway(t, sender, out)
	must(t, os.WriteFile(old, make([]byte, len(content)), 0o644))
	must(t, os.Chtimes(old, then, then))
	resume()
	// Its chunks are safe if they were copied as they were checked.
	if <-receiver.exited; receiver.cmd.ProcessState.Success() {
		hasContent(t, old, content)
	} else {
		leaveOut(t, "the receiver's copy changed", sender, receiver)
	}
}

func TestASourceThatIsReplacedUnderwayIsNamed(t *testing.T) {
	t.Parallel()
	dir, out := tempDir(t), tempDir(t)
	source := testtree.Write(t, dir, "run/file", testtree.Random(120*mebibyte, 1))
	sender, receiver := startPair(t, []string{source, "--limit", "3M"}, "--out", out)
	_, resume := stopUnderway(t, sender, out)
	must(t, os.Rename(dir+"/run", dir+"/previous"))
	testtree.Write(t, dir, "run/file", []byte("new"))
	resume()
	leaveOut(t, "it changed while it was being sent", sender, receiver)
}

func TestAProjectDirectoryKeepsItsGroup(t *testing.T) {
	source, out := smallFiles(t, 1, 1), tempDir(t)
	must(t, os.Chmod(out, 0o775|os.ModeSetgid))
	for range 2 {
		_, receiver := startPair(t, []string{source}, "--out", out)
		receiver.succeeds()
		if info, err := os.Stat(out + "/tree/0"); err != nil || info.Mode()&os.ModeSetgid == 0 {
			t.Fatalf("%v, %v", info, err)
		}
	}
}
