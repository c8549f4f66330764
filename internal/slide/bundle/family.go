package bundle

import (
	"encoding/binary"

	"github.com/warp/warp/internal/imaging"
	"github.com/warp/warp/internal/slide/pyramid"
)

// maxFamily bounds a family's content: 22 files, none of which needs two bytes a sample.
func (h *Header) maxFamily() int { return 22 * (6*h.Tile*h.Tile + 2048) }

// A Packer makes the records of families.
type Packer struct{ content, records []byte }

// Pack returns the families' records, which are valid until the next call.
func (p *Packer) Pack(h *Header, families []pyramid.Family) (records [][]byte) {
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
		f := &families[i]
		out := le.AppendUint16(le.AppendUint16(p.content[:0], f.Present), f.Fine)
		for _, k := range f.Tiles(0) {
			out = binary.AppendVarint(binary.AppendVarint(out, f.Scores[k].SquaredError), f.Scores[k].SSIM)
		}
		for _, file := range f.Files(&h.Settings) {
			out = append(binary.AppendVarint(out, int64(len(*file))), *file...)
		}
		start := len(p.records)
		p.content, p.records = out, appendRecord(p.records, firstFamily+f.Number, out)
		records = append(records, p.records[start:])
	}
	return records
}

// parseFamily takes no content as a family with no tiles.
func (h *Header) parseFamily(number int, content []byte) (f pyramid.Family, err error) {
	f.Number = number
	if len(content) == 0 {
		return f, nil
	}
	sound := len(content) >= 4
	if sound {
		f.Present, f.Fine, content = le.Uint16(content), le.Uint16(content[2:]), content[4:]
	}
	next := func(low, high int64) int64 {
		value, n := binary.Varint(content)
		if sound = sound && n > 0 && value >= low && value <= high; !sound {
			return 0
		}
		content = content[n:]
		return value
	}
	for _, k := range f.Tiles(0) {
		size := h.Bounds(number, k).Size()
		samples := int64(3 * size.X * size.Y)
		most := samples / 16 * imaging.SSIMUnit
		sound = sound && samples > 0
		f.Scores[k] = imaging.Score{SquaredError: next(0, 255*255*samples), SSIM: next(-most, most)}
	}
	for _, file := range f.Files(&h.Settings) {
		size := next(1, int64(len(content)))
		if sound = sound && size <= int64(len(content)); sound {
			*file, content = content[:size], content[size:]
		}
	}
	if !sound || len(content) > 0 || f.Present == 0 || f.Fine&^f.Present != 0 {
		return f, damaged("family %d is malformed", number)
	}
	return f, nil
}
