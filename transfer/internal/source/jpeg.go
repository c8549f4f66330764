package source

import (
	"github.com/warp/warp/internal/jpeghint"
	"github.com/warp/warp/internal/jpegpack"
	"github.com/warp/warp/protocol"
)

// AppendHints adds the hints for JPEG packing of a chunk that has been read into data, and lies
// at the given offset in a frame. Like a read, it must come between Retain and Release.
func (f *File) AppendHints(hints []jpegpack.Hint, chunk int64, data []byte, at int) []jpegpack.Hint {
	c := jpeghint.Chunk{File: wholeFile{f}, Size: f.stamp.Size, Offset: (f.skip + chunk) * protocol.ChunkSize, Data: data}
	if f.view != nil {
		c.File, c.Size = f.view, f.view.Size()
	}
	return f.finder.Append(hints, c, at)
}

// A wholeFile also reads what comes before a sample.
type wholeFile struct{ *File }

func (f wholeFile) ReadAt(dst []byte, offset int64) (int, error) {
	return f.File.ReadAt(dst, offset-f.skip*protocol.ChunkSize)
}

// FindHints must see a stream's chunks in order, so it comes before a worker calls AppendHints.
func (c *Chunk) FindHints(stream *jpeghint.Stream, offset int64) {
	c.hints = stream.Hints(c.buffer[:c.length], offset)
}

// AppendHints adds what FindHints found. A stream's chunk has a frame to itself.
func (c *Chunk) AppendHints(hints []jpegpack.Hint, _ int64, _ []byte, _ int) []jpegpack.Hint {
	return append(hints, c.hints...)
}
