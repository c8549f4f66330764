//go:build linux

package e2e

import (
	"cmp"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/warp/warp/internal/testtree"
)

// TestSyncEqualsRsync edits a tree at random, kills syncs of it at random, and holds the result to
// rsync's. WARP_SYNC_SEEDS sets how many trees.
func TestSyncEqualsRsync(t *testing.T) {
	needs(t, "rsync")
	seeds, err := strconv.Atoi(cmp.Or(os.Getenv("WARP_SYNC_SEEDS"), "6"))
	must(t, err)
	for seed := range seeds {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			e := &editor{mirror: newMirror(t, syncRoutes[seed%len(syncRoutes)]), Rand: rand.New(rand.NewPCG(uint64(seed), 1)), linked: map[uint64]bool{}}
			for range 40 {
				e.create()
			}
			for round := 0; round < 5 && !t.Failed(); round++ {
				for range 1 + e.IntN(15) {
					e.edit()
				}
				e.round()
			}
		})
	}
}

// An editor changes a mirror's source. Its names are few, so that they meet again as other kinds.
type editor struct {
	*mirror
	*rand.Rand
	clock  int64
	linked map[uint64]bool // inodes that have had two names
}

func (e *editor) round() {
	t, reference := e.t, e.dir+"/reference"
	flags := []string{"--delete"}
	for _, glob := range []string{"*.tmp", "cache/", "/a/b"} { // as excluded has them
		if e.IntN(3) == 0 {
			flags = append(flags, "--exclude", glob)
		}
	}
	rsync := func(flags ...string) error {
		return exec.Command("rsync", slices.Concat([]string{"-aH", "--modify-window=-1"}, flags, []string{e.src + "/", reference})...).Run()
	}
	if rsync(flags...) != nil { // something excluded is in a directory that a file is to replace
		e.start(flags...).exits(3)
		flags = flags[:1]
		must(t, rsync(flags...))
	}
	flags = append(flags, []string{"--verify", "--atomic", "--atomic", "--quiet", "--quiet", "--quiet"}[e.IntN(6)])
	t.Log(flags)
	must(t, os.MkdirAll(e.dst, 0o755))
	before, want := testtree.Describe(t, e.dst), testtree.Describe(t, reference)
	for range e.IntN(3) {
		e.kill(flags)
		now := testtree.Describe(t, e.dst)
		for path, old := range before {
			// A file that is to remain has its old content or its new.
			if content := contentOf(now[path]); old[0] != 'd' && want[path] != "" && want[path][0] != 'd' && content != contentOf(old) && content != contentOf(want[path]) {
				t.Errorf("after a kill, %s is %q, between %q and %q", path, now[path], old, want[path])
			}
		}
		if slices.Contains(flags, "--atomic") && !maps.EqualFunc(now, before, sameEntry) && !maps.EqualFunc(now, want, sameEntry) {
			t.Errorf("after a kill, the tree is neither the old nor the new: %q", slices.Sorted(maps.Keys(now)))
		}
	}
	e.start(flags...).succeeds()
	// A directory that stays only for what is excluded in it has no time to keep.
	for _, path := range pathsBelow(t, reference, fs.FileMode.IsDir) {
		if path = path[len(reference):]; !isDirectory(e.src + path) {
			must(t, cmp.Or(os.Chtimes(reference+path, time.Time{}, time.Unix(1, 0)), os.Chtimes(e.dst+path, time.Time{}, time.Unix(1, 0))))
		}
	}
	testtree.Same(t, reference, e.dst)
	expect(t, "the hard links", hardLinks(t, e.dst, flags), hardLinks(t, reference, flags))
}

// sameEntry compares two descriptions, but for the time of a directory.
func sameEntry(a, b string) bool { return a == b || a[0] == 'd' && a[:10] == b[:10] }

func contentOf(description string) string {
	if fields := strings.SplitN(description, " ", 3); len(fields) == 3 {
		return fields[2]
	}
	return "missing"
}

// kill ends both ends of a sync soon after one of its events, or before the first, and waits until they are gone.
func (e *editor) kill(flags []string) {
	gone, alive, err := os.Pipe()
	must(e.t, err)
	defer gone.Close()
	cmd := e.command(flags...)
	cmd.SysProcAttr, cmd.ExtraFiles = &syscall.SysProcAttr{Setpgid: true}, []*os.File{alive}
	stdout, err := cmd.StdoutPipe()
	must(e.t, err)
	must(e.t, cmd.Start())
	alive.Close()
	lines, pause := e.IntN(40), time.Duration(e.ExpFloat64()*float64(4*time.Millisecond))
	for next := make([]byte, 1); lines > 0; {
		if _, err := stdout.Read(next); err != nil {
			break
		} else if next[0] == '\n' {
			lines--
		}
	}
	time.Sleep(pause)
	_ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) // it may have finished
	_, _ = io.Copy(io.Discard, gone)
	_ = cmd.Wait()
}

func isDirectory(path string) bool {
	info, err := os.Lstat(path)
	return err == nil && info.IsDir()
}

