package jpeg

import (
	"math/bits"
	"slices"

	"github.com/warp/warp/internal/coef"
)

// Shape describes an image of this format and size as package coef needs it.
func (f *Format) Shape(width, height int) (across, mcus int, components []coef.Component) {
	across, down := f.mcus(width, height)
	for c := range f.Components {
		components = append(components, coef.Component{H: 1, V: 1, Quant: f.Quant[c]})
	}
	components[0].H, components[0].V = int(f.H), int(f.V)
	return across, across * down, components
}

// Image returns an image of this format and size. Its blocks are the memory of scratch, if that has room.
func (f *Format) Image(width, height int, scratch []coef.Block) coef.Image {
	across, mcus, components := f.Shape(width, height)
	count := mcus * f.mcuBlocks()
	return coef.Image{Across: across, Components: components, Blocks: slices.Grow(scratch[:0], count)[:count]}
}

// Export returns a copy of the coefficients from Quantise or Read, in the memory of scratch.
func (c *Coder) Export(scratch []coef.Block) coef.Image {
	m := c.format.Image(c.width, c.height, scratch)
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

// Import takes the blocks of f.Image(width, height), for Reconstruct or Append.
func (c *Coder) Import(f *Format, width, height int, blocks []coef.Block) {
	c.begin(f, width, height)
	for i := range c.blocks {
		c.blocks[i] = block{coef: blocks[i], used: blocks[i].Nonzero() &^ 1}
	}
}
