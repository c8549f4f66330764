package store

import (
	"io/fs"
	"os"
	"path/filepath"
	"time"
)

// dirOps is what the store uses of an os.Root.
type dirOps interface {
	OpenRoot(name string) (*os.Root, error)
	OpenFile(name string, flags int, mode fs.FileMode) (*os.File, error)
	Lstat(name string) (fs.FileInfo, error)
	Readlink(name string) (string, error)
	Mkdir(name string, mode fs.FileMode) error
	Chmod(name string, mode fs.FileMode) error
	Chtimes(name string, accessed, modified time.Time) error
	Lchown(name string, uid, gid int) error
	Remove(name string) error
	Rename(from, to string) error
	Link(from, to string) error
	Symlink(target, name string) error
	Close() error
}

// A dropDir is the path of a destination that may be written but not listed, such as one of mode
// 1733. An os.Root cannot open it. Other users write there too, so it follows no symbolic link.
type dropDir string

func (d dropDir) path(name string) string { return string(d) + string(filepath.Separator) + name }

func (d dropDir) OpenRoot(name string) (*os.Root, error) {
	root, err := os.OpenRoot(d.path(name))
	if err != nil {
		return nil, err
	}
	opened, _ := root.Stat(".")
	if named, _ := d.Lstat(name); !os.SameFile(opened, named) {
		root.Close()
		return nil, errIsLink
	}
	return root, nil
}

func (d dropDir) OpenFile(name string, flags int, mode fs.FileMode) (*os.File, error) {
	return os.OpenFile(d.path(name), flags|noFollow, mode)
}

func (d dropDir) Chmod(name string, mode fs.FileMode) error {
	file, err := d.OpenFile(name, readFlags, 0)
	if err != nil {
		return err
	}
	defer file.Close()
	return file.Chmod(mode)
}

func (d dropDir) Chtimes(name string, accessed, modified time.Time) error {
	return os.Chtimes(d.path(name), accessed, modified)
}

func (d dropDir) Lstat(name string) (fs.FileInfo, error)    { return os.Lstat(d.path(name)) }
func (d dropDir) Readlink(name string) (string, error)      { return os.Readlink(d.path(name)) }
func (d dropDir) Mkdir(name string, mode fs.FileMode) error { return os.Mkdir(d.path(name), mode) }
func (d dropDir) Remove(name string) error                  { return os.Remove(d.path(name)) }
func (d dropDir) Rename(from, to string) error              { return os.Rename(d.path(from), d.path(to)) }
func (d dropDir) Link(from, to string) error                { return os.Link(d.path(from), d.path(to)) }
func (d dropDir) Symlink(target, name string) error         { return os.Symlink(target, d.path(name)) }
func (dropDir) Close() error                                { return nil }

func (d dropDir) Lchown(name string, uid, gid int) error { return os.Lchown(d.path(name), uid, gid) }
