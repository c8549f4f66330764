package coef

import "math/bits"

// The contexts. A level is a scale on a logarithmic axis.
const (
	levelCount   = 32
	extentLevels = 32

	extentContexts = 0                                           // by component and likely extent
	dcContexts     = extentContexts + MaxComponents*extentLevels // by level
	acContexts     = dcContexts + levelCount                     // by the mean's fraction and level
	openContexts   = acContexts + 3*levelCount                   // by positions left and level
	contextCount   = openContexts + 3*levelCount
)

const (
	// maxMagnitude bounds the terms of a scale, in 16ths.
	maxMagnitude = 1<<12 - 1
	// maxScale is the first scale of the last level, in 64ths.
	maxScale = 5458
	// fractionLevels is the number of levels at which a mean's fraction matters.
	fractionLevels = 15
)

// levels maps a scale to its level: three to an octave, with the logarithm taken as linear
// within each, as a floating-point number's bits have it.
var levels = func() (levels [maxScale + 1]uint8) {
	for scale := range levels {
		x := uint(scale + 4)
		octave := uint(bits.Len(x)) - 1
		levels[scale] = uint8(3*octave + 3*x>>octave - 9)
	}
	return levels
}()

// A blockState is what coding one block reads and writes.
type blockState struct {
	block               *Block
	component, extent   int
	factors             *[diagonalCount]factors
	own                 *summary
	above, left         *summary // noSummary at a region's edge
	aroundA, aroundB    *summary // the same, but one stands in for the other
	before              *summary // in the component before
	values              *values  // of this block
	first, second       *values  // of the first component, and of a later one before this
	fromAbove, fromLeft int32    // these four are what the AC coefficients leave for DC
	near, far           int32
}

// block codes a block from its highest frequencies down to DC. A coefficient along an edge
// thus comes last in its row or column, when the step across that edge predicts it best.
func (m *model) block(s *blockState) {
	s.aroundA, s.aroundB = s.above, s.left
	if s.above == &noSummary {
		s.aroundA = s.left
	} else if s.left == &noSummary {
		s.aroundB = s.above
	}
	m.extent(s)
	if !m.acFast(s) {
		m.ac(s)
	}
	s.own.extent, s.values.extent = int32(s.extent), int32(s.extent)
	m.dc(s)
}

// extent codes the number of the last diagonal that is not all zero.
func (m *model) extent(s *blockState) {
	around, smoothed, before := 16*(s.aroundA.extent+s.aroundB.extent), s.aroundA.smoothed+s.aroundB.smoothed, 16*s.before.extent
	w := &m.weights[s.component].extent
	likely := uint32(max(16*w[extentOne]+w[extentAround]*around+w[extentSmoothed]*smoothed+w[extentComponent]*before, 0)) >> 6
	context := extentContexts + uint32(s.component)*extentLevels + min(likely/2, 3+likely/8, extentLevels-1)
	if m.mode == decoding {
		s.extent = int(min(m.decoder.number(context), lastDiagonal))
	} else {
		s.extent = int(diagonalOf[bits.Len64(s.block.Nonzero()>>1)&63])
		if m.mode == encoding {
			m.symbols = append(m.symbols, newSymbol(context, uint32(s.extent)))
		} else {
			m.fitter.extent[s.component].add([]int32{16, around, smoothed, before}, 16*int32(s.extent), 256)
		}
	}
	s.own.smoothed = (32*int32(s.extent) + 3*smoothed) >> 3
}

