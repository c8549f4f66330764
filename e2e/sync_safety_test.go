//go:build linux

package e2e

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/warp/warp/internal/testtree"
)

func TestSyncDeletesNothingUnlessItIsSure(t *testing.T) {
	eachRoute(t, []string{"a", "locked/b", "sub/c"}, func(t *testing.T, m *mirror) {
		run := func(flags ...string) *process { return launch(t, unprivileged(m.command(flags...))) }
		m.shell("chmod 555 src/sub")
		run().succeeds()
		m.shell("chmod u+w src/sub; rm src/a src/sub/c; chmod u-w src/sub")
		expect(t, "without --delete", run().changes(0), "")

		check := m.frozen()
		run("--delete", "--max-delete", "1").says(1, "2, where --max-delete allows 1")
		refused := run("--delete", "--max-delete", "0", "--dry-run")
		refused.exits(1)
		expect(t, "the error has its kind", bytes.Contains(refused.await("error", nil).line, []byte(`"max_delete"`)), true)
		run("--max-delete", "5").says(2, "needs --delete")
		check()

		m.shell("chmod 0 src/locked")
		p := run("--delete")
		expect(t, "with an unreadable directory", p.changes(3), "locked:skipped")
		p.says(3, "to delete the 2 that the source lacks")
		m.shell("chmod 755 src/locked; chmod 0 src")
		run("--delete").says(1, "permission denied")
		m.shell("chmod 755 src; mv src away")
		run("--delete").says(1, "no such file")
		m.shell("mkdir src")
		run("--delete").says(1, "the source is empty")
		expect(t, "what is left", m.shell("cd dst; find . -type f | sort | xargs"), "./a ./locked/b ./sub/c\n")

		m.shell("rmdir src; mv away src")
		expect(t, "at last", run("--delete", "--max-delete", "2").changes(0), "a:deleted sub/c:deleted")
		testtree.Same(t, m.src, m.dst)
		m.shell("rm -r src/*")
		expect(t, "an empty source", run("--delete", "--max-delete", "3").changes(0), "locked/b:deleted locked:deleted sub:deleted")
	})
}

func TestSyncFollowsNoLinkAtTheDestination(t *testing.T) {
	m := newMirror(t, "local", "dir/a", "file")
	m.shell("mkdir dst outside; echo precious >outside/a; cd dst; ln -s ../outside dir; ln -s ../outside/a file; mkdir old; ln -s ../../outside old/link")
	before := fmt.Sprint(testtree.Describe(t, m.dir+"/outside"))
	m.start("--delete").succeeds()
	testtree.Same(t, m.src, m.dst)
	expect(t, "what lies outside", fmt.Sprint(testtree.Describe(t, m.dir+"/outside")), before)

	// Nor does a link whose disk is not mounted take a directory's place.
	m.shell("rm -r src/dir; ln -s ../unmounted src/dir")
	expect(t, "a link that leads nowhere", m.start("--delete", "--follow-links").changes(3), "dir:conflict")
	m.start().says(3, "--delete replaces it")
	m.shell("touch dst/dir/own.tmp")
	m.start("--delete", "--exclude", "*.tmp").says(3, "is excluded")
	expect(t, "the directory", m.shell("ls dst/dir | xargs"), "a own.tmp\n")
}

func TestSyncRefusesPlacesThatOverlap(t *testing.T) {
	m := newMirror(t, "local", "sub/a")
	check := m.frozen()
	for _, places := range [][2]string{{m.src, m.src + "/."}, {m.src, m.src + "/copy"}, {m.src + "/sub", m.src}, {m.src, "box:"}, {m.src, ""}, {"a:x", "b:x"}} {
		m.src, m.dst = places[0], places[1]
		m.start("--delete").exits(2)
	}
	check()
	m.src, m.dst = m.dir+"/src", m.dir+"/src/copy"
	expect(t, "into an excluded directory", m.start("--exclude", "/copy").changes(0), "sub/a:transferred")
	m.start("-avz").says(2, "warp does that anyway")
}

