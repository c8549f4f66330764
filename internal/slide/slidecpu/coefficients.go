package slidecpu

import (
	"github.com/warp/warp/internal/coef"
	"github.com/warp/warp/internal/imaging"
	"github.com/warp/warp/internal/jpeg"
)

func (m *machine) Quantise(src imaging.Stack, tiles []int32, format *jpeg.Format, to imaging.Results) (sizes []int) {
	for i, tile := range tiles {
		m.jpeg.Quantise(m.tileOf(src, tile), format)
		if to.Slots != nil {
			m.slots[to.Slots[i]] = m.jpeg.Export(m.slots[to.Slots[i]]).Blocks
		}
		if to.Files != nil {
			start := len(*to.Files)
			*to.Files = m.jpeg.Append(*to.Files)
			sizes = append(sizes, len(*to.Files)-start)
		}
		if to.Decoded != nil {
			m.jpeg.Reconstruct(m.tileOf(*to.Decoded, tile))
		}
	}
	return sizes
}

func (m *machine) Restore(dst imaging.Stack, tiles, slots []int32, format *jpeg.Format) {
	for i, tile := range tiles {
		m.jpeg.Import(format, m.tile, m.tile, m.slots[slots[i]])
		m.jpeg.Reconstruct(m.tileOf(dst, tile))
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
