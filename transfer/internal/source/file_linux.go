package source

import (
	"errors"
	"math"
	"os"

	"golang.org/x/sys/unix"
)

// nextData returns the first offset from start on that is not in a hole.
func nextData(file *os.File, start int64) int64 {
	offset, err := file.Seek(start, unix.SEEK_DATA)
	if errors.Is(err, unix.ENXIO) {
		return math.MaxInt64
	}
	return max(offset, start)
}

// readAhead keeps the disk busy while the workers compute. Their reads come out
// of order, which defeats the kernel's own guess.
func readAhead(file *os.File, offset, size int64) {
	const stretch = 8 << 20
	if offset%stretch == 0 && offset+stretch < size {
		_ = unix.Fadvise(int(file.Fd()), offset+stretch, stretch, unix.FADV_WILLNEED)
	}
}
