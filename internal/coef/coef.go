// Package coef compresses the quantized DCT coefficients of images, with a context model
// and rANS. docs/coefficients.md specifies the format.
//
// The encoder takes three steps:
//
//  1. Fit the model's weights to a sample of the blocks (fit.go).
//  2. Run the model over every block, which gives each symbol its context (model.go).
//  3. Write the weights, a frequency table for each context, and the streams (tables.go, rans.go).
//
// All of it is integer arithmetic. The weights and tables are fixed for one call, so its
// streams can be coded side by side (sections.go), as package coefcuda does on a GPU.
package coef

import (
	"errors"
	"slices"
)

const (
	// MaxComponents is the most components that an image has.
	MaxComponents = 4
	// MaxSampling is the most blocks that a component has along a side of an MCU.
	MaxSampling = 4
)

// ErrMalformed reports data that Append did not write for images of these shapes.
var ErrMalformed = errors.New("malformed coefficient data")

// A Block is the coefficients of 8×8 samples in zigzag order. The first is the DC
// coefficient itself, not a difference.
type Block [64]int16

// A Component is one channel of an image.
type Component struct {
	H, V  int        // its blocks across and down an MCU, from 1 to MaxSampling
	Quant [64]uint16 // in zigzag order
}

// An Image is rows of MCUs, of which the last may be short. As in JPEG, an MCU (minimum
// coded unit) holds each component's blocks in turn, row by row.
type Image struct {
	Across     int // MCUs in a row
	Components []Component
	Blocks     []Block // whole MCUs
}

// MCUBlocks returns the number of blocks in an MCU.
func (m *Image) MCUBlocks() (count int) {
	for i := range m.Components {
		count += m.Components[i].H * m.Components[i].V
	}
	return count
}

func mostComponents(images []Image) (count int) {
	for i := range images {
		count = max(count, len(images[i].Components))
	}
	return count
}

// A Coder holds scratch memory: about 2 MB, and for Append up to 260 bytes a block.
// It is not for concurrent use. The zero value is ready.
type Coder struct {
	// ShortStreams has Append make up to twice the streams, which a GPU decodes sooner. They cost about 0.6%.
	ShortStreams bool

	model    model
	fitter   fitter
	tables   tables
	encoder  encoder
	decoders [MaxStreams]decoder
}

// Append adds the images' coefficients to dst. The images share one model, and their shapes
// and quantization tables are not stored.
func (c *Coder) Append(dst []byte, images []Image) []byte {
	m, components := &c.model, mostComponents(images)
	estimate := c.fitter.fit(m, images)

	m.start(encoding)
	m.symbols = slices.Grow(m.symbols, 2*estimate) // growing by steps would copy them often
	type coded struct {
		rows    []row
		streams int
	}
	var all []coded
	for section := range sections(images) {
		rows, symbols := len(m.rows), len(m.symbols)
		for _, r := range section {
			m.region(r)
		}
		all = append(all, coded{m.rows[rows:], streamsFor(section, len(m.symbols)-symbols, StreamWork(c.ShortStreams))})
	}

	header := bitWriter{data: dst}
	writeWeights(&header, m.weights[:components])
	c.tables.write(&header, m.symbols)
	dst = header.finish()

	add := c.encoder.addFast
	if m.plain {
		add = c.encoder.add
	}
	for _, section := range all {
		dst = append(dst, byte(section.streams))
		for i := range section.streams {
			c.encoder.start()
			for _, r := range slices.Backward(section.rows) {
				if r.y%section.streams == i {
					add(m.symbols[r.start:r.end], &c.tables)
				}
			}
			dst = c.encoder.appendTo(dst)
		}
	}
	return dst
}

// Decode fills the images' blocks from all of src. The images must have the shapes and
// quantization tables that Append saw. Its time and memory depend on those alone.
func (c *Coder) Decode(images []Image, src []byte) error {
	m, header := &c.model, bitReader{data: src}
	readWeights(&header, m.weights[:mostComponents(images)])
	c.tables.read(&header)
	src, ok := header.finish()
	if !ok {
		return ErrMalformed
	}
	m.start(decoding)
	for section := range sections(images) {
		if src, ok = c.decodeSection(section, src); !ok {
			return ErrMalformed
		}
	}
	if len(src) > 0 {
		return ErrMalformed
	}
	return nil
}

func (c *Coder) decodeSection(section []region, src []byte) (rest []byte, ok bool) {
	if len(src) == 0 || src[0] < 1 || src[0] > MaxStreams {
		return nil, false
	}
	m := &c.model
	m.decoders, src = c.decoders[:src[0]], src[1:]
	for i := range m.decoders {
		if src, ok = m.decoders[i].start(src, &c.tables); !ok {
			return nil, false
		}
	}
	for _, r := range section {
		m.region(r)
	}
	return src, !slices.ContainsFunc(m.decoders, func(d decoder) bool { return !d.finished() })
}
