//go:build !purego

package residual

import (
	"golang.org/x/sys/cpu"

	"github.com/warp/warp/protocol/internal/rans"
)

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
	if !cpu.X86.HasPOPCNT {
		rank(ranks, marks, context)
		return
	}
	rankPOPCNT(&ranks[:len(marks)][0], &marks[0][0], len(marks), uint64(context))
}

func measureFast(f *format, s *sums, count int, content, base []byte) {
	if !cpu.X86.HasAVX2 {
		measure(f, s, count, content, base)
		return
	}
	measureAVX2(f.words(), count, &s.distance[0], f.first(content, count), f.first(base, count))
}

func splitFast(f *format, g *group, count int, content, base []byte, floor int32) {
	if !cpu.X86.HasAVX2 {
		split(f, g, count, content, base, floor)
		return
	}
	splitAVX2(f.words(), count, &g.symbols[0], f.first(content, count), f.first(base, count), int(floor))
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
	if !cpu.X86.HasAVX2 {
		return encode(f, g, count, dst, states, table)
	}
	return len(dst) + encodeAVX2(&dst[len(dst)-1], &g.symbols[count-lanes], count/lanes, f.extraSteps(), states, table, &rans.EmitShuffles)
}

func decodeFast(f *format, g *group, count int, words []byte, states *[lanes]uint32, table *slotTable) int {
	if !cpu.X86.HasAVX2 {
		return decode(f, g, count, words, states, table)
	}
	return decodeAVX2(&words[0], &g.symbols[0], count/lanes, f.extraSteps(), states, table, &rans.TakeShuffles)
}
