//go:build !purego

package coef

import (
	"math"
	"slices"

	"golang.org/x/sys/cpu"
)

//go:noescape
func nonzeroAVX2(b *Block) uint64

// encodeAVX2 returns the number of symbols. It writes up to 7 more.
//
//go:noescape
func encodeAVX2(s *blockState, symbols *symbol) int

// decodeAVX2 reads up to maxBlockSize bytes, with no check.
//
//go:noescape
func decodeAVX2(s *blockState, d *decoder)

// addBMI2 writes up to two words more than there are symbols.
//
//go:noescape
func addBMI2(c *encoder, symbols []symbol, entries *encodeEntry)

// maxBlockSize bounds what decodeAVX2 reads: in a malformed stream, two words for each coefficient.
const maxBlockSize = 2 * len(Block{}) * wordSize

var hasAVX2 = cpu.X86.HasAVX2 && cpu.X86.HasBMI1 && cpu.X86.HasBMI2

// Nonzero returns a bit for each coefficient that is not zero.
func (b *Block) Nonzero() uint64 {
	if !hasAVX2 {
		return b.nonzeroPlain()
	}
	return nonzeroAVX2(b)
}

// acFast does what ac does, or returns false.
func (m *model) acFast(s *blockState) bool {
	switch {
	case !hasAVX2 || m.plain:
		return false
	case m.mode == encoding:
		start := len(m.symbols)
		m.symbols = slices.Grow(m.symbols, len(Block{})+7)
		m.symbols = m.symbols[:start+encodeAVX2(s, &m.symbols[:start+1][start])]
	case m.mode == decoding && m.decoder.at+maxBlockSize <= len(m.decoder.data):
		decodeAVX2(s, m.decoder)
	default:
		return false
	}
	return true
}

// addFast does what add does.
func (c *encoder) addFast(symbols []symbol, t *tables) {
	if !hasAVX2 {
		c.add(symbols, t)
		return
	}
	c.words = slices.Grow(c.words, len(symbols)+2)
	addBMI2(c, symbols, &t.encode[0])
}

// A shuffle moves one diagonal between eight coefficients of a Block and its lanes.
type shuffle struct { //nolint:unused // the assembly reads it
	toLanes, fromLanes [16]byte
	toFront            lanes // moves the diagonal's lanes to the first
	open               lanes // openContext of each lane
	columnSigns        lanes
	offset             int // of the eight coefficients, in bytes
	first, end, count  int // rows
}

var shuffles = func() (shuffles [diagonalCount]shuffle) { //nolint:unused // the assembly reads it
	const zero = 0x80
	for d := range shuffles {
		s := &shuffles[d]
		first, last := rowsOf(d)
		start := min(int(min(zigzag[d][first], zigzag[d][last])), len(Block{})-8)
		s.offset, s.first, s.end, s.count = 2*start, first, last+1, last+1-first
		for i := range s.toLanes {
			s.toLanes[i], s.fromLanes[i] = zero, zero
		}
		for row := first; row <= last; row++ {
			for half := range 2 {
				lane, at := 2*row+half, 2*(int(zigzag[d][row])-start)+half
				s.toLanes[lane], s.fromLanes[at] = byte(at), byte(lane)
			}
			s.toFront[row-first], s.open[row], s.columnSigns[row] = int32(row), int32(openContext(d, row)), int32(1-(d-row)%2*2)
		}
	}
	return shuffles
}()

type vectorConstants struct { //nolint:unused // the assembly reads it
	rotate, rows, rowSigns                            lanes
	one, four, eight, low16, floatFour                lanes
	maxMagnitude, maxScale, fractionLevels, acContext lanes
	onlyLane                                          [8]lanes
}

var vectors = func() vectorConstants { //nolint:unused // the assembly reads it
	all := func(n int32) lanes { return lanes{n, n, n, n, n, n, n, n} }
	return vectorConstants{
		lanes{1, 2, 3, 4, 5, 6, 7, 0}, lanes{0, 1, 2, 3, 4, 5, 6, 7}, lanes{1, -1, 1, -1, 1, -1, 1, -1},
		all(1), all(4), all(8), all(0xffff), all(int32(math.Float32bits(4))),
		all(maxMagnitude), all(maxScale), all(fractionLevels), all(acContexts),
		[8]lanes{{0: -1}, {1: -1}, {2: -1}, {3: -1}, {4: -1}, {5: -1}, {6: -1}, {7: -1}},
	}
}()
