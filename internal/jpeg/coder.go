package jpeg

import (
	"slices"

	"github.com/warp/warp/internal/planar"
)

// A Coder holds the coefficients of one image, which come from Read or Quantise and go to
// Reconstruct or Append. It keeps its memory from one image to the next.
type Coder struct {
	format        *Format
	width, height int
	across, down  int // in MCUs
	blocks        []block
	tokens        []token
	samples       planar.Image // each component at its own resolution
	chroma        [2][]byte    // one row at full resolution
}

func (c *Coder) begin(f *Format, width, height int) {
	c.format, c.width, c.height = f, width, height
	mcuWidth, mcuHeight := 8*int(f.H), 8*int(f.V)
	c.across, c.down = f.mcus(width, height)
	count := c.across * c.down * f.mcuBlocks()
	c.blocks = slices.Grow(c.blocks[:0], count)[:count]
	if width, height = c.across*mcuWidth, c.down*mcuHeight; c.samples.Width != width || c.samples.Height != height {
		c.samples = planar.New(width, height, 3)
		c.chroma = [2][]byte{make([]byte, width), make([]byte, width)}
	}
}

// eachBlock visits the blocks in the order of the scan, each with its samples in m.
func (c *Coder) eachBlock(m planar.Image, visit func(b *block, component int, samples []byte)) {
	f, next := c.format, 0
	h, v := int(f.H), int(f.V)
	for y := range c.down {
		for x := range c.across {
			for k := range f.mcuBlocks() {
				component, row, column := f.component(k), y, x
				if component == 0 {
					row, column = y*v+k>>(h-1), x*h+k&(h-1)
				}
				visit(&c.blocks[next], component, m.Pix[component*m.PlaneStride+8*(row*m.Stride+column):])
				next++
			}
		}
	}
}

// Quantise transforms an image whose sides are multiples of 16. f comes from NewFormat.
func (c *Coder) Quantise(m planar.Image, f *Format) {
	c.begin(f, m.Width, m.Height)
	if f.Components == 3 && f.RGB == 0 {
		c.fromRGB(m)
		m = c.samples
	}
	divisors := [3][64]divisor{f.divisors(0), f.divisors(1), f.divisors(2)}
	c.eachBlock(m, func(b *block, component int, samples []byte) { b.forward(samples, m.Stride, &divisors[component]) })
}

// Reconstruct decodes into an image with a channel for each component, and no larger than the file's.
func (c *Coder) Reconstruct(m planar.Image) {
	f, into := c.format, c.samples
	direct := (f.Components == 1 || f.RGB == 1 && f.H == 1) && m.Width == into.Width && m.Height == into.Height
	if direct {
		into = m
	}
	c.eachBlock(into, func(b *block, component int, samples []byte) { b.inverse(samples, into.Stride, &f.Quant[component]) })
	switch {
	case direct:
	case f.Components == 1:
		m.Copy(into)
	default:
		c.toRGB(m)
	}
}

func (c *Coder) fromRGB(m planar.Image) {
	for y := range m.Height {
		luma := c.samples.Row(0, y)
		r, g, b := m.Row(0, y)[:len(luma)], m.Row(1, y)[:len(luma)], m.Row(2, y)[:len(luma)]
		for x := range luma {
			luma[x] = byte(planar.Luma(r[x], g[x], b[x]))
		}
		if c.format.H == 1 {
			cb, cr := c.samples.Row(1, y), c.samples.Row(2, y)
			for x := range luma {
				cb[x], cr[x] = chromaOfFour(4*int32(r[x]), 4*int32(g[x]), 4*int32(b[x]))
			}
		} else if y%2 == 1 {
			r0, g0, b0 := m.Row(0, y-1)[:len(luma)], m.Row(1, y-1)[:len(luma)], m.Row(2, y-1)[:len(luma)]
			cb, cr := c.samples.Row(1, y/2), c.samples.Row(2, y/2)
			for x := 1; x < len(luma); x += 2 {
				four := func(above, below []byte) int32 {
					return int32(above[x-1]) + int32(above[x]) + int32(below[x-1]) + int32(below[x])
				}
				cb[x>>1], cr[x>>1] = chromaOfFour(four(r0, r), four(g0, g), four(b0, b))
			}
		}
	}
}

// chromaOfFour takes the sums of four pixels.
func chromaOfFour(r, g, b int32) (cb, cr byte) {
	const centre = 128<<18 + 1<<17 - 1
	return byte((32768*b - 11059*r - 21709*g + centre) >> 18), byte((32768*r - 27439*g - 5329*b + centre) >> 18)
}

func (c *Coder) toRGB(m planar.Image) {
	for y := range m.Height {
		r := m.Row(0, y)
		g, b := m.Row(1, y)[:len(r)], m.Row(2, y)[:len(r)]
		luma, blue, red := c.samples.Row(0, y)[:len(r)], c.chromaRow(1, y)[:len(r)], c.chromaRow(2, y)[:len(r)]
		if c.format.RGB == 1 {
			copy(r, luma)
			copy(g, blue)
			copy(b, red)
			continue
		}
		for x := range r {
			l, cb, cr := int32(luma[x])<<16+1<<15, int32(blue[x])-128, int32(red[x])-128
			r[x] = planar.Clamp((l + 91881*cr) >> 16)
			g[x] = planar.Clamp((l - 22554*cb - 46802*cr) >> 16)
			b[x] = planar.Clamp((l + 116130*cb) >> 16)
		}
	}
}

// chromaRow upsamples bilinearly, with libjpeg's alternating rounding.
func (c *Coder) chromaRow(component, y int) []byte {
	if c.format.H == 1 {
		return c.samples.Row(component, y)
	}
	stored := c.samples.Sub(0, 0, (c.width+1)/2, (c.height+int(c.format.V)-1)/int(c.format.V))
	near, far, even, odd := y, y, int32(4), int32(8)
	if c.format.V == 2 {
		near, far, even, odd = y/2, y/2+y%2*2-1, 8, 7
	}
	out := c.chroma[component-1]
	planar.DoubleRow(out, stored.Row(component, near), stored.NearestRow(component, far), even, odd)
	return out
}
