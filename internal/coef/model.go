package coef

// A mode is what the model does with each number, once it has its context.
type mode int

const (
	encoding mode = iota
	decoding
	fitting
)

// A model predicts each coefficient from those that the decoder already has. Encoder and
// decoder run the same code, so they cannot disagree.
type model struct {
	mode     mode
	symbols  []symbol  // when encoding
	rows     []row     // likewise
	decoders []decoder // when decoding: of the section's streams
	decoder  *decoder  // and of this row's
	fitter   *fitter   // when fitting
	plain    bool      // use no assembly

	weights    [MaxComponents]weights
	components [MaxComponents]component
}

// A row is the symbols of a region's row y of MCUs.
type row struct{ y, start, end int }

// A component is the model's state for one component of a region.
type component struct {
	factors        [diagonalCount]factors
	values, halved values                     // of the latest block, and of the latest MCU if that has several
	rows           [MaxSampling + 1][]summary // the row of blocks above this row of MCUs, then its own
	halver         halver

	shape    Component // what factors was made for
	prepared bool
}

// values is a block, dequantized, in 64ths. Its DC is less what its neighbours predicted.
type values struct {
	at     diagonals
	extent int32
}

// factors is all that is constant about one diagonal of a component's blocks.
type factors struct {
	mean            [meanTerms]lanes
	scale           [scaleTerms]lanes
	toColumn, toRow lanes // what a coefficient of 1 adds to the block's edges
	step            lanes // of quantization, in 64ths
	reciprocal      lanes // 2¹⁶ ÷ step
}

// A summary is what a block leaves for the blocks below it and to its right.
type summary struct {
	residuals diagonals // smoothed magnitudes, in 16ths
	// right and bottom are the block's samples along those edges, transformed, in 64ths.
	// Column u is at bottom[lastDiagonal-u], so that each diagonal's columns lie together.
	right    lanes
	bottom   [lastDiagonal + 8]int32
	extent   int32
	smoothed int32 // extent, in 16ths
}

const lastDiagonal = diagonalCount - 1

var (
	// edgeWeights is each frequency's share of the samples along a block's edge, beside DC's, in
	// 64ths: 64√2 × cos(kπ ÷ 16).
	edgeWeights = [8]int32{64, 89, 84, 75, 64, 50, 35, 18}

	noSummary summary
	noValues  values
)

// start begins a pass over some images with the present weights.
func (m *model) start(mode mode) {
	m.mode, m.symbols, m.rows = mode, m.symbols[:0], m.rows[:0]
	for i := range m.components {
		m.components[i].prepared = false
	}
}

func (c *component) prepare(shape *Component, w *weights) {
	if c.prepared && c.shape == *shape {
		return
	}
	c.shape, c.prepared = *shape, true
	for d := range c.factors {
		f := &c.factors[d]
		for row, last := rowsOf(d); row <= last; row++ {
			step, class := int32(max(shape.Quant[zigzag[d][row]], 1)), classes[d][row]
			for term, weight := range w.mean[class] {
				f.mean[term][row] = weight
			}
			for term, weight := range w.scale[class] {
				f.scale[term][row] = weight
			}
			f.toColumn[row], f.toRow[row] = step*edgeWeights[row], step*edgeWeights[d-row]
			f.step[row], f.reciprocal[row] = 64*step, 1<<16/step
		}
	}
}

// region codes the blocks of r, in the order in which the image holds them.
func (m *model) region(r region) {
	shapes, size := r.image.Components, r.image.MCUBlocks()
	for i := range shapes {
		c := &m.components[i]
		c.prepare(&shapes[i], &m.weights[i])
		for y := range shapes[i].V + 1 {
			if width := r.Width * shapes[i].H; len(c.rows[y]) < width {
				c.rows[y] = make([]summary, max(width, RegionSide))
			}
		}
	}
	for y := range r.Height {
		blocks := r.image.Blocks[min(((r.Y+y)*r.image.Across+r.X)*size, len(r.image.Blocks)):]
		start := len(m.symbols)
		if m.mode == decoding {
			m.decoder = &m.decoders[y%len(m.decoders)]
		}
		for x := 0; x < r.Width && len(blocks) > 0; x, blocks = x+1, blocks[size:] {
			m.mcu(blocks, len(shapes), x, y)
		}
		if m.mode == encoding {
			m.rows = append(m.rows, row{y, start, len(m.symbols)})
		}
		for i := range shapes {
			rows, last := &m.components[i].rows, shapes[i].V
			rows[0], rows[last] = rows[last], rows[0]
		}
	}
}

// mcu codes the MCU that blocks starts with, which is at x, y in its region.
func (m *model) mcu(blocks []Block, components, x, y int) {
	s := blockState{before: &noSummary, first: &noValues, second: &noValues}
	for i := range components {
		c := &m.components[i]
		h, v := c.shape.H, c.shape.V
		s.component, s.factors, s.values = i, &c.factors, &c.values
		for dy := range v {
			for dx := range h {
				s.block, s.own = &blocks[dy*h+dx], &c.rows[dy+1][x*h+dx]
				s.above, s.left = &noSummary, &noSummary
				if y+dy > 0 {
					s.above = &c.rows[dy][x*h+dx]
				}
				if x+dx > 0 {
					s.left = &c.rows[dy+1][x*h+dx-1]
				}
				m.block(&s)
			}
		}
		values := &c.values
		if h*v > 1 && i+1 < components {
			values = &c.halved
			c.halver.halve(&values.at, blocks[:h*v], &c.shape, x, y)
		}
		if s.before, blocks = s.own, blocks[h*v:]; i == 0 {
			s.first = values
		} else {
			s.second = values
		}
	}
}
