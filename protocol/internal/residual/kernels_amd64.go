//go:build !purego

package residual

import (
	"golang.org/x/sys/cpu"

	"github.com/warp/warp/protocol/internal/rans"
)

// hasAVX512 is a variable so that tests can try the narrower loops too.
var hasAVX512 = cpu.X86.HasAVX512CD && cpu.X86.HasAVX512BW && cpu.X86.HasAVX512VL

//go:noescape
func markChangesAVX2(f *[5]uint32, count int, changed *uint64, content, base *byte)

//go:noescape
func markContextsAVX2(f *[5]uint32, count int, marks *uint64, base *byte, floor int)

//go:noescape
func rankPOPCNT(ranks *uint32, marks *uint64, words int, context uint64)

//go:noescape
func measureAVX2(f *[5]uint32, count int, sums *float32, content, base *byte)

//go:noescape
func splitAVX2(f *[5]uint32, count int, symbols *uint32, content, base *byte, floor int)

//go:noescape
func findContextsAVX2(f *[5]uint32, count int, symbols *uint32, base *byte, floor int)

//go:noescape
func joinAVX2(f *[5]uint32, count int, symbols *uint32, content, base *byte)

// encodeAVX2 works backwards from the last byte of words and the last round of symbols,
// and returns how far it moved in words.
//
//go:noescape
func encodeAVX2(words *byte, symbols *uint32, rounds, steps int, states *[lanes]uint32, table *symbolTable, shuffles *[256][16]byte) int

//go:noescape
func decodeAVX2(words *byte, symbols *uint32, rounds, steps int, states *[lanes]uint32, table *slotTable, shuffles *[256][32]byte) int

//go:noescape
func rankAVX512(ranks *uint32, marks *uint64, eights int, inversions *[4]uint64)

//go:noescape
func splitAVX512(f *[5]uint32, count int, symbols *uint32, content, base *byte, floor int)

//go:noescape
func encodeAVX512(words *byte, symbols *uint32, rounds, steps int, states *[lanes]uint32, table *symbolTable) int

//go:noescape
func decodeAVX512(words *byte, symbols *uint32, rounds, steps int, states *[lanes]uint32, table *slotTable) int

func (f *format) words() *[5]uint32 {
	return &[5]uint32{f.size, f.sign, f.spareBits, f.mantissaBits, f.exponentMask}
}

// first returns the start of values, once it is sure that they hold count.
func (f *format) first(values []byte, count int) *byte {
	_ = values[count*int(f.size)-1]
	return &values[0]
}

func markChangesFast(f *format, changed []uint64, content, base []byte) {
	if !cpu.X86.HasAVX2 {
		markChanges(f, changed, content, base)
		return
	}
	count := len(changed) * Multiple
	markChangesAVX2(f.words(), count, &changed[0], f.first(content, count), f.first(base, count))
}

func markContextsFast(f *format, marks []contextBits, base []byte, floor int32) {
	if !cpu.X86.HasAVX2 {
		markContexts(f, marks, base, floor)
		return
	}
	count := len(marks) * Multiple
	markContextsAVX2(f.words(), count, &marks[0][0], f.first(base, count), int(floor))
}

func rankFast(ranks []uint32, marks []contextBits, context int) {
	switch c := uint64(context); {
	case hasAVX512 && cpu.X86.HasAVX512VPOPCNTDQ && len(marks)%8 == 0:
		rankAVX512(&ranks[:len(marks)][0], &marks[0][0], len(marks)/8, &[4]uint64{c&1 - 1, c>>1&1 - 1, c>>2&1 - 1, c>>3&1 - 1})
	case cpu.X86.HasPOPCNT:
		rankPOPCNT(&ranks[:len(marks)][0], &marks[0][0], len(marks), c)
	default:
		rank(ranks, marks, context)
	}
}

func measureFast(f *format, s *sums, count int, content, base []byte) {
	if !cpu.X86.HasAVX2 {
		measure(f, s, count, content, base)
		return
	}
	measureAVX2(f.words(), count, &s.distance[0], f.first(content, count), f.first(base, count))
}

func splitFast(f *format, g *group, count int, content, base []byte, floor int32) {
	switch {
	case hasAVX512:
		splitAVX512(f.words(), count, &g.symbols[0], f.first(content, count), f.first(base, count), int(floor))
	case cpu.X86.HasAVX2:
		splitAVX2(f.words(), count, &g.symbols[0], f.first(content, count), f.first(base, count), int(floor))
	default:
		split(f, g, count, content, base, floor)
	}
}

func findContextsFast(f *format, g *group, count int, base []byte, floor int32) {
	if !cpu.X86.HasAVX2 {
		findContexts(f, g, count, base, floor)
		return
	}
	findContextsAVX2(f.words(), count, &g.symbols[0], f.first(base, count), int(floor))
}

func joinFast(f *format, g *group, count int, content, base []byte) {
	if !cpu.X86.HasAVX2 {
		join(f, g, count, content, base)
		return
	}
	joinAVX2(f.words(), count, &g.symbols[0], f.first(content, count), f.first(base, count))
}

func encodeFast(f *format, g *group, count int, dst []byte, states *[lanes]uint32, table *symbolTable) int {
	if hasAVX512 {
		return len(dst) + encodeAVX512(&dst[len(dst)-1], &g.symbols[count-lanes], count/lanes, f.extraSteps(), states, table)
	}
	if !cpu.X86.HasAVX2 {
		return encode(f, g, count, dst, states, table)
	}
	return len(dst) + encodeAVX2(&dst[len(dst)-1], &g.symbols[count-lanes], count/lanes, f.extraSteps(), states, table, &rans.EmitShuffles)
}

func decodeFast(f *format, g *group, count int, words []byte, states *[lanes]uint32, table *slotTable) int {
	if hasAVX512 {
		return decodeAVX512(&words[0], &g.symbols[0], count/lanes, f.extraSteps(), states, table)
	}
	if !cpu.X86.HasAVX2 {
		return decode(f, g, count, words, states, table)
	}
	return decodeAVX2(&words[0], &g.symbols[0], count/lanes, f.extraSteps(), states, table, &rans.TakeShuffles)
}
