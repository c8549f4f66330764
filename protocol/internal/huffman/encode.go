package huffman

import "encoding/binary"

// Encode writes plane to dst and returns the size, or 0 if it might not fit.
// counts is the plane's histogram, and has two or more symbols.
func (c *Coder) Encode(dst, plane []byte, counts *[256]uint32) int {
	t := &c.codes
	t.chooseLengths(counts)
	bits := 0
	for s, count := range counts {
		bits += int(count) * int(t.lengths[s])
	}
	streams := streamCount(len(plane))
	end := lengthsSize + 2*streams
	// Each stream may end in a byte that it does not fill, and is written 8 bytes at a time.
	if end+bits/8+streams+8 > len(dst) {
		return 0
	}

	t.assignBits()
	for i := range lengthsSize {
		dst[i] = t.lengths[2*i] | t.lengths[2*i+1]<<4
	}
	for i := range streams {
		size := encodeStreamFast(dst[end:], plane[i*streamSymbols:min((i+1)*streamSymbols, len(plane))], t)
		binary.LittleEndian.PutUint16(dst[lengthsSize+2*i:], uint16(size))
		end += size
	}
	return end
}

// encodeStream returns the stream's size. It may overwrite the 8 bytes after it.
func encodeStream(dst, symbols []byte, t *codeTable) int {
	var pending, count, end uint64
	put := func(s byte) {
		pending |= t.bits[s] << (count & 63)
		count += uint64(t.lengths[s])
	}
	for ; len(symbols) >= 5; symbols = symbols[5:] {
		put(symbols[0])
		put(symbols[1])
		put(symbols[2])
		put(symbols[3])
		put(symbols[4])
		binary.LittleEndian.PutUint64(dst[end:end+8], pending)
		end += count / 8
		pending >>= count & 56
		count %= 8
	}
	for _, s := range symbols {
		put(s)
	}
	binary.LittleEndian.PutUint64(dst[end:], pending)
	return int(end + (count+7)/8)
}
