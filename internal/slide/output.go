package slide

import (
	"bufio"
	"io"
	"os"
	"sync"

	"github.com/warp/warp/internal/slide/raster"
	"github.com/warp/warp/internal/tmpfs"
)

// An output takes the tiles of batches that finish side by side. The kernel lets one write into a
// file at a time, which is slower than a GPU, so in a file in memory the others go by a mapping.
type output struct {
	file     *os.File
	inMemory *tmpfs.Growing // or nil
	writing  sync.Mutex
}

func newOutput(file *os.File) *output {
	o := &output{file: file}
	if tmpfs.Holds(file) {
		o.inMemory = tmpfs.NewGrowing(file)
	}
	return o
}

func (o *output) close() {
	if o.inMemory != nil {
		o.inMemory.Close()
	}
}

// grow comes in order, before the writes up to end. It may leave the file longer than that.
func (o *output) grow(end int64) {
	if o.inMemory != nil {
		o.inMemory.Grow(end)
	}
}

// write puts tiles end to end from offset on.
func (o *output) write(buffer *bufio.Writer, offset int64, tiles []raster.Tile) error {
	if o.inMemory != nil {
		parts := make([][]byte, len(tiles))
		for i, tile := range tiles {
			parts[i] = tile.JPEG
		}
		if o.inMemory.Write(offset, parts...) {
			return nil
		}
	}
	o.writing.Lock() // waiting for the kernel's lock would spin
	defer o.writing.Unlock()
	buffer.Reset(io.NewOffsetWriter(o.file, offset))
	for _, tile := range tiles {
		_, _ = buffer.Write(tile.JPEG) // Flush reports it
	}
	return buffer.Flush()
}
