package faultyfs

import (
	"context"
	"sync/atomic"
	"syscall"

	fusefs "github.com/hanwen/go-fuse/v2/fs"
	"github.com/hanwen/go-fuse/v2/fuse"
)

// A node is a file or directory. What it does not override goes to the backing directory.
type node struct {
	*fusefs.LoopbackNode
	fs *FS
}

func (n *node) WrapChild(_ context.Context, child fusefs.InodeEmbedder) fusefs.InodeEmbedder {
	return &node{child.(*fusefs.LoopbackNode), n.fs}
}

// inode is the number in the backing directory. The root has none of its own.
func (n *node) inode() uint64 {
	if n.IsRoot() {
		var stat syscall.Stat_t
		_ = syscall.Stat(n.fs.Backing, &stat) // Mount has made it
		return stat.Ino
	}
	return n.StableAttr().Ino
}

func (n *node) Create(ctx context.Context, name string, flags, mode uint32, out *fuse.EntryOut) (*fusefs.Inode, fusefs.FileHandle, uint32, syscall.Errno) {
	child, handle, _, errno := n.LoopbackNode.Create(ctx, name, flags, mode, out)
	if errno != 0 {
		return nil, nil, 0, errno
	}
	n.fs.flushed(out.Ino) // the number may be a deleted file's
	n.fs.named(n.inode(), name)
	return child, n.fs.open(handle, out.Ino), fuse.FOPEN_DIRECT_IO, 0
}

func (n *node) Open(ctx context.Context, flags uint32) (fusefs.FileHandle, uint32, syscall.Errno) {
	handle, _, errno := n.LoopbackNode.Open(ctx, flags)
	if errno != 0 {
		return nil, 0, errno
	}
	return n.fs.open(handle, n.inode()), fuse.FOPEN_DIRECT_IO, 0
}

func (n *node) OpendirHandle(ctx context.Context, flags uint32) (fusefs.FileHandle, uint32, syscall.Errno) {
	handle, fuseFlags, errno := n.LoopbackNode.OpendirHandle(ctx, flags)
	if errno != 0 {
		return nil, 0, errno
	}
	dir := &openDir{handle.(listing), n}
	n.fs.handles.Store(dir, func() { dir.listing.Releasedir(context.Background(), 0) })
	return dir, fuseFlags, 0
}

func (n *node) Mkdir(ctx context.Context, name string, mode uint32, out *fuse.EntryOut) (*fusefs.Inode, syscall.Errno) {
	child, errno := n.LoopbackNode.Mkdir(ctx, name, mode, out)
	return child, n.made(name, errno)
}

func (n *node) Symlink(ctx context.Context, target, name string, out *fuse.EntryOut) (*fusefs.Inode, syscall.Errno) {
	if n.fs.faults.NoLinks {
		return nil, syscall.EPERM
	}
	child, errno := n.LoopbackNode.Symlink(ctx, target, name, out)
	return child, n.made(name, errno)
}

func (n *node) Link(ctx context.Context, target fusefs.InodeEmbedder, name string, out *fuse.EntryOut) (*fusefs.Inode, syscall.Errno) {
	if n.fs.faults.NoLinks {
		return nil, syscall.EPERM
	}
	child, errno := n.LoopbackNode.Link(ctx, target, name, out)
	return child, n.made(name, errno)
}

func (n *node) Rename(ctx context.Context, name string, parent fusefs.InodeEmbedder, newName string, flags uint32) syscall.Errno {
	switch {
	case n.fs.faults.NoRenames:
		return syscall.ENOSYS
	case n.fs.faults.NoRenameFlags && flags != 0:
		return syscall.EINVAL
	}
	return parent.(*node).made(newName, n.LoopbackNode.Rename(ctx, name, parent, newName, flags))
}

func (n *node) made(name string, errno syscall.Errno) syscall.Errno {
	if errno == 0 {
		n.fs.named(n.inode(), name)
	}
	return errno
}

// CopyFileRange has the kernel fall back to writes, which are tracked.
func (*node) CopyFileRange(context.Context, fusefs.FileHandle, uint64, *fusefs.Inode, fusefs.FileHandle, uint64, uint64, uint64) (uint32, syscall.Errno) {
	return 0, syscall.ENOSYS
}

type listing interface {
	fusefs.FileReaddirenter
	fusefs.FileSeekdirer
	fusefs.FileReleasedirer
}

type openDir struct {
	listing
	node *node
}

func (d *openDir) Releasedir(context.Context, uint32) { d.node.fs.release(d) }

func (d *openDir) Fsyncdir(context.Context, uint32) syscall.Errno {
	d.node.fs.flushed(d.node.inode())
	return 0
}

// backingFile leaves out the methods by which reads and writes could get past an openFile.
type backingFile interface {
	fusefs.FileReader
	fusefs.FileWriter
	fusefs.FileGetattrer
	fusefs.FileSetattrer
	fusefs.FileReleaser
}

type openFile struct {
	backingFile
	fs    *FS
	inode uint64
	lost  atomic.Bool // a write was dropped
}

func (f *FS) open(handle fusefs.FileHandle, inode uint64) *openFile {
	file := &openFile{backingFile: handle.(backingFile), fs: f, inode: inode}
	f.handles.Store(file, func() { _ = file.backingFile.Release(context.Background()) })
	return file
}

func (f *openFile) Release(context.Context) syscall.Errno {
	f.fs.release(f)
	return 0
}

func (f *openFile) Read(ctx context.Context, dst []byte, offset int64) (fuse.ReadResult, syscall.Errno) {
	f.fs.BytesRead.Add(int64(len(dst)))
	return f.backingFile.Read(ctx, dst, offset)
}

func (f *openFile) Write(ctx context.Context, data []byte, offset int64) (uint32, syscall.Errno) {
	if f.fs.OverQuota.Load() {
		f.lost.Store(true)
		data = make([]byte, len(data))
	}
	f.fs.wrote(f.inode)
	return f.backingFile.Write(ctx, data, offset)
}

func (f *openFile) Fsync(context.Context, uint32) syscall.Errno {
	if f.lost.Load() && !f.fs.faults.SilentFsync {
		return syscall.EDQUOT
	}
	f.fs.flushed(f.inode)
	return 0
}

// Flush is close.
func (f *openFile) Flush(context.Context) syscall.Errno {
	if f.lost.Load() {
		return syscall.EDQUOT
	}
	return 0
}

// The kernel asks about locks only under IgnoreLocks, and otherwise keeps them itself.

func (*openFile) Setlk(context.Context, uint64, *fuse.FileLock, uint32) syscall.Errno  { return 0 }
func (*openFile) Setlkw(context.Context, uint64, *fuse.FileLock, uint32) syscall.Errno { return 0 }
