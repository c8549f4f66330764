package tmpfs

import (
	"os"
	"runtime/debug"

	"golang.org/x/sys/unix"
)

// Holds reports whether a file or a directory is in memory.
func Holds(file *os.File) bool {
	var stat unix.Statfs_t
	return unix.Fstatfs(int(file.Fd()), &stat) == nil && stat.Type == unix.TMPFS_MAGIC
}

func pageStart(offset int64) int64 { return offset - offset%int64(os.Getpagesize()) }

// Map maps length bytes from offset on. It returns the zero Mapping if it cannot.
func Map(file *os.File, offset, length int64) Mapping {
	start := pageStart(offset)
	pages, _ := unix.Mmap(int(file.Fd()), start, int(offset+length-start), unix.PROT_WRITE, unix.MAP_SHARED)
	return Mapping{pages, start}
}

// Write puts parts end to end from the file's offset on. Calls may run concurrently.
func (m *Mapping) Write(offset int64, parts ...[]byte) (ok bool) {
	from, to := offset-m.start, offset-m.start+length(parts)
	if m.pages == nil || from < 0 || to > int64(len(m.pages)) {
		return false
	}
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true)) // someone may cut the file short
	defer func() { ok = recover() == nil && ok }()
	pages := m.pages[pageStart(from):to]
	if unix.Madvise(pages, unix.MADV_POPULATE_WRITE) != nil {
		return false
	}
	for _, part := range parts {
		from += int64(copy(m.pages[from:], part))
	}
	_ = unix.Madvise(pages, unix.MADV_DONTNEED) // the file keeps them; they would count as warp's memory
	return true
}

// Close unmaps the range, and leaves the zero Mapping.
func (m *Mapping) Close() {
	if m.pages != nil {
		_ = unix.Munmap(m.pages)
		*m = Mapping{}
	}
}
