// Package directio reads and writes large files past the page cache, so that a transfer evicts
// nothing that other programs need.
//
// Reads and writes only report success. The caller repeats a failed one through the cache, which
// takes any alignment on any file system, and names the cause if it fails too.
package directio

import (
	"os"
	"unsafe"
)

const (
	// MinSize is the size from which a file is worth keeping out of the cache.
	MinSize = 64 << 20
	// alignment suits every disk with blocks of up to a page.
	alignment = 4096
	// lookahead is more than the kernel reads ahead.
	lookahead = 32 << 20
)

// A Waiting is told that the caller starts to wait for the disk, and returns what to call
// afterwards. It lets other workers keep the disk's queue full. It may be nil.
type Waiting func() (done func())

// A File is a second descriptor of an open file. On a nil File, reads and writes fail.
type File struct {
	file    *os.File
	size    int64
	waiting Waiting
}

// Open returns nil for a small file, and for one that is not on a local disk. flag is os.O_RDONLY or os.O_RDWR.
func Open(file *os.File, flag int, size int64, waiting Waiting) *File {
	if size < MinSize {
		return nil
	}
	second, err := reopen(file, flag)
	if err != nil {
		return nil
	}
	return &File{second, size, waiting}
}

// Read fills dst from the disk. It leaves to the caller what the cache holds already.
func (f *File) Read(dst []byte, offset int64) bool {
	if f == nil || !aligned(dst, offset) {
		return false
	}
	return !Cached(f.file, f.size, offset, len(dst)) && f.await(f.file.ReadAt, dst, offset)
}

// Cached reports whether a part of a file of the given size is best taken from the cache.
func Cached(file *os.File, size, offset int64, length int) bool {
	// The ends of a chunk may be cached from a search for shifted content. And reading near the
	// end of what is cached would have the kernel cache more, and so on to the end of the file.
	middle := offset + int64(length)/2
	return cached(file, middle) && cached(file, min(middle+lookahead, size-1))
}

// Write hands data to the disk. Only a flush makes it stable.
func (f *File) Write(data []byte, offset int64) bool {
	return f != nil && aligned(data, offset) && f.await(f.file.WriteAt, data, offset)
}

func (f *File) await(move func([]byte, int64) (int, error), data []byte, offset int64) bool {
	if f.waiting != nil {
		defer f.waiting()()
	}
	_, err := move(data, offset)
	return err == nil
}

// Close may be repeated.
func (f *File) Close() {
	if f != nil {
		f.file.Close()
	}
}

func aligned(data []byte, offset int64) bool {
	return len(data) > 0 && (uintptr(unsafe.Pointer(&data[0]))|uintptr(len(data))|uintptr(offset))%alignment == 0
}
