package source

import (
	"bufio"
	"context"
	"io"
	"iter"

	"github.com/warp/warp/internal/jpegpack"
	"github.com/warp/warp/transfer/internal/chunkbuf"
)

// A Chunk is a stretch of a stream, held in memory until Release.
type Chunk struct {
	Last bool

	buffer *chunkbuf.Buffer
	length int
	err    error
	hints  []jpegpack.Hint
}

// Length is ChunkSize unless the chunk is the last. Only an empty stream's is 0.
func (c *Chunk) Length() int { return c.length }

// ReadChunk copies the chunk to dst.
func (c *Chunk) ReadChunk(_ int64, dst []byte) error {
	copy(dst, c.buffer[:c.length])
	return nil
}

// Release frees the chunk's memory.
func (c *Chunk) Release() { chunkbuf.Put(c.buffer) }

// Chunks cuts a stream into chunks. It reads on a goroutine of its own, since a
// read from a pipe cannot be interrupted; once ctx ends, so does that goroutine
// when its read returns.
func Chunks(ctx context.Context, stream io.Reader) iter.Seq2[*Chunk, error] {
	return func(yield func(*Chunk, error) bool) {
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		chunks := make(chan *Chunk, 2) // never closed
		go func() {
			reader := bufio.NewReaderSize(stream, 16)
			for more := true; more; {
				c := readChunk(reader)
				more = !c.Last && c.err == nil
				select {
				case chunks <- c:
				case <-ctx.Done():
					return
				}
			}
		}()
		for {
			select {
			case c := <-chunks:
				if !yield(c, c.err) || c.Last || c.err != nil {
					return
				}
			case <-ctx.Done():
				return
			}
		}
	}
}

// readChunk does without io.ReadFull, which would take a source's own
// io.ErrUnexpectedEOF for a clean end.
func readChunk(reader *bufio.Reader) *Chunk {
	c := &Chunk{buffer: chunkbuf.Get()}
	for n := 0; c.err == nil && c.length < len(c.buffer); c.length += n {
		n, c.err = reader.Read(c.buffer[c.length:])
	}
	if c.err == nil {
		_, c.err = reader.Peek(1)
	}
	if c.err == io.EOF { //nolint:errorlint // a wrapped EOF is a failure
		c.Last, c.err = true, nil
	}
	return c
}