func TestSyncOntoADiskWithCoarseTimesAndNoLetterCase(t *testing.T) {
	m := newMirror(t, "local", "README", "Dir/x", "b")
	m.dst = caseBlindDisk(t) + "/dst"
	m.start().succeeds()
	expect(t, "a second run", m.start("--delete").changes(0), "")
	m.shell("cd src; mv README readme; mv Dir dir")
	m.start("--delete").succeeds()
	expect(t, "the new spellings", m.shell("cd "+m.dst+"; cat readme dir/x; ls | xargs"), "content of READMEcontent of Dir/xb dir readme\n")
	m.shell("echo other >src/B")
	expect(t, "two spellings", m.start("--delete").changes(3), "B:conflict")
	expect(t, "the first of them", m.shell("cat "+m.dst+"/b"), "content of b")
}

// versionsIn reads a tree as a program would that has opened its directory, and returns the versions
// that it finds. It gives up if the tree is being removed, as an old one is.
func versionsIn(path string, names []string) (versions map[string]bool, err error) {
	dir, err := os.OpenRoot(path)
	if err != nil {
		return nil, err
	}
	defer dir.Close()
	versions = map[string]bool{}
	for _, name := range names {
		content, err := dir.ReadFile(name)
		opened, _ := dir.Stat(".")
		if named, _ := os.Stat(path); errors.Is(err, fs.ErrNotExist) && !os.SameFile(opened, named) {
			return nil, nil
		} else if err != nil {
			return nil, err
		}
		versions[string(content[:1])] = true
	}
	return versions, nil
}

func TestAtomicShowsOneTreeOrTheOther(t *testing.T) {
	names := []string{"config", "shards/0", "shards/1", "shards/2"}
	for name, update := range map[string]func(m *mirror){
		"sync": func(m *mirror) { m.start("--atomic", "--delete").succeeds() },
		"receive of one name": func(m *mirror) {
			sender, receiver := startPair(m.t, []string{m.src, "--as", "dst"}, "--out", m.dir, "--atomic", "--overwrite")
			sender.succeeds()
			receiver.succeeds()
		},
		"receive of several": func(m *mirror) {
			sender, receiver := startPair(m.t, []string{m.src + "/config", m.src + "/shards", m.src + "/same"}, "--out", m.dst, "--atomic", "--overwrite")
			sender.succeeds()
			receiver.succeeds()
		},
	} {
		t.Run(name, func(t *testing.T) {
			m := newMirror(t, "push", "same")
			write := func(version int) {
				for i, name := range names {
					testtree.Write(t, m.src, name, append(fmt.Append(nil, version), testtree.Random(i*mebibyte, uint64(10*version+i))...))
				}
			}
			write(0)
			update(m)
			inode := m.shell("stat -c %i dst/same")
			var done atomic.Bool
			var reader sync.WaitGroup
			defer reader.Wait()
			defer done.Store(true)
			reader.Go(func() {
				for !done.Load() {
					if versions, err := versionsIn(m.dst, names); err != nil || len(versions) > 1 {
						t.Errorf("a reader found %v, %v", versions, err)
						return
					}
				}
			})
			for version := 1; version < 3; version++ {
				write(version)
				update(m)
			}
			testtree.Same(t, m.src+"/shards", m.dst+"/shards")
			expect(t, "the inode of an unchanged file", m.shell("stat -c %i dst/same"), inode)
			expect(t, "what lies beside the tree", m.shell("ls -A | xargs"), "dst rsh src\n")
		})
	}
}

func TestAtomicLeavesTheOldTreeAndResumes(t *testing.T) {
	m := newMirror(t, "local", "old", "sub/a")
	run := func(flags ...string) *process {
		return launch(t, unprivileged(m.command(append(flags, "--atomic", "--delete")...)))
	}
	m.shell("chmod 555 src/sub src")
	run().succeeds()
	old := fmt.Sprint(testtree.Describe(t, m.dst))
	m.shell("chmod u+w src; rm src/old; echo >src/unreadable; chmod 0 src/unreadable")
	testtree.Write(t, m.src, "large", testtree.Random(3*mebibyte, 1))
	m.shell("chmod u-w src")
	run().says(1, "--atomic leaves")
	expect(t, "the old tree", fmt.Sprint(testtree.Describe(t, m.dst)), old)

	m.shell("chmod 644 src/unreadable")
	p := run()
	if changes := p.changes(0); p.counts().Moved != 1 || !strings.Contains(changes, "old:deleted") {
		t.Errorf("the second run: %s, %+v", changes, p.counts())
	}
	testtree.Same(t, m.src, m.dst)
	expect(t, "what lies beside the tree", m.shell("ls -A | xargs"), "dst rsh src\n")
}
