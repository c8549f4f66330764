package coef

// maxResidual bounds the magnitudes that the model remembers, in 16ths.
const maxResidual = 1<<12 - 1

var nothingUnexplained [64]int32

func extentOf(b *Block) int {
	k := 63
	for k > 3 && b[k]|b[k-1]|b[k-2]|b[k-3] == 0 {
		k -= 4
	}
	for k > 0 && b[k] == 0 {
		k--
	}
	return zigzag[k].row + zigzag[k].column
}

// extent codes the last diagonal of b that is not all zero.
func (m *model) extent(b *Block, c *component, above, left, before *summary) int {
	terms := [extentTerms]int32{16, 16 * (above.extent + left.extent), above.smoothed + left.smoothed, 16 * before.extent}
	w := &m.weights[c.index].extent
	likely := max(w[0]*terms[0]+w[1]*terms[1]+w[2]*terms[2]+w[3]*terms[3], 0) >> 6
	context := uint32(extentContexts + int32(c.index)*extentLevels + min(likely/2, 3+likely/8, extentLevels-1))
	if m.mode == decoding {
		*b = Block{}
		return int(min(m.decoder.number(context), diagonalCount-1))
	}
	extent := extentOf(b)
	if m.mode == encoding {
		m.symbols = append(m.symbols, newSymbol(context, uint32(extent)))
	} else {
		m.fitter.extent[c.index].add(terms[:], 16*int32(extent), 256)
	}
	return extent
}

// block codes b from its highest frequencies down to DC, so that each coefficient along an
// edge comes last in its row or column, when the step across that edge predicts it best.
func (m *model) block(b *Block, c *component, above, left *summary) {
	before, first, second := &noSummary, &nothingUnexplained, &nothingUnexplained
	if c.index > 0 {
		before, first = m.components[c.index-1].latest, &m.components[0].unexplained
	}
	if c.index > 1 {
		second = &m.components[c.index-1].unexplained
	}
	var columns, rows [8]int64
	for i := range 8 {
		columns[i], rows[i] = int64(above.bottom[i]), int64(left.right[i])
	}
	noAbove, noLeft := above == &noSummary, left == &noSummary
	if noAbove {
		above = left
	} else if noLeft {
		left = above
	}
	extent, own := m.extent(b, c, above, left, before), c.latest
	own.extent, own.smoothed = int32(extent), (16*int32(extent)+3*(above.smoothed+left.smoothed)/2)/4
	own.residuals, c.unexplained = [64]uint16{}, [64]int32{}

	var grid [128 + 21]uint16
	var last, beforeLast int32
	open := extent > 0
	for d := extent; d >= 0; d-- {
		recent, depth, end := (last+beforeLast)>>2, int32(extent-d)*16, diagonalStarts[d+1]
		last, beforeLast = 0, last
		for k := diagonalStarts[d]; k < end; k++ {
			p := &c.positions[k&63]
			fromAbove, fromLeft := int32(columns[p.column&7]), int32(rows[p.row&7])
			if k == 0 {
				if noAbove {
					fromAbove = fromLeft
				} else if noLeft {
					fromLeft = fromAbove
				}
				fromAbove, fromLeft = (fromAbove+fromLeft)>>1, fromAbove-fromLeft
				recent = min(abs(int32(int64(fromLeft)*int64(p.reciprocal)>>18)), maxResidual)
			}
			fromEdges := (p.mean[meanAbove]*fromAbove + p.mean[meanLeft]*fromLeft) >> 6
			mean := int32(int64(fromEdges+(p.mean[meanFirst]*first[k&63]+p.mean[meanSecond]*second[k&63])>>6) * int64(p.reciprocal) >> 18)

			cell := uint(p.cell & 127)
			near := int32(grid[cell+1]) + int32(grid[cell+10])
			far := int32(grid[cell+2]) + int32(grid[cell+11]) + int32(grid[cell+20])
			around := int32(above.residuals[k&63]) + int32(left.residuals[k&63])
			size := min(abs(mean), maxResidual)
			scale := p.scale[scaleOne]*16 + p.scale[scaleNear]*near + p.scale[scaleFar]*far + p.scale[scaleRecent]*recent +
				p.scale[scaleDepth]*depth>>2 + p.scale[scaleAround]*around + p.scale[scaleComponent]*int32(before.residuals[k&63]) + p.scale[scaleMean]*size
			scale = min(max(scale>>4, 0), int32(len(levels)-1))

			rounded := (mean + 8) >> 4
			fraction := mean - rounded<<4
			flip := fraction >> 31
			context := uint32(levels[scale])
			switch {
			case k == 0:
				context += dcContexts
			case open && rounded == 0:
				context += openContexts + uint32(min(end-k-1, 2))*levelCount
			default:
				context += acContexts + uint32(fractionClass[fraction&15][context&31])
			}

			var residual, value int32
			if m.mode == decoding {
				residual = unfold(m.decoder.number(context))
				value = int32(int16(rounded + (residual ^ flip - flip)))
				b[k&63] = int16(value)
			} else {
				value = int32(b[k&63])
				residual = int32(int16((value - rounded) ^ flip - flip))
				if m.mode == encoding {
					m.symbols = append(m.symbols, newSymbol(context, fold(residual)))
				} else if !noAbove && !noLeft {
					m.fitter.add(c.index, p, scale, value, residual, [...]int32{fromAbove, fromLeft, first[k], second[k]},
						[...]int32{16, near, far, recent, depth >> 2, around, int32(before.residuals[k]), size}, open)
				}
			}
			open = open && value == 0

			magnitude := min(abs(residual)*16, maxResidual)
			grid[cell], last = uint16(magnitude), last+magnitude
			own.residuals[k&63] = uint16((3*around + 2*magnitude) >> 3)
			c.unexplained[k&63] = value*p.step - fromEdges
			columns[p.column&7] += int64(value) * p.toColumn
			rows[p.row&7] += int64(value) * p.toRow
		}
		open = false
	}
	for i := range 8 {
		own.bottom[i], own.right[i] = int32((columns[i]+1<<31)>>32), int32((rows[i]+1<<31)>>32)
	}
}

var fractionClass = func() (t [16][32]uint8) {
	for f := range 16 {
		for level := range 32 {
			a := min(f, 16-f)
			switch {
			case level > 14:
			case a >= 5:
				t[f][level] = 2 * levelCount
			case a >= 2:
				t[f][level] = levelCount
			}
		}
	}
	return t
}()
