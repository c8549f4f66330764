package residual

import (
	"fmt"
	"math/bits"

	"github.com/warp/warp/protocol/internal/rans"
)

const (
	scaleBits = 12
	scale     = 1 << scaleBits
	symbols   = contexts * 256
)

type (
	// A symbolTable holds start << 16 | frequency for each symbol.
	symbolTable [symbols]uint32
	// A slotTable holds (frequency − 1) << 20 | (slot − start) << 8 | token for each
	// slot of each context.
	slotTable [contexts * scale]uint32
)

// tables hold the frequency of each token in each context.
type tables struct {
	counts      [2][symbols]uint32 // two, so that a run of one symbol does not wait on itself
	frequencies [contexts][256]uint16
	symbols     symbolTable
	slots       slotTable
}

func (t *tables) reset() { clear(t.counts[:]) }

func (t *tables) tally(list []uint32) {
	even, odd := &t.counts[0], &t.counts[1]
	for ; len(list) >= 4; list = list[4:] {
		even[list[0]%symbols]++
		odd[list[1]%symbols]++
		even[list[2]%symbols]++
		odd[list[3]%symbols]++
	}
}

func (t *tables) fit() {
	for context := range t.frequencies {
		var counts [256]uint32
		total := 0
		for token := range counts {
			counts[token] = t.counts[0][context<<8|token] + t.counts[1][context<<8|token]
			total += int(counts[token])
		}
		if total == 0 {
			counts[0], total = 1, 1
		}
		t.frequencies[context] = rans.Frequencies(&counts, total)
	}
}

// tokens returns how many the format has.
func (f *format) tokens() int { return 4 * (2*int(32-f.spareBits) - 1) }

// code codes each context's frequencies until they reach the scale. The token four before
// differs only by one step of distance, so its frequency selects the model.
func (t *tables) code(s *stream, f *format) error {
	var models [scaleBits + 2]numberModel
	for context := range t.frequencies {
		frequencies, token := &t.frequencies[context], 0
		for left := uint32(scale); left > 0; token++ {
			var like uint16
			if token >= 4 {
				like = frequencies[token-4]
			}
			frequency := s.number(&models[bits.Len16(like)], uint32(frequencies[token]))
			if frequency > left || token == f.tokens() {
				return fmt.Errorf("the frequencies of context %d do not sum to %d", context, scale)
			}
			frequencies[token], left = uint16(frequency), left-frequency
		}
		clear(frequencies[token:])
	}
	return nil
}

func (t *tables) bySymbol() *symbolTable {
	for context := range t.frequencies {
		start := uint32(0)
		for token, frequency := range &t.frequencies[context] {
			t.symbols[context<<8|token] = start<<16 | uint32(frequency)
			start += uint32(frequency)
		}
	}
	return &t.symbols
}

func (t *tables) bySlot() *slotTable {
	slots := t.slots[:]
	for context := range t.frequencies {
		for token, frequency := range &t.frequencies[context] {
			entry := (uint32(frequency)-1)<<20 | uint32(token)
			for i := range slots[:frequency] {
				slots[i] = entry + uint32(i)<<8
			}
			slots = slots[frequency:]
		}
	}
	return &t.slots
}
