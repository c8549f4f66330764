package directio

import (
	"errors"
	"os"
	"strconv"
	"unsafe"

	"golang.org/x/sys/unix"
)

// reopen goes by descriptor, since the name may be another file's by now. It keeps to the file
// systems on which direct writes run side by side.
func reopen(file *os.File, flag int) (*os.File, error) {
	var stat unix.Statfs_t
	if unix.Fstatfs(int(file.Fd()), &stat) != nil || stat.Type != unix.EXT4_SUPER_MAGIC && stat.Type != unix.XFS_SUPER_MAGIC {
		return nil, errors.ErrUnsupported
	}
	return os.OpenFile("/proc/self/fd/"+strconv.Itoa(int(file.Fd())), flag|unix.O_DIRECT, 0)
}

// cached reports whether the cache holds a byte. Linux says yes for all of a file that the user
// neither owns nor may write.
func cached(file *os.File, offset int64) bool {
	page, err := unix.Mmap(int(file.Fd()), offset&^int64(os.Getpagesize()-1), 1, unix.PROT_NONE, unix.MAP_SHARED)
	if err != nil {
		return true
	}
	defer unix.Munmap(page) //nolint:errcheck // it is a whole mapping
	var state byte
	_, _, errno := unix.Syscall(unix.SYS_MINCORE, uintptr(unsafe.Pointer(&page[0])), 1, uintptr(unsafe.Pointer(&state)))
	return errno != 0 || state&1 != 0
}
