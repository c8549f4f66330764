package slidecuda

import (
	"cmp"
	"slices"

	"github.com/warp/warp/internal/coef/coefcuda"
	"github.com/warp/warp/internal/cudadriver"
	"github.com/warp/warp/internal/imaging"
	"github.com/warp/warp/internal/jpeg"
)

// model returns false after a failure. Bundles of version 1 never load its kernels.
func (m *machine) model() bool {
	if m.coef == nil && m.err == nil {
		var module *cudadriver.Module
		if module, m.err = m.gpu.coefModule(); m.err == nil {
			m.coef = coefcuda.New(m.gpu.Device, module, m.stream)
			m.coef.ShortStreams = true
		}
	}
	return m.err == nil
}

func (m *machine) describe(groups []imaging.Group) []coefcuda.Group {
	described, shapes := make([]coefcuda.Group, len(groups)), map[*jpeg.Format]coefcuda.Image{}
	for i, g := range groups {
		for k, format := range g.Formats {
			image, ok := shapes[format]
			if !ok {
				image.Across, image.MCUs, image.Components = format.Shape(m.tile, m.tile)
				shapes[format] = image
			}
			image.Blocks = cudadriver.Pointer(m.slots + uint64(int(g.Slots[k])*m.tileBlocks()*blockSize))
			described[i].Images = append(described[i].Images, image)
		}
	}
	return described
}

func (m *machine) Compress(data []byte, groups []imaging.Group) ([]byte, []int) {
	described, sizes, total := m.describe(groups), make([]int, len(groups)), 0
	if m.model() {
		m.coef.Spare = m.pixels
		m.err = m.coef.Encode(described)
	}
	if m.err != nil {
		return data, sizes
	}
	for i, g := range described {
		sizes[i], total = g.Size, total+g.Size
	}
	next := m.reserve(&m.files, total)
	for i := 0; i < len(described) && m.err == nil; i++ {
		described[i].Data, next = cudadriver.Pointer(next), next+uint64(sizes[i])
	}
	m.coef.Write(described)
	return m.appendResult(data, total), sizes
}

func (m *machine) Decompress(groups []imaging.Group) int {
	described, parts, total := m.describe(groups), make([][]byte, len(groups)), 0
	for i, g := range groups {
		parts[i], total = g.Data, total+len(g.Data)
	}
	next := m.reserve(&m.bits, total+overread)
	m.gather(next, parts)
	for i, part := range parts {
		described[i].Data, described[i].Size, next = cudadriver.Pointer(next), len(part), next+uint64(len(part))
	}
	if !m.model() {
		return -1
	}
	m.coef.Spare = m.pixels
	malformed, err := m.coef.Decode(described)
	m.err = cmp.Or(m.err, err)
	return slices.Index(malformed, true)
}
