package store

import (
	"os"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/warp/warp/internal/tmpfs"
)

const canSyncVolume = true

func syncVolume(handle *os.File) error {
	return os.NewSyscallError("syncfs", unix.Syncfs(int(handle.Fd())))
}

// renameIfFree is the quick way to a name that nothing has. It reports success.
func (d *Dir) renameIfFree(from, to string) bool {
	fd := int(d.handle.Fd())
	return unix.Renameat2(fd, from, fd, to, unix.RENAME_NOREPLACE) == nil
}

// setTime goes by descriptor, which spares two look-ups of the name.
func (d *Dir) setTime(file *os.File, _ string, modTime time.Time) error {
	t, err := unix.TimeToTimespec(modTime)
	if err != nil {
		return err
	}
	times := [2]unix.Timespec{{Nsec: unix.UTIME_OMIT}, t}
	if _, _, errno := unix.Syscall6(unix.SYS_UTIMENSAT, file.Fd(), 0, uintptr(unsafe.Pointer(&times)), 0, 0, 0); errno != 0 {
		return errno
	}
	return nil
}

type traits struct {
	plainDisk bool // local, and a byte written takes a byte of space
	memory    bool
}

func traitsOf(handle *os.File) traits {
	var stat unix.Statfs_t
	_ = unix.Fstatfs(int(handle.Fd()), &stat) // an unknown volume has no traits
	return traits{
		plainDisk: stat.Type == unix.EXT4_SUPER_MAGIC || stat.Type == unix.XFS_SUPER_MAGIC,
		memory:    tmpfs.Holds(handle),
	}
}

// reserve gives the partial its size and, on a disk, its space: chunks that come
// out of order then lie in order, and a disk that is too small says so at once.
func (p *partial) reserve() error {
	fd := int(p.file.Fd())
	if !p.reused && !p.offer.Sparse && p.dir.volume.plainDisk {
		var stat unix.Statfs_t
		// A failed fallocate would keep all the space that it could get.
		if unix.Fstatfs(fd, &stat) == nil && uint64(p.offer.Size) > stat.Bfree*uint64(stat.Bsize) {
			return unix.ENOSPC
		}
		if err := unix.Fallocate(fd, 0, 0, p.offer.Size); Fatal(err) {
			return err
		}
	}
	return p.file.Truncate(p.offer.Size)
}
