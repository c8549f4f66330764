package jpegpack

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"

	"github.com/warp/warp/internal/zstdframe"
)

// lengthsSize is that of two lengths: the rest's, and its Zstandard frame's.
const lengthsSize = 8

// A RestCoder writes and reads the start of a packing: all but the groups. It is not for
// concurrent use. The zero value is ready.
type RestCoder struct {
	zstd   zstdframe.Coder
	buffer []byte
}

// Write returns 0, and leaves dst as it is, unless it needs less than all of dst.
func (c *RestCoder) Write(dst, rest []byte) int {
	if len(rest) > maxRest {
		return 0
	}
	return write(dst, rest, c.zstd.Compress(rest, true))
}

// WriteAlone is like Write for a whole packing without spans. If the content has scans, it
// saves the time of coding bytes that match nothing.
func (c *RestCoder) WriteAlone(dst, content []byte, hasScans bool) int {
	return write(dst, content, c.zstd.Compress(content, !hasScans))
}

func write(dst, rest, compressed []byte) int {
	stored := compressed
	if len(compressed) == 0 {
		stored = rest
	}
	if lengthsSize+len(stored) >= len(dst) {
		return 0
	}
	binary.LittleEndian.PutUint32(dst, uint32(len(rest)))
	binary.LittleEndian.PutUint32(dst[4:], uint32(len(compressed)))
	return lengthsSize + copy(dst[lengthsSize:], stored)
}

// Read returns a copy of the rest, which is valid until the next call, and what follows it in packed.
func (c *RestCoder) Read(packed []byte) (rest, coefficients []byte, err error) {
	if len(packed) < lengthsSize {
		return nil, nil, errors.New("JPEG packing is cut short")
	}
	length, compressed := binary.LittleEndian.Uint32(packed), binary.LittleEndian.Uint32(packed[4:])
	packed, stored := packed[lengthsSize:], cmp.Or(compressed, length)
	if length > maxRest || stored > uint32(len(packed)) {
		return nil, nil, fmt.Errorf("JPEG packing of %d bytes cannot hold a rest of %d in %d", len(packed), length, stored)
	}
	c.buffer = slices.Grow(c.buffer[:0], int(length))[:length]
	if compressed == 0 {
		copy(c.buffer, packed)
	} else {
		err = c.zstd.Decompress(c.buffer, packed[:stored])
	}
	return c.buffer, packed[stored:], err
}