// ac codes the diagonals from the extent down to 1. kernels_amd64.s is its twin.
func (m *model) ac(s *blockState) {
	if m.mode == decoding {
		*s.block = Block{}
	}
	own := s.own
	own.residuals, own.right, own.bottom, s.values.at = diagonals{}, lanes{}, [len(own.bottom)]int32{}, diagonals{}
	columns, rows := s.above.bottom, s.left.right // the steps across the top and left edges
	var last, beforeLast [10]int32                // the magnitudes on the two diagonals before
	open := true                                  // the first diagonal has had only zeros so far
	for d := s.extent; d > 0; d, open = d-1, false {
		f := &s.factors[d]
		var magnitudes [10]int32
		for row, lastRow := rowsOf(d); row <= lastRow; row++ {
			r, column := row&7, lastDiagonal-d+row
			fromAbove, fromLeft, first, second := columns[column], rows[r], s.first.at[d][r], s.second.at[d][r]
			mean := f.mean[meanAbove][r]*fromAbove + f.mean[meanLeft][r]*fromLeft + f.mean[meanFirst][r]*first + f.mean[meanSecond][r]*second
			mean = mean >> 10 * f.reciprocal[r] >> 14

			near, far := last[r]+last[r+1], beforeLast[r]+beforeLast[r+1]+beforeLast[r+2]
			around, before, size := s.aroundA.residuals[d][r]+s.aroundB.residuals[d][r], s.before.residuals[d][r], min(abs(mean), maxMagnitude)
			scale := 16*f.scale[scaleOne][r] + f.scale[scaleNear][r]*near + f.scale[scaleFar][r]*far +
				f.scale[scaleAround][r]*around + f.scale[scaleComponent][r]*before + f.scale[scaleMean][r]*size
			scale = min(max(scale>>4, 0), maxScale)

			// The residual's sign is flipped where the mean was rounded up, so that tables lean one way.
			rounded := (mean + 8) >> 4
			fraction := mean - rounded<<4
			flip, context := fraction>>31, uint32(levels[scale])
			switch {
			case open && rounded == 0:
				context += openContext(d, row)
			case context < fractionLevels:
				context += acContexts + levelCount*min(uint32(abs(fraction)+1)/3, 2)
			default:
				context += acContexts
			}

			value := &s.block[zigzag[d][r]&63]
			residual := m.code(context, value, rounded, flip)
			if m.mode == fitting {
				m.fitter.add(s, d, r, scale, residual, open, &[...]int32{fromAbove, fromLeft, first, second}, &[...]int32{16, near, far, around, before, size})
			}
			open = open && residual == 0

			magnitudes[r] = min(16*abs(residual), maxMagnitude)
			own.residuals[d][r] = (3*around + 2*magnitudes[r]) >> 3
			s.values.at[d][r] = int32(*value) * f.step[r]
			// Odd frequencies have opposite signs at opposite edges.
			toColumn, toRow := int32(*value)*f.toColumn[r], int32(*value)*f.toRow[r]
			columns[column], own.bottom[column] = fromAbove-toColumn, own.bottom[column]+toColumn*int32(1-r&1*2)
			rows[r], own.right[r] = fromLeft-toRow, own.right[r]+toRow*int32(1-(d-r)&1*2)
		}
		last, beforeLast = magnitudes, last
	}
	s.fromAbove, s.fromLeft = columns[lastDiagonal], rows[0]
	s.near, s.far = last[0]+last[1], beforeLast[0]+beforeLast[1]+beforeLast[2]
}

// openContext returns the first context for a position on a block's first diagonal, which must
// have a coefficient that is not zero, when none has come so far.
func openContext(d, row int) uint32 {
	_, last := rowsOf(d)
	return openContexts + levelCount*uint32(min(last-row, 2))
}

// dc codes the DC coefficient, which both edges predict. How far they disagree adds to its scale.
func (m *model) dc(s *blockState) {
	fromAbove, fromLeft := s.fromAbove, s.fromLeft
	if s.above == &noSummary {
		fromAbove = fromLeft
	} else if s.left == &noSummary {
		fromLeft = fromAbove
	}
	w, f, own := &m.weights[s.component], &s.factors[0], s.own
	average, difference, first, second := (fromAbove+fromLeft)>>1, fromAbove-fromLeft, s.first.at[0][0], s.second.at[0][0]
	fromEdges := w.mean[0][meanAbove]*average + w.mean[0][meanLeft]*difference
	mean := (fromEdges + w.mean[0][meanFirst]*first + w.mean[0][meanSecond]*second) >> 10 * f.reciprocal[0] >> 14

	around, before := s.aroundA.residuals[0][0]+s.aroundB.residuals[0][0], s.before.residuals[0][0]
	spread := min(abs(difference>>4*f.reciprocal[0]>>14), maxMagnitude)
	scale := 16*w.scale[0][scaleOne] + w.scale[0][scaleNear]*s.near + w.scale[0][scaleFar]*s.far +
		w.scale[0][scaleAround]*around + w.scale[0][scaleComponent]*before + w.scale[0][scaleMean]*spread
	scale = min(max(scale>>4, 0), maxScale)

	rounded := (mean + 8) >> 4
	residual := m.code(dcContexts+uint32(levels[scale]), &s.block[0], rounded, (mean-rounded<<4)>>31)
	if m.mode == fitting {
		m.fitter.add(s, 0, 0, scale, residual, false, &[...]int32{average, difference, first, second}, &[...]int32{16, s.near, s.far, around, before, spread})
	}
	value := int32(s.block[0]) * f.step[0]
	own.residuals[0][0] = (3*around + 2*min(16*abs(residual), maxMagnitude)) >> 3
	own.right[0] += value
	own.bottom[lastDiagonal] += value
	s.values.at[0][0] = value - fromEdges>>6
}

// code codes a coefficient as its difference from rounded, negated if flip is -1, and returns that.
// Both wrap at 16 bits.
func (m *model) code(context uint32, value *int16, rounded, flip int32) (residual int32) {
	if m.mode == decoding {
		residual = unfold(m.decoder.number(context))
		*value = int16(rounded + (residual ^ flip - flip))
		return residual
	}
	residual = int32(int16((int32(*value) - rounded) ^ flip - flip))
	if m.mode == encoding {
		m.symbols = append(m.symbols, newSymbol(context, fold(residual)))
	}
	return residual
}
