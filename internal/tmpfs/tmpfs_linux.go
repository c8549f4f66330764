// Package tmpfs writes to files in memory through mappings. Linux lets only one write into a
// file at a time, which is slower than a GPU; copies through mappings run side by side.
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

// Fill runs write, which stores into pages, and reports success. A mapping cannot name the
// cause of a failure, such as a full disk, so the caller leaves that to a plain write.
func Fill(pages []byte, write func()) (ok bool) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true)) // someone may cut the file short
	defer func() { ok = recover() == nil && ok }()
	if unix.Madvise(pages, unix.MADV_POPULATE_WRITE) != nil {
		return false
	}
	write()
	return true
}
