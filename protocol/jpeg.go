package protocol

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"

	"github.com/warp/warp/internal/jpegpack"
)

// jpegHeaderSize is that of two lengths: the rest's, and its Zstandard frame's.
const jpegHeaderSize = 8

// A jpegCoder packs the JPEG data in a frame as coefficients, and the rest with zstd.
type jpegCoder struct {
	splitter jpegpack.Coder
	zstd     zstdCoder
	buffer   []byte
}

func (c *jpegCoder) pack(dst []byte, f *Frame) int {
	// Zstd alone wins where images repeat, or where there are none.
	size := c.write(dst[:len(f.Content)], f.Content, nil)
	if rest, coefficients := c.splitter.Split(f.Content, f.Hints); len(coefficients) > 0 && len(rest) <= ChunkSize {
		size = cmp.Or(c.write(dst[:cmp.Or(size, len(f.Content))], rest, coefficients), size)
	}
	return size
}

// write returns 0, and leaves dst as it is, unless it needs less than all of dst.
func (c *jpegCoder) write(dst, rest, coefficients []byte) int {
	c.buffer = slices.Grow(c.buffer[:0], len(rest))[:len(rest)]
	compressed := c.buffer[:c.zstd.pack(c.buffer, &Frame{Content: rest})]
	stored := compressed
	if len(compressed) == 0 {
		stored = rest
	}
	size := jpegHeaderSize + len(stored) + len(coefficients)
	if size >= len(dst) {
		return 0
	}
	binary.LittleEndian.PutUint32(dst, uint32(len(rest)))
	binary.LittleEndian.PutUint32(dst[4:], uint32(len(compressed)))
	copy(dst[jpegHeaderSize+copy(dst[jpegHeaderSize:], stored):], coefficients)
	return size
}

func (c *jpegCoder) unpack(f *Frame, packed []byte) error {
	if len(packed) < jpegHeaderSize {
		return errors.New("JPEG packing is cut short")
	}
	length, compressed := binary.LittleEndian.Uint32(packed), binary.LittleEndian.Uint32(packed[4:])
	packed, stored := packed[jpegHeaderSize:], cmp.Or(compressed, length)
	if length > ChunkSize || stored > uint32(len(packed)) {
		return fmt.Errorf("JPEG packing of %d bytes cannot hold a rest of %d in %d", len(packed), length, stored)
	}
	rest, coefficients := packed[:stored], packed[stored:]
	if compressed > 0 {
		c.buffer = slices.Grow(c.buffer[:0], int(length))[:length]
		if err := c.zstd.unpack(&Frame{Content: c.buffer}, rest); err != nil {
			return err
		}
		rest = c.buffer
	}
	switch {
	case len(coefficients) > 0:
		return c.splitter.Join(f.Content, rest, coefficients)
	case len(rest) != len(f.Content):
		return fmt.Errorf("JPEG packing without coefficients holds %d bytes, not %d", len(rest), len(f.Content))
	}
	copy(f.Content, rest)
	return nil
}
