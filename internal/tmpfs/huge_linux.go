package tmpfs

import (
	"os"
	"runtime"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// collapse puts a range in huge pages, which Linux 6.1 can do on any tmpfs. It returns the CPU time taken.
func collapse(file *os.File, offset, length int64) (cost time.Duration, ok bool) {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	defer func(before time.Duration) { cost = threadTime() - before }(threadTime())

	// The mapping must start at a multiple of the huge page's size.
	space, err := unix.Mmap(-1, 0, int(length+hugePage), unix.PROT_NONE, unix.MAP_PRIVATE|unix.MAP_ANONYMOUS)
	if err != nil {
		return 0, false
	}
	defer unix.Munmap(space) //nolint:errcheck // it is a whole mapping
	pages, fd := space[-uintptr(unsafe.Pointer(&space[0]))%hugePage:][:length], int(file.Fd())
	_, err = unix.MmapPtr(fd, offset, unsafe.Pointer(&pages[0]), uintptr(length), unix.PROT_READ, unix.MAP_SHARED|unix.MAP_FIXED)
	for at := offset; at < offset+length && err == nil; at += hugePage {
		err = unix.Fallocate(fd, unix.FALLOC_FL_KEEP_SIZE, at, 1) // an empty range is refused
	}
	return 0, err == nil && unix.Madvise(pages, unix.MADV_COLLAPSE) == nil
}

func threadTime() time.Duration {
	var t unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_THREAD_CPUTIME_ID, &t) // this clock always exists
	return time.Duration(t.Nano())
}
