// Package rans codes a byte plane with 32 interleaved rANS states.
// docs/frames.md specifies the layout.
package rans

import (
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
)

const (
	scaleBits = 12
	scale     = 1 << scaleBits
	lanes     = 32
	minState  = 1 << 16

	bitmapSize = 32
	statesSize = 4 * lanes
)

// A Coder holds the tables for one plane at a time. The zero value is ready.
type Coder struct {
	symbols symbolTable
	slots   slotTable
	words   []byte
}

// reserveWords makes room for a word for each symbol, which no data can exceed,
// and for a vector beyond them. The inner loops then need not watch for the end.
func (c *Coder) reserveWords(plane []byte) {
	room := 2*len(plane) + 16
	c.words = slices.Grow(c.words[:0], room)[:room]
}

// A model gives each symbol's frequency, or 0 if it is absent.
type model [256]uint16

// Frequencies scales a histogram to a sum of 4,096, leaving no present symbol at 0.
func Frequencies(counts *[256]uint32, total int) [256]uint16 {
	var m model
	m.fit(counts, total)
	return m
}

func (m *model) fit(counts *[256]uint32, total int) {
	// Symbols too rare for a frequency of 1 get it anyway, and the others share the rest.
	shared, spare := uint32(total), uint32(scale)
	rare := uint32(total-1) / scale
	for _, count := range counts {
		if count > 0 && count <= rare {
			shared -= count
			spare--
		}
	}
	sum, commonest := 0, 0
	for s, count := range counts {
		m[s] = 0
		if count > 0 {
			m[s] = uint16(max(1, (uint64(count)*uint64(spare)+uint64(shared/2))/uint64(shared)))
			sum += int(m[s])
			if count > counts[commonest] {
				commonest = s
			}
		}
	}
	// The commonest symbol takes up the rounding error, as far as that costs little.
	correction := max(scale-sum, -int(m[commonest])/8)
	m[commonest] = uint16(int(m[commonest]) + correction)
	for s, excess := 0, sum+correction-scale; excess > 0; s = (s + 1) % len(m) {
		if m[s] > 1 {
			m[s]--
			excess--
		}
	}
}

// appendTo appends the bitmap and the frequencies.
func (m *model) appendTo(dst []byte) []byte {
	dst = append(dst, make([]byte, bitmapSize)...)
	for s, frequency := range m {
		if frequency > 0 {
			dst[s/8] |= 1 << (s % 8)
			dst = binary.LittleEndian.AppendUint16(dst, frequency)
		}
	}
	return append(dst, make([]byte, len(dst)%4)...)
}

var errTruncated = errors.New("truncated rANS header")

// read undoes appendTo, and returns the rest of src.
func (m *model) read(src []byte) ([]byte, error) {
	if len(src) < bitmapSize {
		return nil, errTruncated
	}
	end, sum := bitmapSize, 0
	for s := range m {
		if src[s/8]>>(s%8)&1 == 0 {
			continue
		}
		if end+2 > len(src) {
			return nil, errTruncated
		}
		m[s] = binary.LittleEndian.Uint16(src[end:])
		if m[s] < 1 || m[s] >= scale {
			return nil, fmt.Errorf("rANS frequency %d is not from 1 to %d", m[s], scale-1)
		}
		end, sum = end+2, sum+int(m[s])
	}
	switch {
	case sum != scale:
		return nil, fmt.Errorf("rANS frequencies sum to %d, not %d", sum, scale)
	case end+end%4 > len(src):
		return nil, errTruncated
	case end%4 != 0 && binary.LittleEndian.Uint16(src[end:]) != 0:
		return nil, errors.New("the bytes after the rANS frequencies are not zero")
	}
	return src[end+end%4:], nil
}
