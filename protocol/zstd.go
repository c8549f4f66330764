package protocol

import (
	"github.com/warp/warp/internal/zstdframe"
	"github.com/warp/warp/protocol/internal/planes"
)

// A zstdCoder packs content as one Zstandard frame.
type zstdCoder struct {
	coder zstdframe.Coder
}

func (c *zstdCoder) pack(dst []byte, f *Frame) int {
	return copy(dst, c.coder.Compress(f.Content, planes.Choose(f.Content).Count > 0))
}

func (c *zstdCoder) unpack(f *Frame, packed []byte) error {
	return c.coder.Decompress(f.Content, packed)
}
