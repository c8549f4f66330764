package coef

import "math/bits"

const diagonalCount = 15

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
	mode    mode
	symbols []symbol // when encoding
	decoder decoder  // when decoding
	fitter  *fitter  // when fitting

	weights    [MaxComponents]weights
	components [MaxComponents]component
}

// A summary is what a block leaves for the blocks below it and to its right.
type summary struct {
	residuals     [64]uint16 // smoothed magnitudes, in 16ths
	bottom, right [8]int32   // its samples along those edges, transformed, in 64ths
	extent        int32
	smoothed      int32 // extent, in 16ths
}

// A position is all that is constant about one coefficient of a component's blocks.
type position struct {
	mean              [meanTerms]int32
	scale             [scaleTerms]int32
	toColumn, toRow   int64 // what one step adds to the near edge, and above that to the far edge
	step, reciprocal  int32
	row, column, cell uint8
	class             uint8
}

// A component is the model's state for one component of a region.
type component struct {
	index     int
	positions [64]position
	rows      [MaxSampling + 1][]summary // the latest rows of blocks
	latest    *summary
	// unexplained is the latest block's coefficients, less what its edges predicted, in 64ths.
	unexplained [64]int32
}

var (
	// edgeWeights is each frequency's share of the samples at a block's edge, in 64ths.
	edgeWeights = [8]int64{64, 89, 80, 64, 52, 40, 28, 14}
	// diagonalStarts is the zigzag index at which each diagonal starts.
	diagonalStarts = [diagonalCount + 1]int{0, 1, 3, 6, 10, 15, 21, 28, 36, 43, 49, 54, 58, 61, 63, 64}

	noSummary summary
)

// zigzag returns the row and column of each position.
var zigzag = func() (places [64]struct{ row, column int }) {
	for d := range diagonalCount {
		for i := range diagonalStarts[d+1] - diagonalStarts[d] {
			row := max(0, d-7) + i
			if d%2 == 0 {
				row = d - row
			}
			places[diagonalStarts[d]+i].row, places[diagonalStarts[d]+i].column = row, d-row
		}
	}
	return places
}()

// levels maps a scale in 64ths to its level: three levels an octave, and one a 64th at first.
var levels = func() (levels [1 << 13]uint8) {
	for scale := range levels {
		cube := uint64(scale+4) * uint64(scale+4) * uint64(scale+4)
		levels[scale] = uint8(min(bits.Len64(cube)-7, levelCount-1))
	}
	return levels
}()

func (c *component) prepare(index int, shape *Component, w *weights, width int) {
	c.index = index
	for k, place := range zigzag {
		step, class := int64(max(shape.Quant[k], 1)), class(place.row, place.column)
		toEdges := func(frequency int) int64 {
			weight := step * edgeWeights[frequency]
			return weight*int64(1-frequency%2*2)<<32 - weight
		}
		c.positions[k] = position{
			mean: w.mean[class], scale: w.scale[class], toColumn: toEdges(place.row), toRow: toEdges(place.column),
			step: int32(64 * step), reciprocal: int32(1 << 16 / step),
			row: uint8(place.row), column: uint8(place.column), cell: uint8(10*place.row + place.column), class: uint8(class),
		}
	}
	for y := range shape.V + 1 {
		if len(c.rows[y]) < width*shape.H {
			c.rows[y] = make([]summary, max(width*shape.H, regionSide))
		}
	}
}

// region codes the blocks of r, in the order in which the image holds them.
func (m *model) region(r region) {
	shapes, size := r.image.Components, r.image.MCUBlocks()
	for i := range shapes {
		m.components[i].prepare(i, &shapes[i], &m.weights[i], r.width)
	}
	for y := range r.height {
		blocks := r.image.Blocks[min(((r.y+y)*r.image.Across+r.x)*size, len(r.image.Blocks)):]
		for x := 0; x < r.width && len(blocks) > 0; x++ {
			for i := range shapes {
				c, h, v := &m.components[i], shapes[i].H, shapes[i].V
				for dy := range v {
					for dx := range h {
						above, left := &noSummary, &noSummary
						if y+dy > 0 {
							above = &c.rows[dy][x*h+dx]
						}
						if x+dx > 0 {
							left = &c.rows[dy+1][x*h+dx-1]
						}
						c.latest = &c.rows[dy+1][x*h+dx]
						m.block(&blocks[dy*h+dx], c, above, left)
					}
				}
				if h*v > 1 && i+1 < len(shapes) {
					c.downsample(blocks[:h*v], h, v, x, y)
				}
				blocks = blocks[h*v:]
			}
		}
		for i := range shapes {
			rows, last := &m.components[i].rows, shapes[i].V
			rows[0], rows[last] = rows[last], rows[0]
		}
	}
}

func (c *component) downsample(blocks []Block, h, v, x, y int) { clear(c.unexplained[:]) }