func excluded(path string, flags []string) bool {
	return slices.Contains(flags, "*.tmp") && strings.Contains(path+"/", ".tmp/") ||
		slices.Contains(flags, "cache/") && strings.Contains(path, "/cache/") ||
		slices.Contains(flags, "/a/b") && strings.HasPrefix(path+"/", "/a/b/")
}

// hardLinks lists the files that have several names, other than excluded ones.
func hardLinks(t *testing.T, root string, flags []string) string {
	names := map[uint64][]string{}
	for _, path := range pathsBelow(t, root, fs.FileMode.IsRegular) {
		if !excluded(path[len(root):], flags) {
			names[inodeOf(t, path)] = append(names[inodeOf(t, path)], path[len(root):])
		}
	}
	var groups []string
	for _, group := range names {
		if len(group) > 1 {
			groups = append(groups, strings.Join(group, "="))
		}
	}
	slices.Sort(groups)
	return strings.Join(groups, " ")
}

func inodeOf(t *testing.T, path string) uint64 {
	info, err := os.Lstat(path)
	must(t, err)
	return info.Sys().(*syscall.Stat_t).Ino
}

func pathsBelow(t *testing.T, root string, wanted func(fs.FileMode) bool) (paths []string) {
	must(t, filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && path != root && wanted(entry.Type()) {
			paths = append(paths, path)
		}
		return err
	}))
	return paths
}

func anyKind(fs.FileMode) bool { return true }

// pick returns an entry of the source, or nothing.
func (e *editor) pick(wanted func(fs.FileMode) bool) string {
	if paths := pathsBelow(e.t, e.src, wanted); len(paths) > 0 {
		return paths[e.IntN(len(paths))]
	}
	return ""
}

// freePath returns a path that nothing has, outside the directory avoid.
func (e *editor) freePath(avoid string) string {
	names := strings.Fields("a b c a.b a-b cache x.tmp y.tmp é Z")
	for tries := 0; ; tries++ {
		dir := e.src
		if e.IntN(4) > 0 {
			dir = cmp.Or(e.pick(fs.FileMode.IsDir), dir)
		}
		path := filepath.Join(dir, names[e.IntN(len(names))]+strings.Repeat("_", tries/20))
		if _, err := os.Lstat(path); err != nil && !strings.HasPrefix(path, avoid+"/") {
			return path
		}
	}
}

// write gives each version of a file a time of its own.
func (e *editor) write(path string, content []byte) {
	must(e.t, os.WriteFile(path, content, 0o644))
	e.clock++
	must(e.t, os.Chtimes(path, time.Time{}, time.Unix(1e9+e.clock/2, e.clock%2*500)))
}

func (e *editor) content() []byte {
	return testtree.Random([]int{0, 1, 100, 100, 5000, 5000, 70000, 2*mebibyte + 5}[e.IntN(8)], e.Uint64())
}

func (e *editor) create() { e.createAt(e.freePath("none")) }

func (e *editor) createAt(path string) {
	switch e.IntN(8) {
	case 0, 1:
		must(e.t, os.Mkdir(path, 0o755))
		e.write(path+"/a", e.content())
	case 2:
		must(e.t, os.Symlink([]string{"a", "..", "../../reference", "missing"}[e.IntN(4)], path))
	default:
		e.write(path, e.content())
	}
}

func (e *editor) edit() {
	t, file, entry := e.t, e.pick(fs.FileMode.IsRegular), e.pick(anyKind)
	if file == "" {
		e.create()
		return
	}
	content, err := os.ReadFile(file)
	must(t, err)
	switch e.IntN(11) {
	case 0:
		e.write(file, testtree.Random(len(content), e.Uint64()))
	case 1:
		e.write(file, slices.Insert(content, e.IntN(len(content)+1), testtree.Random(1+e.IntN(300), e.Uint64())...))
	case 2:
		e.write(file, content[:len(content)/(1+e.IntN(2))])
	case 3:
		must(t, os.Rename(entry, e.freePath(entry)))
	case 4:
		spare, other := e.dir+"/spare", e.pick(anyKind)
		if !strings.HasPrefix(other+"/", entry+"/") && !strings.HasPrefix(entry, other+"/") {
			must(t, cmp.Or(os.Rename(entry, spare), os.Rename(other, entry), os.Rename(spare, other)))
		}
	case 5:
		must(t, os.RemoveAll(entry))
	case 6:
		must(t, os.RemoveAll(entry))
		e.createAt(entry)
	case 7:
		e.linked[inodeOf(t, file)] = true
		must(t, os.Link(file, e.freePath("none")))
	case 8:
		// rsync changes a mode in place, and so under an excluded name of the same file too. warp does not.
		if mode := []fs.FileMode{0o600, 0o640, 0o755}[e.IntN(3)]; !e.linked[inodeOf(t, file)] {
			must(t, os.Chmod(file, mode))
		}
	case 9:
		must(t, os.Chmod(cmp.Or(e.pick(fs.FileMode.IsDir), e.src), []fs.FileMode{0o700, 0o750, 0o777 | fs.ModeSticky}[e.IntN(3)]))
	default:
		e.create()
	}
}
