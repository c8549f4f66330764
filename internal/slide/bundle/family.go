package bundle

import (
	"encoding/binary"
	"slices"

	"github.com/warp/warp/internal/imaging"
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
	converter
}

// Pack returns the families' records, which are valid until the next call.
func (p *Packer) Pack(h *Header, families []pyramid.Family) (records [][]byte, err error) {
	bytes := 0
	for i := range families {
		for _, file := range families[i].Files(&h.Settings) {
			bytes += len(*file) + binary.MaxVarintLen64
		}
	}
	if p.records = p.records[:0]; bytes > cap(p.records) {
		p.records = make([]byte, 0, 2*bytes)
	}
	for i := range families {
		if p.content, err = p.appendFamily(p.content[:0], h, &families[i]); err != nil {
			return nil, err
		}
		start := len(p.records)
		p.records = appendRecord(p.records, firstFamily+families[i].Number, p.content)
		records = append(records, p.records[start:])
	}
	return records, nil
}

func (p *Packer) appendFamily(out []byte, h *Header, f *pyramid.Family) (_ []byte, err error) {
	out = le.AppendUint16(le.AppendUint16(out, f.Present), f.Fine)
	for _, k := range f.Tiles(0) {
		out = binary.AppendVarint(binary.AppendVarint(out, f.Scores[k].SquaredError), f.Scores[k].SSIM)
	}
	if h.Version == pyramid.Version1 {
		for _, file := range f.Files(&h.Settings) {
			out = append(binary.AppendVarint(out, int64(len(*file))), *file...)
		}
		return out, nil
	}
	for _, group := range h.groups(f) {
		if out, err = p.appendGroup(out, group); err != nil {
			return nil, err
		}
	}
	return out, nil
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

// parseFamily takes no content as a family with no tiles. Files of version 2 are decoded into
// buffer, and without one only their sizes are checked.
func (h *Header) parseFamily(number int, content []byte, buffer *Buffer) (f pyramid.Family, err error) {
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
		for _, group := range h.groups(&f) {
			if quantisers, data := c.take(quantiserSize*len(group)), c.sized(); c.sound && buffer != nil {
				c.sound = buffer.readGroup(group, h.Tile, quantisers, data)
			}
		}
	}
	if !c.sound || len(c.rest) > 0 || f.Present == 0 || f.Fine&^f.Present != 0 {
		return f, damaged("family %d is malformed", number)
	}
	return f, nil
}
