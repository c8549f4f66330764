package jpeg

import (
	"math/bits"
	"slices"

	"github.com/warp/warp/internal/coef"
)

// Shape returns an image of this format and size for coef to decode into. Its blocks reuse
// the memory of scratch, which may be nil.
func (f *Format) Shape(width, height int, scratch []coef.Block) coef.Image {
	across, down := f.mcus(width, height)
	count := across * down * f.mcuBlocks()
	m := coef.Image{Across: across, Blocks: slices.Grow(scratch[:0], count)[:count]}
	for c := range f.Components {
		m.Components = append(m.Components, coef.Component{H: 1, V: 1, Quant: f.Quant[c]})
	}
	m.Components[0].H, m.Components[0].V = int(f.H), int(f.V)
	return m
}

// Export returns a copy of the coefficients from Quantise or Read, in the memory of scratch.
func (c *Coder) Export(scratch []coef.Block) coef.Image {
	m := c.format.Shape(c.width, c.height, scratch)
	for i := range c.blocks {
		from, to := &c.blocks[i], &m.Blocks[i]
		*to = coef.Block{from.coef[0]}
		for used := from.used; used != 0; used &= used - 1 {
			k := bits.TrailingZeros64(used) & 63
			to[k] = from.coef[k]
		}
	}
	return m
}

// Import takes the blocks of an image that has f.Shape(width, height), for Reconstruct or Append.
func (c *Coder) Import(f *Format, width, height int, blocks []coef.Block) {
	c.begin(f, width, height)
	for i := range c.blocks {
		c.blocks[i] = block{coef: blocks[i], used: blocks[i].Nonzero() &^ 1}
	}
}
