package source

import (
	"io"

	"github.com/warp/warp/protocol"
)

// Whole returns all of the file, of which f may be only a sample, and where f starts in it.
// It can be read while f is retained.
func (f *File) Whole() (file io.ReaderAt, size, start int64) {
	return wholeFile{f}, f.stamp.Size, f.skip * protocol.ChunkSize
}
