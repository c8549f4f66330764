package moves

import (
	"bytes"
	"os"
	"testing"
	"time"

	"github.com/warp/warp/internal/testtree"
)

var must = testtree.Must

const size = 100_000

// A fixture is a destination of files that all have one size.
type fixture struct {
	*Finder
	t   *testing.T
	top string
}

func newFixture(t *testing.T) fixture {
	f := fixture{NewFinder(), t, t.TempDir()}
	t.Cleanup(f.Close)
	return f
}

func (f fixture) write(name string, seed uint64, modTime int64) os.FileInfo {
	path := testtree.Write(f.t, f.top, name, testtree.Random(size, seed))
	must(f.t, os.Chtimes(path, time.Time{}, time.Unix(modTime, 0)))
	info, err := os.Stat(path)
	must(f.t, err)
	return info
}

func (f fixture) prepare() {
	skips := func(path string, _ bool) bool { return path == "tree/excluded" }
	f.Prepare(f.t.Context(), Tree{Top: f.top, Locate: func(path string) string { return path }, Skips: skips})
}

func (f fixture) find(name string, seed uint64, modTime int64) *Candidate {
	if !f.Expect(name, size, time.Unix(modTime, 0), false) {
		return nil
	}
	hash, err := Fingerprint(bytes.NewReader(testtree.Random(size, seed)), size)
	must(f.t, err)
	return f.Find(name, size, time.Unix(modTime, 0), hash, func() bool { return false })
}

func TestFilesOfOneSizeAreToldApartByContent(t *testing.T) {
	f := newFixture(t)
	f.Want(size)
	f.Add("a", f.write("a", 1, 10))
	f.Add("b", f.write("b", 2, 10))
	f.Add("twin", f.write("twin", 2, 20))
	f.write("tree/deep/c", 3, 30)
	f.write("tree/excluded/d", 4, 10)
	must(t, os.Symlink(testtree.Write(t, t.TempDir(), "outside", testtree.Random(size, 5)), f.top+"/tree/link"))
	f.AddTree("tree")
	f.prepare()
	for _, c := range []struct {
		seed    uint64
		modTime int64
		want    string
	}{{1, 10, "a"}, {2, 10, "b"}, {2, 20, "twin"}, {3, 99, "tree/deep/c"}, {4, 10, ""}, {5, 10, ""}} {
		if found := f.find("new", c.seed, c.modTime); (found == nil) != (c.want == "") || found != nil && found.path != c.want {
			t.Errorf("%+v finds %+v", c, found)
		}
	}
}

func TestAReplacedFileIsHeldForAsLongAsItIsNeeded(t *testing.T) {
	if maxOpenFiles() == 0 {
		t.Skip("no file is held on this system")
	}
	f := newFixture(t)
	for seed, name := range []string{"a", "b"} {
		f.Want(size)
		f.AddReplaced(name, f.write(name, uint64(seed), 10), size)
	}
	f.prepare()
	must(t, os.Rename(testtree.Write(t, f.top, "new", nil), f.top+"/a"))
	found, content := f.find("b", 0, 10), make([]byte, size)
	f.Finish()
	if _, err := found.ReadAt(content, 0); err != nil || !bytes.Equal(content, testtree.Random(size, 0)) || f.byPath["b"].held != nil {
		t.Errorf("the old a is lost, or b is still open: %v", err)
	}
	if found.Release(); found.held != nil {
		t.Error("a is still open")
	}
}

func TestAFileEditedInPlaceIsNotItsOwnCandidate(t *testing.T) {
	f := newFixture(t)
	f.Want(size)
	f.AddReplaced("a", f.write("a", 1, 10), size)
	f.prepare()
	if f.Expect("a", size, time.Unix(20, 0), false) || len(f.byPath) > 0 {
		t.Error("it is held, or costs a round trip")
	}
}

func TestFingerprintCoversBothEnds(t *testing.T) {
	for _, size := range []int{1, sampleCount * sampleSize, sampleCount*sampleSize + 1, 1<<20 + 3} {
		seen := map[[32]byte]bool{}
		for _, at := range []int{-1, 0, size - 1} {
			content := make([]byte, size)
			if at >= 0 {
				content[at] = byte(1 + len(seen))
			}
			hash, err := Fingerprint(bytes.NewReader(content), int64(size))
			must(t, err)
			seen[hash] = true
		}
		if len(seen) != 3 {
			t.Errorf("a change at an end of %d bytes goes unnoticed", size)
		}
	}
}
