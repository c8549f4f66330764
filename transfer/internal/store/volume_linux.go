package store

import (
	"fmt"
	"math"
	"os"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

const zfsMagic = 0x2fc12fc1

func traitsOf(handle *os.File) traits {
	var stat unix.Statfs_t
	var system unix.Utsname
	_, _ = unix.Fstatfs(int(handle.Fd()), &stat), unix.Uname(&system) // an unknown volume has no traits
	return traitsFor(uint32(stat.Type), unix.ByteSliceToString(system.Release[:]))
}

func traitsFor(magic uint32, kernel string) traits {
	var major, minor int
	_, _ = fmt.Sscanf(kernel, "%d.%d", &major, &minor)
	reportsErrors := major > 5 || major == 5 && minor >= 8 // before, syncfs hid them
	switch magic {
	case unix.TMPFS_MAGIC:
		return traits{local: true, flushesAll: true, memory: true}
	case unix.EXT4_SUPER_MAGIC, unix.XFS_SUPER_MAGIC:
		return traits{local: true, flushesAll: reportsErrors, plainDisk: true}
	case unix.BTRFS_SUPER_MAGIC, unix.F2FS_SUPER_MAGIC:
		return traits{local: true, flushesAll: reportsErrors}
	case zfsMagic, unix.OVERLAYFS_SUPER_MAGIC:
		return traits{local: true}
	}
	return traits{}
}

func syncVolume(handle *os.File) error {
	return os.NewSyscallError("syncfs", unix.Syncfs(int(handle.Fd())))
}

// freeSpace returns the largest number where a volume states no size. The handle may be nil.
func freeSpace(handle *os.File) int64 {
	var stat unix.Statfs_t
	if unix.Fstatfs(int(handle.Fd()), &stat) != nil || stat.Blocks == 0 {
		return math.MaxInt64
	}
	blocks := stat.Bavail
	if os.Geteuid() == 0 {
		blocks = stat.Bfree
	}
	return int64(min(float64(blocks)*float64(stat.Frsize), 1<<62))
}

func allocate(file *os.File, size int64) error {
	if size > freeSpace(file) { // a failed fallocate would keep all the space that it could get
		return unix.ENOSPC
	}
	return unix.Fallocate(int(file.Fd()), 0, 0, size)
}

// startWriteback overlaps the disk's work with the transfer. The flush reports errors.
func startWriteback(file *os.File, offset, length int64) {
	_ = unix.SyncFileRange(int(file.Fd()), offset, length, unix.SYNC_FILE_RANGE_WRITE)
}

// renameNoReplace fails if something has the name to.
func renameNoReplace(dir *openDir, from, to string) error {
	at, fromPath := dir.at(from)
	_, toPath := dir.at(to)
	err := unix.Renameat2(at, fromPath, at, toPath, unix.RENAME_NOREPLACE)
	if err == unix.EINVAL { //nolint:errorlint // a bare errno
		// NFS and Lustre lack the flag, but a link is as atomic.
		if err = unix.Linkat(at, fromPath, at, toPath, 0); err == nil {
			_ = unix.Unlinkat(at, fromPath, 0) // or else the next sweep does
		}
	}
	return err
}

// setTime goes by descriptor, which spares two look-ups of the name.
func setTime(_ *handle, _ string, file *os.File, modTime time.Time) error {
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
