package testtree

import (
	"bytes"
	"os"
	"testing"
	"unsafe"

	"golang.org/x/sys/unix"
)

// DiskDir returns a temporary directory that takes direct I/O on ext4 or XFS, or skips the test.
func DiskDir(t *testing.T) string {
	dir := t.TempDir()
	var stat unix.Statfs_t
	if Must(t, unix.Statfs(dir, &stat)); stat.Type != unix.EXT4_SUPER_MAGIC && stat.Type != unix.XFS_SUPER_MAGIC {
		t.Skip("the temporary directory is not on ext4 or XFS")
	}
	probe := Write(t, dir, "probe", make([]byte, 1<<20))
	defer os.Remove(probe)
	file, err := os.OpenFile(probe, os.O_RDWR|unix.O_DIRECT, 0)
	if err != nil {
		t.Skip(err)
	}
	defer file.Close()
	Evict(t, probe)
	if _, err := file.Read(make([]byte, 1<<20)); err != nil || Cached(t, probe) > 0 {
		t.Skip("the temporary directory caches direct reads")
	}
	return dir
}

// Evict flushes a file, and drops it from the page cache.
func Evict(t *testing.T, path string) {
	t.Helper()
	file, err := os.Open(path)
	Must(t, err)
	defer file.Close()
	Must(t, file.Sync())
	Must(t, unix.Fadvise(int(file.Fd()), 0, 0, unix.FADV_DONTNEED))
}

// Cached returns how many of a file's bytes are in the page cache.
func Cached(t *testing.T, path string) int {
	t.Helper()
	file, err := os.Open(path)
	Must(t, err)
	defer file.Close()
	info, err := file.Stat()
	Must(t, err)
	pages, err := unix.Mmap(int(file.Fd()), 0, int(info.Size()), unix.PROT_NONE, unix.MAP_SHARED)
	Must(t, err)
	states := make([]byte, (len(pages)-1)/os.Getpagesize()+1)
	if _, _, errno := unix.Syscall(unix.SYS_MINCORE, uintptr(unsafe.Pointer(&pages[0])), uintptr(len(pages)), uintptr(unsafe.Pointer(&states[0]))); errno != 0 {
		t.Fatal(errno)
	}
	Must(t, unix.Munmap(pages))
	return bytes.Count(states, []byte{1}) * os.Getpagesize()
}
