package source

import (
	"io"
	"io/fs"
	"iter"
	"os"
	"path"
	"path/filepath"
	"slices"

	"github.com/warp/warp/protocol"
	"github.com/warp/warp/transfer/internal/stamp"
)

// A Substitute sees each regular file, and the regular files that the walk finds beside it.
// It may make offers of its own, and reports whether the walk is to pass the file over.
type Substitute func(file *Entry, siblings iter.Seq[*Entry], offer func(*Entry)) bool

// WalkWith is Walk with a substitute.
func (t *Tree) WalkWith(substitute Substitute) iter.Seq[*Entry] {
	return func(yield func(*Entry) bool) { t.walk(substitute, yield) }
}

func (w *walker) substituted(e *Entry, local string, info fs.FileInfo) bool {
	if w.substitute == nil {
		return false
	}
	file := *e
	file.File = &File{path: local, stamp: stamp.Of(info)}
	siblings := func(yield func(*Entry) bool) {
		for _, r := range w.namesBeside(e, local) {
			if sibling := w.regular(r, path.Dir(e.Path)); sibling != nil && !yield(sibling) {
				return
			}
		}
	}
	return w.substitute(&file, siblings, func(e *Entry) { w.stopped = w.stopped || !w.offer(e) }) || w.stopped
}

func (w *walker) namesBeside(e *Entry, local string) (all []root) {
	if e.Depth == 0 {
		return slices.DeleteFunc(slices.Clone(w.roots), func(r root) bool { return r.path == StreamPath })
	}
	folder, _ := filepath.Split(local)
	entries, _ := os.ReadDir(folder) // the walk itself reports what cannot be read
	for _, entry := range entries {
		all = append(all, root{folder + entry.Name(), entry.Name()})
	}
	return all
}

// regular returns the entry of a regular file that is not excluded, or nil.
func (w *walker) regular(r root, folder string) *Entry {
	stat, arrival := os.Lstat, path.Join(folder, r.name)
	if w.followLinks {
		stat = os.Stat
	}
	info, err := stat(r.path)
	if err != nil || !info.Mode().IsRegular() || w.excludes(arrival, false) {
		return nil
	}
	offer := protocol.Offer{Depth: len(w.ancestors), Name: r.name, ModTime: info.ModTime(), Mode: ModeBits(info)}
	return &Entry{Offer: offer, Path: arrival, File: &File{path: r.path, stamp: stamp.Of(info)}}
}

// Local returns the file's path on this host, for a reader of another kind. That one calls
// Unchanged before its first read and after its last.
func (f *File) Local() string { return f.path }

// Unchanged fails unless the file is as the walk found it.
func (f *File) Unchanged() error {
	f.Retain()
	defer f.Release()
	file, err := f.open()
	if err != nil {
		return err
	}
	return f.verify(file)
}

// Transform has every later read come from what change makes of the content, and returns its size.
func (f *File) Transform(change func(*io.SectionReader) (*io.SectionReader, error)) (size int64, err error) {
	f.Retain()
	defer f.Release()
	if f.view, err = change(io.NewSectionReader(stored{f}, 0, f.stamp.Size)); err != nil {
		return 0, err
	}
	return f.view.Size(), nil
}

// stored reads a file as it is on disk.
type stored struct{ file *File }

func (s stored) ReadAt(dst []byte, offset int64) (int, error) { return s.file.readStored(dst, offset) }
