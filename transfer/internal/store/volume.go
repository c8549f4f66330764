package store

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"sync"
	"sync/atomic"

	"github.com/warp/warp/internal/tmpfs"
	"github.com/warp/warp/transfer/internal/stamp"
)

// traits are what a file system's type says about it. An unknown type has none.
type traits struct {
	local      bool // no other host writes to it
	flushesAll bool // syncfs flushes every file and reports every error
	plainDisk  bool // on a local disk, and a byte written takes a byte of space
	memory     bool
}

// A volume is one mounted file system.
type volume struct {
	handle *os.File // opened before the first write, so that it sees every write error; may be nil
	traits
	space space
	huge  tmpfs.HugePages

	unflushed atomic.Bool  // some file or directory relies on syncfs
	noUnnamed atomic.Bool  // linking an unnamed file has failed
	copies    atomic.Int32 // of data into its files, under way

	probing sync.Mutex
	probed  atomic.Bool
	locks   atomic.Bool // a lock keeps out other receivers on this host
	unfit   error
}

// exclusive reports whether a lock keeps out every other receiver. On a network, locks that
// work on this host may mean nothing to the next.
func (v *volume) exclusive() bool { return v.local && v.locks.Load() }

// probe tries locking and renaming, once, on a file of its own in dir. It comes before the
// first write, so that a run that changes nothing writes nothing.
func (v *volume) probe(dir *handle) error {
	if v.probed.Load() {
		return v.unfit
	}
	v.probing.Lock()
	defer v.probing.Unlock()
	if v.probed.Load() {
		return v.unfit
	}
	name, renamed := privateName(), privateName()
	file, err := dir.OpenFile(name, writeFlags|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return nil //nolint:nilerr // the write that follows names the cause
	}
	if second, err := dir.OpenFile(name, writeFlags, 0); err == nil {
		v.locks.Store(lock(file) != nil || lock(second) != nil)
		second.Close()
	}
	file.Close()
	var link *os.LinkError
	if err = dir.Rename(name, renamed); err == nil {
		name = renamed
	} else if errors.As(err, &link) && !errors.Is(err, fs.ErrNotExist) && !Fatal(err) {
		v.unfit = fmt.Errorf("%w (%w)", errNoRename, link.Err)
	}
	_ = dir.Remove(name)
	v.probed.Store(true)
	return v.unfit
}

// volumes are the file systems that a store has met, by device.
type volumes struct {
	mu  sync.Mutex
	all map[uint64]*volume
}

func (vs *volumes) of(dir *handle) (*volume, error) {
	device := stamp.Of(dir.info).Device
	vs.mu.Lock()
	defer vs.mu.Unlock()
	if v := vs.all[device]; v != nil {
		return v, nil
	}
	v := &volume{}
	err := dir.with(func(d *openDir) (err error) {
		if d.file == nil {
			v.handle, _ = createUnnamed(d) // without it, the volume counts as unknown
		} else {
			v.handle, err = d.OpenFile(".", readFlags, 0)
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	if v.handle != nil {
		v.traits = traitsOf(v.handle)
	}
	if vs.all == nil {
		vs.all = map[uint64]*volume{}
	}
	vs.all[device] = v
	return v, nil
}

func (vs *volumes) flush() (err error) {
	for _, v := range vs.all {
		if v.unflushed.Load() {
			err = errors.Join(err, syncVolume(v.handle))
		}
	}
	return err
}

func (vs *volumes) close() {
	for _, v := range vs.all {
		v.handle.Close()
	}
}
