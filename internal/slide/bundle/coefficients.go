package bundle

import (
	"encoding/binary"
	"slices"

	"github.com/warp/warp/internal/coef"
	"github.com/warp/warp/internal/jpeg"
	"github.com/warp/warp/internal/slide/pyramid"
)

// In version 2 a family's tiles are stored as coefficients under a context model. Engines make
// and take JPEG files, so the CPU converts between the two, which loses nothing.

const (
	// groupPixels bounds the tiles that share one model, and so the memory that coding them takes.
	groupPixels = 1 << 20
	// maxCoefficient is what baseline JPEG can hold.
	maxCoefficient = 1023
	quantiserSize  = 2
)

// A converter's memory lasts from one family to the next.
type converter struct {
	jpeg   jpeg.Coder
	coef   coef.Coder
	blocks [][]coef.Block
	data   []byte
}

// groups divides a family's files: the base, then those of each level's residuals.
func (h *Header) groups(f *pyramid.Family) [][]*[]byte {
	groups := [][]*[]byte{{&f.Base}}
	for level := pyramid.Levels - 1; level >= 0; level-- {
		groups = slices.AppendSeq(groups, slices.Chunk(f.ResidualFiles(&h.Settings, level), max(groupPixels/(h.Tile*h.Tile), 1)))
	}
	return groups
}

// scratch returns the memory for a group's image number i.
func (c *converter) scratch(i, tile int) []coef.Block {
	if i == len(c.blocks) {
		c.blocks = append(c.blocks, make([]coef.Block, 3*tile*tile/64))
	}
	return c.blocks[i]
}

// appendGroup adds the quantiser of each file, and then their coefficients.
func (c *converter) appendGroup(out []byte, files []*[]byte) ([]byte, error) {
	images := make([]coef.Image, len(files))
	for i, data := range files {
		file, err := jpeg.Parse(*data, nil)
		if err == nil {
			err = c.jpeg.Read(file)
		}
		if err != nil {
			return nil, err
		}
		q := pyramid.QuantiserOf(&file.Format)
		images[i], out = c.jpeg.Export(c.scratch(i, file.Width)), append(out, byte(q.Colour), q.Step)
	}
	c.data = c.coef.Append(c.data[:0], images)
	return append(binary.AppendVarint(out, int64(len(c.data))), c.data...), nil
}

func parseQuantiser(data []byte) (q pyramid.Quantiser, sound bool) {
	q = pyramid.Quantiser{Colour: jpeg.Colour(data[0]), Step: data[1]}
	return q, q.Step > 0 && slices.Contains([]jpeg.Colour{jpeg.YCbCr444, jpeg.YCbCr420, jpeg.RGB}, q.Colour)
}

// readGroup is the reverse of appendGroup. It appends the files to b.Content.
func (b *Buffer) readGroup(files []*[]byte, tile int, quantisers, data []byte) (sound bool) {
	images, formats := make([]coef.Image, len(files)), make([]*jpeg.Format, len(files))
	for i := range files {
		q, sound := parseQuantiser(quantisers[quantiserSize*i:])
		if !sound {
			return false
		}
		formats[i] = q.Format()
		images[i] = formats[i].Shape(tile, tile, b.scratch(i, tile))
	}
	if b.coef.Decode(images, data) != nil {
		return false
	}
	for i, image := range images {
		if !fitsJPEG(image.Blocks) {
			return false
		}
		b.jpeg.Import(formats[i], tile, tile, image.Blocks)
		start := len(b.Content)
		b.Content = b.jpeg.Append(b.Content)
		*files[i] = slices.Clip(b.Content[start:])
	}
	return true
}

func fitsJPEG(blocks []coef.Block) bool {
	var low, high int16
	for i := range blocks {
		low, high = min(low, max(blocks[i][0], blocks[i][0]+1)), max(high, blocks[i][0]) // black has a DC of −1024
		for _, v := range blocks[i][1:] {
			low, high = min(low, v), max(high, v)
		}
	}
	return low >= -maxCoefficient && high <= maxCoefficient
}
