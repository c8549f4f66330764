package rans

import (
	"encoding/binary"
	"errors"
	"fmt"
)

// A slotTable holds, for each slot, its symbol's frequency (12 bits), its
// distance from that symbol's start (12 bits) and the symbol (the low 8 bits).
type slotTable [scale]uint32

// Decode fills plane from all of src, which it does not trust.
func (c *Coder) Decode(plane, src []byte) error {
	var m model
	src, err := m.read(src)
	if err != nil {
		return err
	}
	if len(src) < statesSize {
		return errTruncated
	}
	var states [lanes]uint32
	for i := range states {
		if states[i] = binary.LittleEndian.Uint32(src[4*i:]); states[i] < minState {
			return fmt.Errorf("rANS state %d starts below %d", i, minState)
		}
	}
	c.slots.fill(&m)

	words := src[statesSize:]
	c.reserveWords(plane)
	copy(c.words, words)
	if used := decodeSymbolsFast(plane, c.words, &states, &c.slots); used != len(words) {
		return fmt.Errorf("rANS words have %d bytes but the plane takes %d", len(words), used)
	}
	for _, x := range &states {
		if x != minState {
			return errors.New("a rANS state does not end where coding began")
		}
	}
	return nil
}

func (t *slotTable) fill(m *model) {
	slots := t[:]
	for s, frequency := range m {
		entry := uint32(frequency)<<20 | uint32(s)
		for i := range slots[:frequency] {
			slots[i] = entry
			entry += 1 << 8
		}
		slots = slots[frequency:]
	}
}

// decodeSymbols fills symbols and returns how many bytes of words that takes.
func decodeSymbols(symbols, words []byte, states *[lanes]uint32, table *slotTable) int {
	used := 0
	for i := range symbols {
		x := states[i%lanes]
		entry := table[x%scale]
		symbols[i] = byte(entry)
		x = (entry>>20)*(x/scale) + (entry>>8)%scale
		word := uint32(binary.LittleEndian.Uint16(words[used : used+2]))
		// All ones if the state needs the word. A branch here is unpredictable.
		low := uint32(int32(x>>16-1) >> 31)
		states[i%lanes] = x<<(low&16) | word&low
		used += int(low & 2)
	}
	return used
}
