// Package coef compresses the quantized DCT coefficients of images, with a context model
// and rANS. docs/coefficients.md specifies the format.
//
// The encoder takes three steps:
//
//  1. Fit the model's weights to a sample of the blocks (fit.go).
//  2. Run the model over every block, which gives each symbol its context (model.go).
//  3. Write the weights, a frequency table for each context, and the streams (tables.go, rans.go).
//
// All of it is integer arithmetic. The weights and tables are fixed for one call, and its
// streams are independent, so a GPU can code them side by side.
package coef

import (
	"encoding/binary"
	"errors"
	"iter"
	"slices"
)

const (
	// MaxComponents is the most components that an image has.
	MaxComponents = 4
	// MaxSampling is the most blocks that a component has along a side of an MCU.
	MaxSampling = 4

	// regionSide is the most blocks along a side of a region.
	regionSide = 64
	// streamBlocks is how many blocks a stream needs before the next region starts a new one.
	streamBlocks = 2048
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

func (m *Image) down() int {
	row := m.Across * m.MCUBlocks()
	return (len(m.Blocks) + row - 1) / row
}

// A region is a rectangle of MCUs that is coded without a look at any other.
type region struct {
	image               *Image
	x, y, width, height int
}

func (r region) blocks() int { return r.width * r.height * r.image.MCUBlocks() }

// regions cuts each image evenly into rectangles of at most side × side blocks of its first component.
func regions(images []Image, side int) iter.Seq[region] {
	return func(yield func(region) bool) {
		for i := range images {
			m := &images[i]
			if len(m.Blocks) == 0 {
				continue
			}
			down := m.down()
			width, height := evenPart(m.Across, side/m.Components[0].H), evenPart(down, side/m.Components[0].V)
			for y := 0; y < down; y += height {
				for x := 0; x < m.Across; x += width {
					if !yield(region{m, x, y, min(width, m.Across-x), min(height, down-y)}) {
						return
					}
				}
			}
		}
	}
}

// evenPart returns the size of the parts when length is cut into the fewest of at most limit.
func evenPart(length, limit int) int {
	parts := (length + limit - 1) / limit
	return (length + parts - 1) / parts
}

// streams groups the regions into streams. It reuses the slice that it yields.
func streams(images []Image) iter.Seq[[]region] {
	return func(yield func([]region) bool) {
		var stream []region
		blocks := 0
		for r := range regions(images, regionSide) {
			if stream, blocks = append(stream, r), blocks+r.blocks(); blocks >= streamBlocks {
				if !yield(stream) {
					return
				}
				stream, blocks = stream[:0], 0
			}
		}
		if blocks > 0 {
			yield(stream)
		}
	}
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
	model  model
	fitter fitter
	tables tables
	words  []uint32
}

// Append adds the images' coefficients to dst. The images share one model, and their shapes
// and quantization tables are not stored.
func (c *Coder) Append(dst []byte, images []Image) []byte {
	m, components := &c.model, mostComponents(images)
	estimate := c.fitter.fit(m, images)

	var ends []int
	m.start(encoding)
	m.symbols = slices.Grow(m.symbols, 2*estimate) // growing by steps would copy them often
	for stream := range streams(images) {
		for _, r := range stream {
			m.region(r)
		}
		ends = append(ends, len(m.symbols))
	}

	header := bitWriter{data: dst}
	writeWeights(&header, m.weights[:components])
	c.tables.write(&header, m.symbols)
	dst = header.finish()

	start := 0
	for _, end := range ends {
		dst, start = c.appendStream(dst, m.symbols[start:end]), end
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
	for stream := range streams(images) {
		words, n := binary.Uvarint(src)
		if n <= 0 || words > uint64(len(src)-n)/wordSize {
			return ErrMalformed
		}
		end := n + int(words)*wordSize
		m.decoder.start(src[n:], &c.tables)
		for _, r := range stream {
			m.region(r)
		}
		if src = src[end:]; !m.decoder.finished(end - n) {
			return ErrMalformed
		}
	}
	if len(src) > 0 {
		return ErrMalformed
	}
	return nil
}
