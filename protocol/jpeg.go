package protocol

import "github.com/warp/warp/internal/jpegpack"

// A jpegCoder packs the JPEG data in a frame as coefficients, and the rest with zstd.
type jpegCoder struct {
	coder jpegpack.Coder
}

func (c *jpegCoder) pack(dst []byte, f *Frame) int {
	return c.coder.Pack(dst, f.Content, f.Hints)
}

func (c *jpegCoder) unpack(f *Frame, packed []byte) error {
	return c.coder.Unpack(f.Content, packed)
}
