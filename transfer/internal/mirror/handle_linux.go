package mirror

import (
	"encoding/binary"
	"io/fs"
	"sync"
	"syscall"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/warp/warp/protocol"
	"github.com/warp/warp/transfer/internal/stamp"
)

// A handle is a directory that is open for a scan. A sync of an unchanged tree does nothing but
// scan, and through package os that takes half as long again.
type handle struct{ fd int }

const directoryFlags = unix.O_RDONLY | unix.O_DIRECTORY | unix.O_CLOEXEC

func openPath(path string) (handle, error) { return openAt(unix.AT_FDCWD, path, directoryFlags) }

func (h handle) open(name string) (handle, error) {
	return openAt(h.fd, name, directoryFlags|unix.O_NOFOLLOW)
}

func openAt(dir int, name string, flags int) (h handle, err error) {
	err = uninterrupted(func() (err error) {
		h.fd, err = unix.Openat(dir, name, flags, 0)
		return err
	})
	return h, err
}

// uninterrupted repeats a call that a signal has cut short, as happens on FUSE and SMB.
func uninterrupted(call func() error) error {
	for {
		if err := call(); err != unix.EINTR { //nolint:errorlint // a bare errno
			return err
		}
	}
}

func (h handle) close() { unix.Close(h.fd) }

var direntBuffers = sync.Pool{New: func() any { return new([64 << 10]byte) }}

func (h handle) names() (names []string, err error) {
	buffer := direntBuffers.Get().(*[64 << 10]byte)
	defer direntBuffers.Put(buffer)
	for n := 1; n > 0 && err == nil; {
		err = uninterrupted(func() (err error) {
			n, err = unix.Getdents(h.fd, buffer[:])
			return err
		})
		// unix.ParseDirent would drop the entries to which a file system gives no inode number.
		for rest := buffer[:max(n, 0)]; len(rest) > 0; {
			const nameOffset = unsafe.Offsetof(unix.Dirent{}.Name)
			length := binary.NativeEndian.Uint16(rest[unsafe.Offsetof(unix.Dirent{}.Reclen):])
			if name := unix.ByteSliceToString(rest[nameOffset:length]); name != "." && name != ".." {
				names = append(names, name)
			}
			rest = rest[length:]
		}
	}
	return names, err
}

// A slot holds what lstat has found. It is an fs.FileInfo without a name.
type slot struct {
	stat  syscall.Stat_t
	valid bool
}

func (h handle) lstat(name string, s *slot) {
	stat := (*unix.Stat_t)(unsafe.Pointer(&s.stat)) // both are the kernel's struct
	s.valid = uninterrupted(func() error { return unix.Fstatat(h.fd, name, stat, unix.AT_SYMLINK_NOFOLLOW) }) == nil
}

// info returns nil if lstat has failed.
func (s *slot) info() fs.FileInfo {
	if !s.valid {
		return nil
	}
	return s
}

func (s *slot) Name() string       { return "" }
func (s *slot) Size() int64        { return s.stat.Size }
func (s *slot) ModTime() time.Time { return time.Unix(s.stat.Mtim.Unix()) }
func (s *slot) IsDir() bool        { return s.stat.Mode&unix.S_IFMT == unix.S_IFDIR }
func (s *slot) Sys() any           { return &s.stat }

// Mode leaves out the setuid and setgid bits, which do not travel.
func (s *slot) Mode() fs.FileMode {
	mode := protocol.FileMode(s.stat.Mode)
	switch s.stat.Mode & unix.S_IFMT {
	case unix.S_IFREG:
		return mode
	case unix.S_IFDIR:
		return mode | fs.ModeDir
	case unix.S_IFLNK:
		return mode | fs.ModeSymlink
	}
	return mode | fs.ModeDevice // or a pipe or a socket: none has content
}

func sameFile(a, b fs.FileInfo) bool { return stamp.Of(a).ID == stamp.Of(b).ID }
