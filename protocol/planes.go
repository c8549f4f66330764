package protocol

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"math/bits"

	"github.com/warp/warp/protocol/internal/huffman"
	"github.com/warp/warp/protocol/internal/planes"
	"github.com/warp/warp/protocol/internal/rans"
)

// The kinds of plane.
const (
	planeStored = iota
	planeConstant
	planeHuffman
	planeRANS
)

const planeTableSize = planes.Max * descriptorSize

// A planeCoder packs a block as byte planes.
type planeCoder struct {
	huffman huffman.Coder
	rans    rans.Coder
	scratch [BlockSize]byte
}

// planeBuffers returns where each of a block's planes can be held. A lone plane is the block itself.
func (c *planeCoder) planeBuffers(block []byte, count int) (parts [planes.Max][]byte) {
	if count == 1 {
		parts[0] = block
		return parts
	}
	for p := range count {
		parts[p] = c.scratch[p*BlockSize/count:][:planes.Length(len(block), count, p)]
	}
	return parts
}

// pack returns a size of 0 if the block is not worth coding or does not fit in dst.
func (c *planeCoder) pack(dst, block []byte, codec Codec) (kind, size int) {
	plan := planes.Choose(block)
	if plan.Count == 0 || len(dst) < planeTableSize {
		return blockStored, 0
	}
	parts := c.planeBuffers(block, plan.Count)
	if plan.Count > 1 {
		planes.Split(parts[:plan.Count], block)
	}
	dst = dst[:len(dst)&^15] // whatever fits then has room for its padding
	clear(dst[:planeTableSize])
	end := planeTableSize
	for p, plane := range parts[:plan.Count] {
		if end == len(dst) {
			return blockStored, 0
		}
		kind, size := planeStored, 0
		if plan.Skewed[p] {
			kind, size = c.compress(dst[end:], plane, codec)
		}
		if size == 0 {
			if len(plane) > len(dst)-end {
				return blockStored, 0
			}
			kind, size = planeStored, copy(dst[end:], plane)
		}
		putDescriptor(dst, p, kind, size)
		end = writePadding(dst, end+size)
	}
	return blockOnePlane + bits.TrailingZeros(uint(plan.Count)), end
}

// compress returns a size of 0 if the plane would not shrink enough to repay decoding it.
func (c *planeCoder) compress(dst, plane []byte, codec Codec) (kind, size int) {
	if bytes.Equal(plane[1:], plane[:len(plane)-1]) {
		dst[0] = plane[0]
		return planeConstant, 1
	}
	counts := planes.Histogram(plane)
	dst = dst[:min(len(dst), len(plane)-len(plane)/64-1)]
	if codec == Huffman {
		return planeHuffman, c.huffman.Encode(dst, plane, &counts)
	}
	return planeRANS, c.rans.Encode(dst, plane, &counts)
}

// unpack fills block from all of packed, which holds count planes.
func (c *planeCoder) unpack(block []byte, count int, packed []byte) error {
	if len(packed) < planeTableSize {
		return errors.New("the plane table does not fit in the block")
	}
	table, packed := packed[:planeTableSize], packed[planeTableSize:]
	for p := count; p < planes.Max; p++ {
		if binary.LittleEndian.Uint32(table[p*descriptorSize:]) != 0 {
			return fmt.Errorf("unused plane %d has a descriptor", p)
		}
	}
	parts := c.planeBuffers(block, count)
	for p := range count {
		kind, data, rest, err := cutDescribed(table, p, packed)
		if err == nil {
			parts[p], err = c.expand(parts[p], kind, data)
		}
		if err != nil {
			return fmt.Errorf("plane %d: %w", p, err)
		}
		packed = rest
	}
	if len(packed) > 0 {
		return fmt.Errorf("%d bytes follow the last plane", len(packed))
	}
	if count > 1 { // a lone plane is smaller than its block, so it was not stored
		planes.Join(block, parts[:count])
	}
	return nil
}

// expand returns the plane: data if it is stored, and otherwise dst, filled.
func (c *planeCoder) expand(dst []byte, kind int, data []byte) ([]byte, error) {
	switch {
	case kind > planeRANS:
		return nil, fmt.Errorf("unknown kind %d", kind)
	case kind == planeStored && len(data) == len(dst):
		return data, nil
	case kind == planeConstant && len(data) == 1:
		for filled := copy(dst, data); filled < len(dst); {
			filled += copy(dst[filled:], dst[:filled])
		}
		return dst, nil
	case kind == planeHuffman && len(data) < len(dst):
		return dst, c.huffman.Decode(dst, data)
	case kind == planeRANS && len(data) < len(dst):
		return dst, c.rans.Decode(dst, data)
	default:
		return nil, fmt.Errorf("kind %d cannot take %d bytes for a plane of %d", kind, len(data), len(dst))
	}
}
