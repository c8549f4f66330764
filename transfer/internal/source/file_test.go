package source

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"github.com/warp/warp/internal/testtree"
	"github.com/warp/warp/protocol"
)

var must = testtree.Must

// found returns the file at path as a walk finds it, ready to be read.
func found(t *testing.T, path string, options Options) (file *File) {
	tree, err := New([]string{path}, options)
	must(t, err)
	for e := range tree.Walk {
		file = e.File
	}
	file.Retain()
	t.Cleanup(file.Release)
	return file
}

func appendTo(path string) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND, 0)
	if err != nil {
		return err
	}
	_, err = file.WriteString("another line\n")
	return errors.Join(err, file.Close())
}

func TestAFileThatChangesBetweenReadsFails(t *testing.T) {
	content, other := testtree.Random(2*protocol.ChunkSize, 1), testtree.Random(2*protocol.ChunkSize+9, 2)
	for name, c := range map[string]struct {
		change  func(path string) error
		appends bool
	}{
		"appended to": {appendTo, true},
		"rewritten":   {change: func(path string) error { return os.WriteFile(path, other[:len(content)], 0o644) }},
		"cut short":   {change: func(path string) error { return os.Truncate(path, int64(len(content)-1)) }},
		"removed":     {change: os.Remove},
		"renamed over": {change: func(path string) error {
			return errors.Join(os.WriteFile(path+"~", other, 0o644), os.Rename(path+"~", path))
		}},
		"its directory replaced": {change: func(path string) error {
			dir := filepath.Dir(path)
			return errors.Join(os.Rename(dir, dir+"~"), os.Mkdir(dir, 0o755), os.WriteFile(path, other, 0o644))
		}},
	} {
		for _, growing := range []bool{false, true} {
			path := testtree.Write(t, t.TempDir(), "dir/file", content)
			file, chunk := found(t, path, Options{Growing: growing}), make([]byte, protocol.ChunkSize)
			must(t, file.ReadChunk(0, chunk))
			must(t, c.change(path))
			err := file.ReadChunk(1, chunk)
			if growing && c.appends {
				if err != nil || !bytes.Equal(chunk, content[protocol.ChunkSize:]) {
					t.Errorf("a growing file gives %v, or other bytes", err)
				}
			} else if !errors.Is(err, ErrChanged) {
				t.Errorf("%s, growing %v: got %v", name, growing, err)
			}
		}
	}
}

func TestAGrowingFileMayStartEmptyButNotShrink(t *testing.T) {
	path := testtree.Write(t, t.TempDir(), "log", nil)
	file := found(t, path, Options{Growing: true})
	must(t, appendTo(path))
	must(t, file.ReadEmpty())
	must(t, os.Truncate(path, 3))
	if err := file.ReadEmpty(); !errors.Is(err, ErrChanged) {
		t.Errorf("got %v", err)
	}
}

func TestWindowsOffersNothingThatOthersMayWrite(t *testing.T) {
	for mode, want := range map[fs.FileMode]uint32{0o666: 0o644, 0o444: 0o444, fs.ModeDir | 0o777: 0o755} {
		if got := modeBitsOn("windows", mode); got != want || modeBitsOn("linux", mode) != uint32(mode.Perm()) {
			t.Errorf("%v is offered as %o, want %o", mode, got, want)
		}
	}
}

// irregular is how Go describes a junction, and any other reparse point that it does not know.
type irregular struct{ fs.FileInfo }

func (irregular) Mode() fs.FileMode { return fs.ModeIrregular | 0o666 }

func TestAJunctionIsALink(t *testing.T) {
	dir := t.TempDir()
	must(t, os.Symlink(dir, dir+"/junction"))
	if !IsLink(dir+"/junction", irregular{}) || IsLink(testtree.Write(t, dir, "other", nil), irregular{}) {
		t.Error("only what has a target is a link")
	}
}
