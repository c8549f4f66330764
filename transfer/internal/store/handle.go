package store

import (
	"container/list"
	"errors"
	"io/fs"
	"os"
	"sync"
	"sync/atomic"
)

// An openDir is a directory's descriptors.
type openDir struct {
	dirOps
	file *os.File // the same directory, for what an os.Root cannot do; nil for a dropDir
}

func newOpenDir(root *os.Root, err error) (*openDir, fs.FileInfo, error) {
	if err != nil {
		return nil, nil, err
	}
	dir := &openDir{dirOps: root}
	var info fs.FileInfo
	if dir.file, err = root.Open("."); err == nil {
		info, err = dir.file.Stat()
	}
	if err != nil {
		dir.close()
		return nil, nil, err
	}
	return dir, info, nil
}

func (d *openDir) sync() error {
	if d.file == nil {
		return nil
	}
	return syncFile(d.file)
}

func (d *openDir) close() {
	d.file.Close()
	d.Close()
}

// A handleCache bounds the open directories. Hundreds may wait for their files at once, which
// is more than a low `ulimit -n` allows.
type handleCache struct {
	limit int

	mu   sync.Mutex
	idle list.List // of open handles that nobody is using, oldest first
}

// A handle is a directory of the destination, which is opened again if the cache has closed it.
type handle struct {
	cache  *handleCache
	parent *handle // nil for the destination itself, which stays open
	name   string
	info   fs.FileInfo
	// readOnly says that another process may take the permission to write away, before this one has finished.
	readOnly atomic.Bool

	// These are guarded by cache.mu.
	dir   *openDir
	users int
	idle  *list.Element
}

func (c *handleCache) openTop(path string) (*handle, error) {
	dir, info, err := newOpenDir(os.OpenRoot(path))
	if errors.Is(err, fs.ErrPermission) {
		dir = &openDir{dirOps: dropDir(path)}
		info, err = os.Stat(path + "/.") // which needs the permission to enter
	}
	return &handle{cache: c, info: info, dir: dir, users: 1}, err
}

// enter opens a subdirectory.
func (h *handle) enter(name string) (*handle, error) {
	child := &handle{cache: h.cache, parent: h, name: name, users: 1}
	err := h.with(func(d *openDir) (err error) {
		child.dir, child.info, err = newOpenDir(d.OpenRoot(name))
		return err
	})
	if err != nil {
		return nil, err
	}
	h.cache.mu.Lock()
	defer h.cache.mu.Unlock()
	child.release()
	return child, nil
}

// with keeps the directory open while use runs.
func (h *handle) with(use func(*openDir) error) error {
	h.cache.mu.Lock()
	err := h.acquire()
	dir := h.dir
	h.cache.mu.Unlock()
	if err != nil {
		return err
	}
	err = h.useShared(dir, use)
	h.cache.mu.Lock()
	h.release()
	h.cache.mu.Unlock()
	return err
}

func (h *handle) acquire() error {
	if h.dir == nil {
		if err := h.reopen(); err != nil {
			return err
		}
	}
	if h.idle != nil {
		h.cache.idle.Remove(h.idle)
		h.idle = nil
	}
	h.users++
	return nil
}

func (h *handle) reopen() error {
	if h.parent == nil {
		return fs.ErrClosed
	}
	if err := h.parent.acquire(); err != nil {
		return err
	}
	defer h.parent.release()
	dir, info, err := newOpenDir(h.parent.dir.OpenRoot(h.name))
	if err != nil {
		return err
	}
	if !os.SameFile(info, h.info) {
		dir.close()
		return errMoved
	}
	h.dir = dir
	return nil
}

func (h *handle) release() {
	if h.users--; h.users > 0 {
		return
	}
	idle := &h.cache.idle
	if h.idle = idle.PushBack(h); idle.Len() > h.cache.limit {
		idle.Front().Value.(*handle).evict()
	}
}

func (h *handle) evict() {
	if h.idle != nil {
		h.cache.idle.Remove(h.idle)
	}
	if h.dir != nil {
		h.dir.close()
	}
	h.dir, h.idle = nil, nil
}

func (h *handle) close() {
	h.cache.mu.Lock()
	defer h.cache.mu.Unlock()
	h.evict()
}

// checkInPlace fails if the directory no longer has its name.
func (h *handle) checkInPlace() error {
	info, err := h.parent.Lstat(h.name)
	if errors.Is(err, fs.ErrNotExist) || err == nil && !os.SameFile(info, h.info) {
		return errMoved
	}
	return err
}

// The rest are the methods of os.Root.

func (h *handle) Open(name string) (*os.File, error) { return h.OpenFile(name, readFlags, 0) }

func (h *handle) OpenFile(name string, flags int, mode fs.FileMode) (file *os.File, err error) {
	err = h.with(func(d *openDir) error { file, err = d.OpenFile(name, flags, mode); return err })
	return file, err
}

func (h *handle) Lstat(name string) (info fs.FileInfo, err error) {
	err = h.with(func(d *openDir) error { info, err = d.Lstat(name); return err })
	return info, err
}

func (h *handle) Readlink(name string) (target string, err error) {
	err = h.with(func(d *openDir) error { target, err = d.Readlink(name); return err })
	return target, err
}

func (h *handle) Mkdir(name string, mode fs.FileMode) error {
	return h.with(func(d *openDir) error { return d.Mkdir(name, mode) })
}

func (h *handle) Chmod(name string, mode fs.FileMode) error {
	return h.with(func(d *openDir) error { return d.Chmod(name, mode) })
}

func (h *handle) Remove(name string) error {
	return h.with(func(d *openDir) error { return d.Remove(name) })
}

func (h *handle) Rename(from, to string) error {
	return h.with(func(d *openDir) error { return d.Rename(from, to) })
}

func (h *handle) Link(from, to string) error {
	return h.with(func(d *openDir) error { return d.Link(from, to) })
}
