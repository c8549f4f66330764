package store

import (
	"errors"
	"io/fs"
	"os"
	"sync"
	"sync/atomic"
)

// A small transfer flushes its own files, and so does not wait for other
// programs' data. One with more files flushes each volume once, at the end.
const (
	singleFlushes = 32
	largeFile     = 64 << 20 // flushed before it takes its name in either case
)

type durability struct {
	flushes atomic.Int64

	mu      sync.Mutex
	volumes map[uint64]*volume
}

// A volume is one mounted file system.
type volume struct {
	handle *os.File // opened before the first write, so that it sees every write error
	traits
	copies atomic.Int32 // of data into its files, under way
}

func (d *Dir) watchVolume(device uint64) error {
	s := d.store
	s.mu.Lock()
	defer s.mu.Unlock()
	if d.volume = s.volumes[device]; d.volume != nil {
		return nil
	}
	handle, err := d.root.Open(".")
	if err != nil {
		return err
	}
	if s.volumes == nil {
		s.volumes = map[uint64]*volume{}
	}
	d.volume = &volume{handle: handle, traits: traitsOf(handle)}
	s.volumes[device] = d.volume
	return nil
}

func (d *durability) leftToVolume() bool {
	return canSyncVolume && d.flushes.Add(1) > singleFlushes
}

// flushesVolumes reports whether the flushes of small files are left to their volumes by now.
func (d *durability) flushesVolumes() bool {
	return canSyncVolume && d.flushes.Load() > singleFlushes
}

// flush makes a file or directory stable, at the latest by the end of Sync.
func (d *durability) flush(file *os.File, size int64) error {
	if size < largeFile && d.leftToVolume() {
		return nil
	}
	return syncFile(file)
}

func (d *Dir) flushName(name string) error {
	if d.store.leftToVolume() {
		return nil
	}
	file, err := d.root.OpenFile(name, readFlags, 0)
	if errors.Is(err, fs.ErrPermission) {
		d.store.flushes.Add(singleFlushes)
		return nil
	}
	if err != nil {
		return err
	}
	defer file.Close()
	return syncFile(file)
}

func (d *durability) syncVolumes() (err error) {
	for _, v := range d.volumes {
		if d.flushesVolumes() {
			err = errors.Join(err, syncVolume(v.handle))
		}
	}
	return err
}

func (d *durability) closeVolumes() {
	for _, v := range d.volumes {
		v.handle.Close()
	}
}
