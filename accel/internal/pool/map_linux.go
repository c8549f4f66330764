package pool

import (
	"os"

	"golang.org/x/sys/unix"
)

// Map maps part of a file for reading. Touching a page that the file has lost since ends the program.
func Map(file *os.File, offset int64, length int) (memory []byte, unmap func(), err error) {
	memory, err = unix.Mmap(int(file.Fd()), offset, length, unix.PROT_READ, unix.MAP_SHARED|unix.MAP_POPULATE)
	return memory, func() { free(memory) }, err
}
