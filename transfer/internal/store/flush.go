package store

import (
	"errors"
	"io/fs"
	"sync/atomic"
)

const (
	singleFlushes = 32
	largeFile     = 64 << 20 // flushed before it takes its name on any volume
)

// A flusher chooses between fsync and syncfs. A small transfer flushes its own files, and so does
// not wait for other programs' data. One with more files flushes each volume once, at the end, if
// that is known to work there.
type flusher struct {
	count atomic.Int64
}

// defers counts one flush, and reports whether the volume's flush will stand in for it.
func (f *flusher) defers(v *volume) bool {
	if !v.flushesAll || f.count.Add(1) <= singleFlushes {
		return false
	}
	v.unflushed.Store(true)
	return true
}

// flushDir makes a directory's names stable, at the latest by the end of Sync.
func (f *flusher) flushDir(v *volume, dir *handle) error {
	if f.defers(v) {
		return nil
	}
	return dir.with(func(d *openDir) error {
		if d.file == nil { // a drop directory cannot be opened
			v.unflushed.Store(v.flushesAll)
		}
		return d.sync()
	})
}

// flushName does the same for a file that was there already.
func (f *flusher) flushName(v *volume, dir *handle, name string) error {
	if f.defers(v) {
		return nil
	}
	err := syncName(dir, name)
	if errors.Is(err, fs.ErrPermission) {
		v.unflushed.Store(v.flushesAll)
		return nil
	}
	return err
}

func syncName(dir *handle, name string) error {
	file, err := dir.Open(name)
	if err != nil {
		return err
	}
	defer file.Close()
	return syncFile(file)
}
