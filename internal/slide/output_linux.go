package slide

import (
	"os"

	"golang.org/x/sys/unix"

	"github.com/warp/warp/internal/slide/raster"
	"github.com/warp/warp/internal/tmpfs"
)

func inMemory(file *os.File) bool { return tmpfs.Holds(file) }

// writeMapped reports success, and leaves it to a plain write to name the cause of a failure.
func writeMapped(file *os.File, offset int64, tiles []raster.Tile) bool {
	fd, skew := int(file.Fd()), int(offset)%os.Getpagesize()
	start, size := offset-int64(skew), skew
	for _, tile := range tiles {
		size += len(tile.JPEG)
	}
	if unix.Fallocate(fd, 0, start, int64(size)) != nil {
		return false
	}
	mapping, err := unix.Mmap(fd, start, size, unix.PROT_WRITE, unix.MAP_SHARED)
	if err != nil {
		return false
	}
	defer unix.Munmap(mapping) //nolint:errcheck // it fails only for memory that Mmap did not return
	return tmpfs.Fill(mapping, func() {
		for _, tile := range tiles {
			skew += copy(mapping[skew:], tile.JPEG)
		}
	})
}
