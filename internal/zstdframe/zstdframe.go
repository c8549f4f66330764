// Package zstdframe writes and reads the Zstandard frames that docs/frames.md allows.
package zstdframe

import (
	"errors"
	"fmt"

	"github.com/klauspost/compress/zstd"
)

const (
	// maxContent is also the largest window.
	maxContent = 1 << 20
	// The decoder's fast path writes a little past the end of its output.
	decoderSlack = 16 << 10
)

// A Coder makes each of its parts on first use, since they are large. It is not for concurrent use.
// The zero value is ready.
type Coder struct {
	plain, skewed *zstd.Encoder
	decoder       *zstd.Decoder
	scratch       []byte
}

// Compress returns a frame that is valid until the next call, or nil unless that is smaller than
// content. With skewed, it also codes blocks without matches, which only slows random data.
func (c *Coder) Compress(content []byte, skewed bool) []byte {
	encoder := &c.plain
	if skewed {
		encoder = &c.skewed
	}
	if *encoder == nil {
		var err error
		*encoder, err = zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithAllLitEntropyCompression(skewed),
			zstd.WithEncoderConcurrency(1), zstd.WithWindowSize(maxContent), zstd.WithEncoderCRC(false))
		if err != nil {
			panic(err) // the options are constant
		}
	}
	c.scratch = (*encoder).EncodeAll(content, c.scratch[:0])
	if len(c.scratch) >= len(content) {
		return nil
	}
	return c.scratch
}

// Decompress fills content from packed, which must be exactly one frame of that many bytes.
func (c *Coder) Decompress(content, packed []byte) error {
	if err := check(packed); err != nil {
		return err
	}
	if c.decoder == nil {
		var err error
		c.decoder, err = zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxContent),
			zstd.WithDecoderMaxMemory(maxContent))
		if err != nil {
			panic(err) // the options are constant
		}
		c.scratch = make([]byte, 0, maxContent+decoderSlack)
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

// check walks the block headers of RFC 8878, because the decoder would
// accept any number of frames, skippable ones included.
func check(packed []byte) error {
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
