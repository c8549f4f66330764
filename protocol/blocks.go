package protocol

import (
	"encoding/binary"
	"errors"
	"fmt"

	"github.com/pierrec/lz4/v4"
)

// The kinds of block.
const (
	blockStored = iota
	blockLZ4
	blockOnePlane
	blockTwoPlanes
	blockFourPlanes
)

// A descriptor gives the kind and size of a block's or a plane's data.
const descriptorSize = 4

func putDescriptor(table []byte, i, kind, size int) {
	binary.LittleEndian.PutUint32(table[i*descriptorSize:], uint32(kind)<<24|uint32(size))
}

// cutDescribed splits off the start of src the padded data that descriptor i describes.
func cutDescribed(table []byte, i int, src []byte) (kind int, data, rest []byte, err error) {
	descriptor := binary.LittleEndian.Uint32(table[i*descriptorSize:])
	size := int(descriptor & (1<<24 - 1))
	if paddedSize(size) > len(src) {
		return 0, nil, nil, fmt.Errorf("%d bytes of data do not fit in the %d that remain", size, len(src))
	}
	return int(descriptor >> 24), src[:size], src[paddedSize(size):], nil
}

// A blockCoder packs content as blocks.
type blockCoder struct {
	planes planeCoder
	lz4    *lz4.Compressor
}

func blockCount(content []byte) int {
	return (len(content) + BlockSize - 1) / BlockSize
}

func blockAt(content []byte, i int) []byte {
	end := min((i+1)*BlockSize, len(content))
	return content[i*BlockSize : end : end]
}

// pack writes content to dst, which has room for it as stored blocks, and returns the size.
func (c *blockCoder) pack(dst, content []byte, codec Codec) int {
	end := writePadding(dst, blockCount(content)*descriptorSize)
	for i := range blockCount(content) {
		block := blockAt(content, i)
		limit := end + len(block) - 1
		kind, size := c.compress(dst[end:limit:limit], block, codec)
		if size == 0 {
			kind, size = blockStored, copy(dst[end:], block)
		}
		putDescriptor(dst, i, kind, size)
		end = writePadding(dst, end+size)
	}
	return end
}

// compress returns a size of 0 if the block does not fit in dst.
func (c *blockCoder) compress(dst, block []byte, codec Codec) (kind, size int) {
	switch codec {
	case Huffman, RANS:
		return c.planes.pack(dst, block, codec)
	case LZ4:
		if c.lz4 == nil {
			c.lz4 = new(lz4.Compressor)
		}
		if size, err := c.lz4.CompressBlock(block, dst); err == nil {
			return blockLZ4, size
		}
	}
	return blockStored, 0
}

// unpack fills content from all of packed.
func (c *blockCoder) unpack(content, packed []byte) error {
	tableSize := paddedSize(blockCount(content) * descriptorSize)
	if tableSize > len(packed) {
		return errors.New("the block table does not fit in the frame")
	}
	table, packed := packed[:tableSize], packed[tableSize:]
	for i := range blockCount(content) {
		kind, data, rest, err := cutDescribed(table, i, packed)
		if err == nil {
			err = c.expand(blockAt(content, i), kind, data)
		}
		if err != nil {
			return fmt.Errorf("block %d: %w", i, err)
		}
		packed = rest
	}
	if len(packed) > 0 {
		return fmt.Errorf("%d bytes follow the last block", len(packed))
	}
	return nil
}

func (c *blockCoder) expand(block []byte, kind int, data []byte) error {
	switch {
	case kind > blockFourPlanes:
		return fmt.Errorf("unknown kind %d", kind)
	case kind == blockStored && len(data) == len(block):
		copy(block, data)
		return nil
	case kind == blockStored || len(data) >= len(block):
		return fmt.Errorf("kind %d cannot take %d bytes for a block of %d", kind, len(data), len(block))
	case kind == blockLZ4:
		if size, err := lz4.UncompressBlock(data, block); err != nil || size != len(block) {
			return fmt.Errorf("LZ4 data does not decode to %d bytes", len(block))
		}
		return nil
	default:
		return c.planes.unpack(block, 1<<(kind-blockOnePlane), data)
	}
}
