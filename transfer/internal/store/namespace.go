package store

import (
	"errors"
	"io/fs"
	"os"
	"runtime"
	"sync"

	"github.com/warp/warp/transfer/internal/stamp"
)

// A namespace gives out the final names of one directory. It never gives two entries the same,
// and without --overwrite it replaces only a file known to be identical.
type namespace struct {
	root      *handle
	overwrite bool

	mu   sync.Mutex
	used usedNames
}

// lookup returns what has the name, or nil. It fails if that is an entry of this session, as on
// a disk that ignores letter case.
func (n *namespace) lookup(name string) (fs.FileInfo, error) {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.lookupLocked(name)
}

func (n *namespace) lookupLocked(name string) (fs.FileInfo, error) {
	info, err := n.root.Lstat(name)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err != nil {
		return nil, explainName(name, err)
	}
	if n.used.has(name, info) {
		return nil, errCollision
	}
	return info, nil
}

func (n *namespace) add(name string, info fs.FileInfo) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.used.add(name, info)
}

// keep makes what already has the name this session's entry, unless it is no longer what was
// examined. It returns its present metadata.
func (n *namespace) keep(name string, examined fs.FileInfo) (fs.FileInfo, error) {
	n.mu.Lock()
	defer n.mu.Unlock()
	info, err := n.lookupLocked(name)
	if err != nil {
		return nil, err
	}
	if !sameContent(info, examined) {
		return nil, errOldChanged
	}
	n.used.add(name, info)
	return info, nil
}

// renameIfFree gives the file that own describes a name that nothing has, and reports success.
func (n *namespace) renameIfFree(from, name string, own fs.FileInfo) bool {
	return n.take(name, own, func(d *openDir) error { return renameNoReplace(d, from, name) }) == nil
}

// linkUnnamed gives an unnamed file a name that nothing has.
func (n *namespace) linkUnnamed(file *os.File, name string, own fs.FileInfo) error {
	return n.take(name, own, func(d *openDir) error { return linkUnnamed(d, file, name) })
}

func (n *namespace) take(name string, own fs.FileInfo, create func(*openDir) error) error {
	n.mu.Lock()
	defer n.mu.Unlock()
	err := n.root.with(create)
	if err == nil {
		n.used.add(name, own)
	}
	return err
}

// rename gives the file that own describes its final name. If equal is not nil, it describes
// a file with the same content.
func (n *namespace) rename(from, name string, own, equal fs.FileInfo) error {
	if n.renameIfFree(from, name, own) {
		return nil
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	old, err := n.lookupLocked(name)
	switch {
	case err != nil:
		return err
	case old == nil:
	case old.IsDir():
		return errIsDirectory
	case !n.overwrite && !sameContent(old, equal):
		return ErrDiffers
	}
	if err := n.root.with(func(d *openDir) error { return replace(runtime.GOOS, d, from, name, old) }); err != nil {
		return explainName(name, err)
	}
	n.used.add(name, own)
	return nil
}

// replace renames over old, which may be nil. Windows refuses that if old is read-only.
func replace(system string, dir dirOps, from, to string, old fs.FileInfo) error {
	readOnly := system == "windows" && old != nil && old.Mode().IsRegular() && old.Mode()&0o200 == 0
	if readOnly {
		if err := dir.Chmod(to, old.Mode()|0o200); err != nil {
			return err
		}
	}
	err := dir.Rename(from, to)
	if err != nil && readOnly {
		_ = dir.Chmod(to, old.Mode())
	}
	return err
}

func sameContent(a, b fs.FileInfo) bool {
	return a != nil && b != nil && stamp.Of(a).SameContent(stamp.Of(b))
}
