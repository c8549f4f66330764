package bundle

import (
	"encoding/binary"
	"slices"

	"github.com/warp/warp/internal/imaging"
	"github.com/warp/warp/internal/jpeg"
	"github.com/warp/warp/internal/slide/pyramid"
)

// maxFamily bounds a family's content: 22 files, none of which needs two bytes a sample, and
// in version 2 the models of as many groups.
func (h *Header) maxFamily() int {
	const maxModel = 1 << 16
	if h.Version == pyramid.Version1 {
		return 22 * (6*h.Tile*h.Tile + 2048)
	}
	return 22 * (6*h.Tile*h.Tile + maxModel)
}

// A Packer makes the records of families.
type Packer struct {
	content, records []byte
}

// Pack returns the families' records, which are valid until the next call.
func (p *Packer) Pack(h *Header, families []pyramid.Family) (records [][]byte) {
	bytes := 0
	for i := range families {
		for _, file := range families[i].Files(&h.Settings) {
			bytes += len(*file) + binary.MaxVarintLen64
		}
		for _, g := range families[i].Groups {
			bytes += len(g.Data)
		}
	}
	if p.records = p.records[:0]; bytes > cap(p.records) {
		p.records = make([]byte, 0, 2*bytes)
	}
	for i := range families {
		p.content = h.appendFamily(p.content[:0], &families[i])
		start := len(p.records)
		p.records = appendRecord(p.records, firstFamily+families[i].Number, p.content)
		records = append(records, p.records[start:])
	}
	return records
}

func (h *Header) appendFamily(out []byte, f *pyramid.Family) []byte {
	out = le.AppendUint16(le.AppendUint16(out, f.Present), f.Fine)
	for _, k := range f.Tiles(0) {
		out = binary.AppendVarint(binary.AppendVarint(out, f.Scores[k].SquaredError), f.Scores[k].SSIM)
	}
	if h.Version == pyramid.Version1 {
		for _, file := range f.Files(&h.Settings) {
			out = append(binary.AppendVarint(out, int64(len(*file))), *file...)
		}
		return out
	}
	for _, g := range f.Groups {
		for _, q := range g.Quantisers {
			out = append(out, byte(q.Colour), q.Step)
		}
		out = append(binary.AppendVarint(out, int64(len(g.Data))), g.Data...)
	}
	return out
}

// A cursor reads a family's content. After the first fault it gives zeros.
type cursor struct {
	rest  []byte
	sound bool
}

func (c *cursor) number(low, high int64) int64 {
	value, n := binary.Varint(c.rest)
	if c.sound = c.sound && n > 0 && value >= low && value <= high; !c.sound {
		return 0
	}
	c.rest = c.rest[n:]
	return value
}

func (c *cursor) take(size int) (data []byte) {
	if c.sound = c.sound && size <= len(c.rest); !c.sound {
		return make([]byte, min(size, 4))
	}
	data, c.rest = slices.Clip(c.rest[:size]), c.rest[size:]
	return data
}

// sized reads bytes that follow their number.
func (c *cursor) sized() []byte { return c.take(int(c.number(1, int64(len(c.rest))))) }

// group reads one of count images. Only a residual may be in RGB.
func (c *cursor) group(count int, residuals bool) (g pyramid.Group) {
	for range count {
		data := c.take(2)
		q := pyramid.Quantiser{Colour: jpeg.Colour(data[0]), Step: data[1]}
		c.sound = c.sound && q.Step > 0 && (q.Colour == jpeg.YCbCr444 || q.Colour == jpeg.YCbCr420 || q.Colour == jpeg.RGB && residuals)
		g.Quantisers = append(g.Quantisers, q)
	}
	g.Data = c.sized()
	return g
}

// parseFamily takes no content as a family with no tiles. It does not decode files or groups.
func (h *Header) parseFamily(number int, content []byte) (f pyramid.Family, err error) {
	f.Number = number
	if len(content) == 0 {
		return f, nil
	}
	c := cursor{content, true}
	f.Present, f.Fine = le.Uint16(c.take(2)), le.Uint16(c.take(2))
	for _, k := range f.Tiles(0) {
		size := h.Bounds(number, k).Size()
		samples := int64(3 * size.X * size.Y)
		most := samples / 16 * imaging.SSIMUnit
		c.sound = c.sound && samples > 0
		f.Scores[k] = imaging.Score{SquaredError: c.number(0, 255*255*samples), SSIM: c.number(-most, most)}
	}
	if h.Version == pyramid.Version1 {
		for _, file := range f.Files(&h.Settings) {
			*file = c.sized()
		}
	} else {
		for i, slots := range f.GroupSlots(&h.Settings, h.Tile) {
			f.Groups = append(f.Groups, c.group(len(slots), i > 0))
		}
	}
	if !c.sound || len(c.rest) > 0 || f.Present == 0 || f.Fine&^f.Present != 0 {
		return f, damaged("family %d is malformed", number)
	}
	return f, nil
}
