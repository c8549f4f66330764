package residual

import (
	"encoding/binary"
	"math"
	"math/bits"
)

// This file holds the loops that touch every value. Each has a twin in assembly.

// markChanges sets a bit for each value that differs.
func markChanges(f *format, changed []uint64, content, base []byte) {
	clear(changed)
	for i := range len(changed) * Multiple {
		changed[i/Multiple] |= uint64(min(f.load(content, i)^f.load(base, i), 1)) << (i % Multiple)
	}
}

func markContexts(f *format, marks []contextBits, base []byte, floor int32) {
	clear(marks)
	for i := range len(marks) * Multiple {
		context, words := uint64(f.context(f.load(base, i), floor)), &marks[i/Multiple]
		for bit := range words {
			words[bit] |= context >> bit & 1 << (i % Multiple)
		}
	}
}

// rank counts the values that have the context, up to the end of each 64.
func rank(ranks []uint32, marks []contextBits, context int) {
	count := 0
	for w := range marks {
		count += bits.OnesCount64(marks[w].members(context))
		ranks[w] = uint32(count)
	}
}

// measure adds values to the sums.
func measure(f *format, s *sums, count int, content, base []byte) {
	for i := range count {
		b := f.load(base, i)
		distance := f.subtract(f.load(content, i), b).distance
		power := math.Float32frombits(uint32(min(max(f.exponent(b), 1), maxExponent)) << 23)
		s.distance[i%8] += float32(distance) * power
		s.magnitude[i%8] += power
		s.changes[i%8] += float32(min(distance, 1))
	}
}

// split makes each difference a symbol and extra bits. A token keeps the distance's
// length and its two highest bits.
func split(f *format, g *group, count int, content, base []byte, floor int32) {
	for i := range count {
		b := f.load(base, i)
		d := f.subtract(f.load(content, i), b)
		n := uint32(bits.Len32(d.distance >> 2))
		g.symbols[i] = f.context(b, floor)<<8 | (d.distance>>n+2*n)<<2 | d.down<<1 | d.flip
		g.extras[i] = d.distance & (1<<n - 1)
	}
}

func extraBits(symbol uint32) uint32 { return max(symbol&0xff>>3, 1) - 1 }

// findContexts sets the symbols, still without their tokens.
func findContexts(f *format, g *group, count int, base []byte, floor int32) {
	for i := range count {
		g.symbols[i] = f.context(f.load(base, i), floor) << 8
	}
}

// join undoes split, from symbols without their contexts.
func join(f *format, g *group, count int, content, base []byte) {
	for i, token := range g.symbols[:count] {
		n := extraBits(token)
		d := difference{(token>>2-2*n)<<n | g.extras[i], token >> 1 & 1, token & 1}
		f.store(content, i, f.add(f.load(base, i), d))
	}
}

// extraSteps returns how many steps of up to 16 bits the extra bits take.
func (f *format) extraSteps() int { return (int(f.size) + 1) / 2 }

// stepBits returns how many of a symbol's extra bits go into a step.
func stepBits(symbol uint32, step int) uint32 {
	return uint32(min(max(int(extraBits(symbol))-16*step, 0), 16))
}

// encode writes words backwards from the end of dst, and returns where they start.
func encode(f *format, g *group, count int, dst []byte, states *[lanes]uint32, table *symbolTable) int {
	at := len(dst)
	emit := func(x uint32) uint32 {
		at -= 2
		binary.LittleEndian.PutUint16(dst[at:], uint16(x))
		return x >> 16
	}
	for round := count - lanes; round >= 0; round -= lanes {
		for step := f.extraSteps() - 1; step >= 0; step-- {
			for lane := lanes - 1; lane >= 0; lane-- {
				x, n := states[lane], stepBits(g.symbols[round+lane], step)
				if x>>(32-n) != 0 {
					x = emit(x)
				}
				states[lane] = x<<n | g.extras[round+lane]>>(16*step)&0xffff
			}
		}
		for lane := lanes - 1; lane >= 0; lane-- {
			x, entry := states[lane], table[g.symbols[round+lane]]
			start, frequency := entry>>16, entry&0xffff
			if x>>(32-scaleBits) >= frequency {
				x = emit(x)
			}
			states[lane] = x/frequency<<scaleBits + x%frequency + start
		}
	}
	return at
}

// decode replaces each symbol's context by its token, sets the extra bits, and returns
// how many bytes of words it read.
func decode(f *format, g *group, count int, words []byte, states *[lanes]uint32, table *slotTable) (at int) {
	refill := func(x uint32) uint32 {
		if x >= minState {
			return x
		}
		at += 2
		return x<<16 | uint32(binary.LittleEndian.Uint16(words[at-2:]))
	}
	clear(g.extras[:count])
	for round := 0; round < count; round += lanes {
		for lane, x := range states {
			entry := table[g.symbols[round+lane]<<(scaleBits-8)|x%scale]
			g.symbols[round+lane] = entry & 0xff
			states[lane] = refill((entry>>20+1)*(x>>scaleBits) + entry>>8%scale)
		}
		for step := range f.extraSteps() {
			for lane, x := range states {
				n := stepBits(g.symbols[round+lane], step)
				g.extras[round+lane] |= x & (1<<n - 1) << (16 * step)
				states[lane] = refill(x >> n)
			}
		}
	}
	return at
}
