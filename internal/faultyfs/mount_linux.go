package faultyfs

import (
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"

	fusefs "github.com/hanwen/go-fuse/v2/fs"
	"github.com/hanwen/go-fuse/v2/fuse"

	"github.com/warp/warp/internal/testtree"
)

// An FS is a mounted file system.
type FS struct {
	Dir     string // where it is mounted
	Backing string // where its files are; what changes there is as if another host had done it

	// OverQuota makes writes seem to succeed and be lost. fsync and close then fail with EDQUOT.
	OverQuota atomic.Bool
	// BytesRead counts what programs have read. No cache comes between.
	BytesRead atomic.Int64

	faults  Faults
	handles sync.Map // from each open file or directory to the function that closes it

	mu         sync.Mutex
	dirtyFiles map[uint64]bool            // by inode: written since the last fsync
	dirtyNames map[uint64]map[string]bool // by a directory's inode: made since its last fsync
}

// Mount mounts a new, empty file system until the test ends, or skips the test if it cannot.
func Mount(t testing.TB, faults Faults) *FS {
	t.Helper()
	f := &FS{Dir: t.TempDir(), Backing: t.TempDir(), faults: faults, dirtyFiles: map[uint64]bool{}, dirtyNames: map[uint64]map[string]bool{}}
	root, err := fusefs.NewLoopbackRoot(f.Backing)
	testtree.Must(t, err)
	server, err := fusefs.Mount(f.Dir, &node{root.(*fusefs.LoopbackNode), f}, &fusefs.Options{
		MountOptions:    fuse.MountOptions{DirectMountStrict: true, EnableLocks: faults.IgnoreLocks, MaxWrite: 1 << 20, DisableSplice: true},
		NullPermissions: true,
	})
	if err != nil {
		t.Skipf("cannot mount a FUSE file system: %v", err)
	}
	t.Cleanup(func() {
		// By force, or a mount namespace that another test has made meanwhile would keep the server running.
		testtree.Must(t, syscall.Unmount(f.Dir, syscall.MNT_FORCE|syscall.MNT_DETACH))
		server.Wait()
		// The kernel drops the releases that are still queued.
		for handle := range f.handles.Range {
			f.release(handle)
		}
	})
	return f
}

// Crash loses what was not flushed: files are emptied, and new names vanish. As on any FUSE
// mount, syncfs flushes nothing. Look at Backing afterwards.
func (f *FS) Crash(t testing.TB) {
	t.Helper()
	f.mu.Lock()
	defer f.mu.Unlock()
	testtree.Must(t, filepath.WalkDir(f.Backing, func(path string, _ fs.DirEntry, err error) error {
		var stat syscall.Stat_t
		if err != nil || syscall.Lstat(path, &stat) != nil {
			return err
		}
		if f.dirtyFiles[stat.Ino] && stat.Mode&syscall.S_IFMT == syscall.S_IFREG {
			return os.Truncate(path, 0)
		}
		for name := range f.dirtyNames[stat.Ino] {
			if err := os.RemoveAll(filepath.Join(path, name)); err != nil {
				return err
			}
		}
		return nil
	}))
}

func (f *FS) release(handle any) {
	if release, open := f.handles.LoadAndDelete(handle); open {
		release.(func())()
	}
}

func (f *FS) wrote(file uint64) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.dirtyFiles[file] = true
}

func (f *FS) named(dir uint64, name string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.dirtyNames[dir] == nil {
		f.dirtyNames[dir] = map[string]bool{}
	}
	f.dirtyNames[dir][name] = true
}

func (f *FS) flushed(inode uint64) {
	f.mu.Lock()
	defer f.mu.Unlock()
	delete(f.dirtyFiles, inode)
	delete(f.dirtyNames, inode)
}
