package raster

import (
	"bytes"
	"fmt"
	"image"
	stdjpeg "image/jpeg"

	"github.com/warp/warp/internal/jpeg"
	"github.com/warp/warp/internal/planar"
)

// A Slide is an opened source.
type Slide struct {
	Format string
	Image  *Raster // at full resolution
	Plain  bool    // a single image, not a tiled slide
	Turned bool    // it is not stored the right way up
	Metadata
}

// SetExtra stores a label or an overview, of which a slide has one at most.
func SetExtra(extra *[]byte, name string, r *Raster) (err error) {
	switch {
	case *extra != nil:
		return fmt.Errorf("it has more than one %s", name)
	case r.Width*r.Height > MaxExtraPixels:
		return fmt.Errorf("its %s has more than %d pixels", name, MaxExtraPixels)
	}
	if *extra, err = r.JPEG(); err != nil {
		return fmt.Errorf("its %s: %w", name, err)
	}
	return nil
}

// extraQuality is that of labels, overviews and thumbnails.
const extraQuality = 85

// Thumbnail is JPEG in half the time, with white beyond the edges in the last blocks.
func (r *Raster) Thumbnail() ([]byte, error) {
	const mcu = 16
	padded := planar.New(ceilDiv(r.Width, mcu)*mcu, ceilDiv(r.Height, mcu)*mcu, 3)
	if err := r.read(padded, 0, 0); err != nil {
		return nil, err
	}
	var coder jpeg.Coder
	format := jpeg.NewFormat(jpeg.YCbCr420, extraQuality)
	coder.Quantise(padded, format)
	coder.Import(format, r.Width, r.Height, coder.Export(nil).Blocks)
	return coder.Append(nil), nil
}

// JPEG codes the whole of a small image as one 4:2:0 file.
func (r *Raster) JPEG() ([]byte, error) {
	whole := planar.New(r.Width, r.Height, 3)
	if err := r.read(whole, 0, 0); err != nil {
		return nil, err
	}
	var file bytes.Buffer
	err := stdjpeg.Encode(&file, whole.RGBA(), &stdjpeg.Options{Quality: extraQuality})
	return file.Bytes(), err
}

// Size is in pixels.
func (r *Raster) Size() image.Point { return image.Pt(r.Width, r.Height) }
