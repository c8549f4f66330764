package rans

import "encoding/binary"

// A symbolTable holds each symbol's start, in the high half, and frequency.
type symbolTable [256]uint32

// Encode writes plane to dst and returns the size, or 0 if it does not fit.
// counts is the plane's histogram, and has two or more symbols.
func (c *Coder) Encode(dst, plane []byte, counts *[256]uint32) int {
	var m model
	m.fit(counts, len(plane))
	start := uint32(0)
	for s, frequency := range &m {
		c.symbols[s] = start<<16 | uint32(frequency)
		start += uint32(frequency)
	}

	c.reserveWords(plane)
	var states [lanes]uint32
	for i := range states {
		states[i] = minState
	}
	words := c.words[encodeSymbolsFast(c.words, plane, &states, &c.symbols):]

	header := m.appendTo(make([]byte, 0, bitmapSize+2*len(m)+statesSize))
	for _, x := range &states {
		header = binary.LittleEndian.AppendUint32(header, x)
	}
	if len(header)+len(words) > len(dst) {
		return 0
	}
	return copy(dst, header) + copy(dst[len(header):], words)
}

// encodeSymbols codes backwards, writes words at the end of dst, and returns where they start.
func encodeSymbols(dst, symbols []byte, states *[lanes]uint32, table *symbolTable) int {
	at := len(dst)
	for i := len(symbols) - 1; i >= 0; i-- {
		entry, x := table[symbols[i]], states[uint(i)%lanes]
		frequency := entry & 0xffff
		binary.LittleEndian.PutUint16(dst[at-2:at], uint16(x))
		// All ones if the state would overflow. A branch here is unpredictable.
		full := int32(frequency-1-x>>(32-scaleBits)) >> 31
		at += 2 * int(full)
		x >>= full & 16
		states[uint(i)%lanes] = x + x/frequency*(scale-frequency) + entry>>16
	}
	return at
}
