package raster

import (
	"bytes"
	"image"
	"image/color"
	"image/jpeg"
	"io"
	"strings"
	"testing"

	"github.com/warp/warp/internal/planar"
	"github.com/warp/warp/internal/testtree"
)

func TestAThumbnailKeepsItsSizeAndItsEdges(t *testing.T) {
	const grey, tolerance = 90, 16
	for _, size := range []image.Point{{1, 1}, {32, 16}, {37, 21}} {
		r, err := New(size.X, size.Y, size.X, size.Y)
		testtree.Must(t, err)
		r.Files, r.Pieces[0].Length = []*io.SectionReader{io.NewSectionReader(strings.NewReader("x"), 0, 1)}, 1
		r.Decode = func(_ []byte, into planar.Image) error {
			planar.Fill(into.Pix, grey)
			return nil
		}
		data, err := r.Thumbnail()
		testtree.Must(t, err)
		m, err := jpeg.Decode(bytes.NewReader(data))
		testtree.Must(t, err)
		corner := int(color.GrayModel.Convert(m.At(size.X-1, size.Y-1)).(color.Gray).Y)
		if m.Bounds().Size() != size || corner < grey-tolerance || corner > grey+tolerance {
			t.Errorf("%v became %v, with %d in its corner", size, m.Bounds().Size(), corner)
		}
	}
}
