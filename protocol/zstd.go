package protocol

import (
	"errors"
	"fmt"

	"github.com/klauspost/compress/zstd"

	"github.com/warp/warp/protocol/internal/planes"
)

// A zstdCoder packs content as one Zstandard frame. Its halves are large, so
// each is made on first use.
type zstdCoder struct {
	plain, skewed *zstd.Encoder
	decoder       *zstd.Decoder
	scratch       []byte
}

func (c *zstdCoder) pack(dst []byte, f *Frame) int {
	content := f.Content
	// Coding literals in blocks without matches shrinks weights, but only slows random data.
	encoder, skewed := &c.plain, planes.Choose(content).Count > 0
	if skewed {
		encoder = &c.skewed
	}
	if *encoder == nil {
		var err error
		*encoder, err = zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithAllLitEntropyCompression(skewed),
			zstd.WithEncoderConcurrency(1), zstd.WithWindowSize(ChunkSize), zstd.WithEncoderCRC(false))
		if err != nil {
			panic(err) // the options are constant
		}
	}
	c.scratch = (*encoder).EncodeAll(content, c.scratch[:0])
	if len(c.scratch) >= len(content) {
		return 0
	}
	return copy(dst, c.scratch)
}

func (c *zstdCoder) unpack(f *Frame, packed []byte) error {
	content := f.Content
	if err := checkZstdFrame(packed); err != nil {
		return err
	}
	if c.decoder == nil {
		var err error
		c.decoder, err = zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(ChunkSize),
			zstd.WithDecoderMaxMemory(ChunkSize))
		if err != nil {
			panic(err) // the options are constant
		}
		// The decoder's fast path writes a little past the end of its output.
		c.scratch = make([]byte, 0, MaxFrameSize)
	}
	decoded, err := c.decoder.DecodeAll(packed, c.scratch[:0])
	if err != nil {
		return fmt.Errorf("zstd data: %w", err)
	}
	if len(decoded) != len(content) {
		return fmt.Errorf("zstd data decodes to %d bytes, not %d", len(decoded), len(content))
	}
	copy(content, decoded)
	return nil
}

// checkZstdFrame walks the block headers of RFC 8878, because the decoder would
// accept any number of frames, skippable ones included.
func checkZstdFrame(packed []byte) error {
	const blockHeaderSize, checksumSize, runLengthBlock = 3, 4, 1
	var header zstd.Header
	if err := header.Decode(packed); err != nil {
		return fmt.Errorf("zstd header: %w", err)
	}
	end, last := header.HeaderSize, false
	for !last && end+blockHeaderSize <= len(packed) {
		block := int(packed[end]) | int(packed[end+1])<<8 | int(packed[end+2])<<16
		size := block >> 3
		if block>>1&3 == runLengthBlock {
			size = 1
		}
		end, last = end+blockHeaderSize+size, block&1 != 0
	}
	if header.HasCheckSum {
		end += checksumSize
	}
	if header.Skippable || !last || end != len(packed) {
		return errors.New("zstd data is not exactly one frame")
	}
	return nil
}
