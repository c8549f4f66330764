package huffman

import (
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
)

// A decodeTable maps a stream's next bits to a symbol, in the high byte, and its code's length.
type decodeTable [tableSize]uint16

// Decode fills plane from all of src, which it does not trust.
func (c *Coder) Decode(plane, src []byte) error {
	streams := streamCount(len(plane))
	if len(src) < lengthsSize+2*streams {
		return errors.New("truncated Huffman header")
	}
	if err := c.readCode(src); err != nil {
		return err
	}
	sizes, src := src[lengthsSize:][:2*streams], src[lengthsSize+2*streams:]
	total := 0
	for i := range streams {
		total += int(binary.LittleEndian.Uint16(sizes[2*i:]))
	}
	if total != len(src) {
		return fmt.Errorf("the Huffman streams claim %d bytes but have %d", total, len(src))
	}
	// A copy with room behind it spares the inner loops from watching for the end.
	c.streams = append(slices.Grow(c.streams[:0], len(src)+streamReach), src...)[:len(src)+streamReach]

	start := uint32(0)
	for symbols := range slices.Chunk(plane, groupStreams*streamSymbols) {
		var bits, ends [groupStreams]uint32
		count := streamCount(len(symbols))
		for i := range count {
			ends[i] = start + uint32(binary.LittleEndian.Uint16(sizes))
			bits[i], start, sizes = 8*start, ends[i], sizes[2:]
		}
		decodeGroupFast(symbols, c.streams, &bits, &c.table)
		for i := range count {
			if (bits[i]+7)/8 != ends[i] {
				return errors.New("a Huffman stream does not end in its last byte")
			}
		}
	}
	return nil
}

func (c *Coder) readCode(src []byte) error {
	t := &c.codes
	for i, pair := range src[:lengthsSize] {
		t.lengths[2*i], t.lengths[2*i+1] = pair&15, pair>>4
	}
	kraft := 0
	for _, length := range &t.lengths {
		if length > maxLength {
			return fmt.Errorf("a Huffman code of %d bits is over the limit of %d", length, maxLength)
		}
		if length > 0 {
			kraft += tableSize >> length
		}
	}
	if kraft != tableSize {
		return fmt.Errorf("the Huffman code's Kraft sum is %d/%d, not 1", kraft, tableSize)
	}
	t.assignBits()
	for s, length := range &t.lengths {
		for i := t.bits[s]; length > 0 && i < tableSize; i += 1 << length {
			c.table[i] = uint16(s)<<8 | uint16(length)
		}
	}
	return nil
}

// decodeGroup fills symbols from streams that start at those bits of src, and
// moves each of the bits past its stream.
func decodeGroup(symbols, src []byte, bits *[groupStreams]uint32, table *decodeTable) {
	var window uint64
	var bit uint32
	next := func() byte {
		entry := table[window%tableSize]
		window >>= entry & 63
		bit += uint32(uint8(entry))
		return byte(entry >> 8)
	}
	for done := 0; done < streamSymbols; done += 5 {
		for s, at := 0, done; at < len(symbols); s, at = s+1, at+streamSymbols {
			bit = bits[s]
			window = binary.LittleEndian.Uint64(src[bit/8:bit/8+8]) >> (bit % 8)
			if count := min(streamSymbols-done, len(symbols)-at); count >= 5 {
				five := (*[5]byte)(symbols[at : at+5])
				five[0] = next()
				five[1] = next()
				five[2] = next()
				five[3] = next()
				five[4] = next()
			} else {
				for i := range count {
					symbols[at+i] = next()
				}
			}
			bits[s] = bit
		}
	}
}
