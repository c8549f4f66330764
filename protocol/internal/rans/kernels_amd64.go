//go:build !purego

package rans

import "golang.org/x/sys/cpu"

// encodeRoundsAVX2 works backwards from the last bytes of words and symbols, and
// returns how far it moved in words.
//
//go:noescape
func encodeRoundsAVX2(words, symbols *byte, rounds int, states *[lanes]uint32, table *symbolTable, shuffles *[256][16]byte) int

//go:noescape
func decodeRoundsAVX2(words, symbols *byte, rounds int, states *[lanes]uint32, table *slotTable, shuffles *[256][32]byte) int

// The shuffles move words between a stream and eight states.
var (
	EmitShuffles [256][16]byte // by the mask of states that emit none
	TakeShuffles [256][32]byte // by the mask of states that take one
)

func init() {
	const zero = 0x80
	for mask := range 256 {
		var emitted, taken []byte
		word := byte(0)
		for lane := range byte(8) {
			if mask>>lane&1 == 0 {
				emitted = append(emitted, 2*lane, 2*lane+1)
				taken = append(taken, zero, zero, zero, zero)
			} else {
				taken = append(taken, 2*word, 2*word+1, zero, zero)
				word++
			}
		}
		copy(EmitShuffles[mask][16-len(emitted):], emitted)
		copy(TakeShuffles[mask][:], taken)
	}
}

func encodeSymbolsFast(dst, symbols []byte, states *[lanes]uint32, table *symbolTable) int {
	if !cpu.X86.HasAVX2 || len(symbols) < lanes {
		return encodeSymbols(dst, symbols, states, table)
	}
	whole := len(symbols) &^ (lanes - 1)
	at := encodeSymbols(dst, symbols[whole:], states, table)
	return at + encodeRoundsAVX2(&dst[at-1], &symbols[whole-1], whole/lanes, states, table, &EmitShuffles)
}

func decodeSymbolsFast(symbols, words []byte, states *[lanes]uint32, table *slotTable) int {
	if !cpu.X86.HasAVX2 || len(symbols) < lanes {
		return decodeSymbols(symbols, words, states, table)
	}
	whole := len(symbols) &^ (lanes - 1)
	used := decodeRoundsAVX2(&words[0], &symbols[0], whole/lanes, states, table, &TakeShuffles)
	return used + decodeSymbols(symbols[whole:], words[used:], states, table)
}
