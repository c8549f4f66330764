package slidecpu

import (
	"github.com/warp/warp/internal/coef"
	"github.com/warp/warp/internal/imaging"
	"github.com/warp/warp/internal/jpeg"
	"github.com/warp/warp/internal/planar"
)

func (m *machine) Quantise(q imaging.Quantising) (sizes []int) {
	residual := m.residual
	residual.Channels = int(q.Format.Components)
	for i, tile := range q.Tiles {
		pixels := m.tileOf(q.Source, tile)
		if q.Prediction != nil {
			subtract(residual, pixels, m.tileOf(*q.Prediction, tile))
			pixels = residual
		}
		m.jpeg.Quantise(pixels, q.Format)
		if q.Slots != nil {
			m.slots[q.Slots[i]] = m.jpeg.Export(m.slots[q.Slots[i]]).Blocks
		}
		if q.Files != nil {
			start := len(*q.Files)
			*q.Files = m.jpeg.Append(*q.Files)
			sizes = append(sizes, len(*q.Files)-start)
		}
		if q.Residual != nil {
			m.jpeg.Reconstruct(m.tileOf(*q.Residual, tile))
		}
		if q.Decoded != nil {
			m.reconstruct(*q.Decoded, q.Prediction, tile, residual)
		}
	}
	return sizes
}

func (m *machine) Files(data []byte, format *jpeg.Format, parts []imaging.Part) (_ []byte, sizes []int) {
	for _, part := range parts {
		sizes = append(sizes, m.Quantise(imaging.Quantising{Source: part.Source, Tiles: part.Tiles, Format: format, Files: &data})...)
	}
	return data, sizes
}

// reconstruct decodes the JPEG coder's image, and adds the prediction if there is one.
func (m *machine) reconstruct(dst imaging.Stack, prediction *imaging.Stack, tile int32, residual planar.Image) {
	if prediction == nil {
		m.jpeg.Reconstruct(m.tileOf(dst, tile))
		return
	}
	m.jpeg.Reconstruct(residual)
	add(m.tileOf(dst, tile), m.tileOf(*prediction, tile), residual)
}

func (m *machine) Restore(dst imaging.Stack, prediction *imaging.Stack, tiles, slots []int32, format *jpeg.Format) {
	for i, tile := range tiles {
		m.jpeg.Import(format, m.tile, m.tile, m.slots[slots[i]])
		m.reconstruct(dst, prediction, tile, m.residual)
	}
}

func (m *machine) images(g imaging.Group) []coef.Image {
	images := make([]coef.Image, len(g.Slots))
	for i, slot := range g.Slots {
		images[i] = g.Formats[i].Image(m.tile, m.tile, m.slots[slot])
		m.slots[slot] = images[i].Blocks
	}
	return images
}

func (m *machine) Compress(data []byte, groups []imaging.Group) ([]byte, []int) {
	sizes := make([]int, len(groups))
	for i, g := range groups {
		start := len(data)
		data = m.coef.Append(data, m.images(g))
		sizes[i] = len(data) - start
	}
	return data, sizes
}

func (m *machine) Decompress(groups []imaging.Group) int {
	for i, g := range groups {
		if m.coef.Decode(m.images(g), g.Data) != nil {
			return i
		}
	}
	return -1
}
