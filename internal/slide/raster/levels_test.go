package raster

import (
	"bytes"
	"errors"
	"image"
	"io"
	"testing"

	"github.com/warp/warp/internal/planar"
	"github.com/warp/warp/internal/sample"
)

// drawn returns a raster of square tiles whose pixels come from colour. A tile that is all white is blank.
func drawn(width, height, tile int, colour func(c, x, y int) byte) *Raster {
	r, _ := New(width, height, tile, tile)
	var file []byte
	for piece := range r.Pieces {
		m := planar.New(tile, tile, 3)
		for i := range m.Pix {
			m.Pix[i] = colour(i/(tile*tile), piece%r.Across()*tile+i%tile, piece/r.Across()*tile+i/tile%tile)
		}
		if bytes.Count(m.Pix, []byte{planar.White}) < len(m.Pix) {
			r.Pieces[piece], file = Extent{Offset: int64(len(file)), Length: uint32(len(m.Pix))}, append(file, m.Pix...)
		}
	}
	r.Files = []*io.SectionReader{io.NewSectionReader(bytes.NewReader(file), 0, int64(len(file)))}
	r.Decode = func(data []byte, into planar.Image) error { copy(into.Pix, data); return nil }
	return r
}

func TestALevelIsToldFromARegionByItsPixels(t *testing.T) {
	tissue := sample.Tissue(1000, 700, 1)
	// section has tissue in one rectangle and a fill elsewhere, and takes every step-th pixel.
	section := func(part image.Rectangle, step int, fill byte) func(c, x, y int) byte {
		return func(c, x, y int) byte {
			if at := image.Pt(x, y).Mul(step); at.In(part) {
				return tissue.Row(c, at.Y)[at.X]
			}
			return fill
		}
	}
	whole, speck := image.Rect(0, 0, 1000, 700), image.Rect(128, 64, 192, 128)
	for name, c := range map[string]struct {
		large, small *Raster
		want         error
	}{
		"an unfiltered level":         {drawn(1000, 700, 64, section(whole, 1, 0)), drawn(250, 175, 64, section(whole, 4, 0)), nil},
		"a level padded to its tiles": {drawn(1024, 768, 256, section(whole, 1, 250)), drawn(512, 512, 256, section(whole, 2, 250)), nil},
		"glass where tiles are blank": {drawn(1000, 700, 64, section(speck, 1, 255)), drawn(500, 350, 64, section(speck, 2, 235)), nil},
		"black where tiles are blank": {drawn(1000, 700, 64, section(speck, 1, 255)), drawn(500, 350, 64, section(speck, 2, 0)), nil},
		"a part at full resolution":   {drawn(1000, 700, 64, section(whole, 1, 0)), drawn(500, 350, 64, section(whole, 1, 0)), ErrSecondRegion},
		"another speck on the glass": {
			drawn(1000, 700, 64, section(speck, 1, 240)), drawn(500, 350, 512, section(speck.Add(image.Pt(830, 560)).Intersect(whole), 2, 240)), ErrSecondRegion,
		},
	} {
		if err := CheckCopy(c.large, c.small); !errors.Is(err, c.want) {
			t.Errorf("%s: got %v, want %v", name, err, c.want)
		}
	}
}
