package raster

import (
	"bytes"
	"fmt"
	"image"
	stdjpeg "image/jpeg"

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

// JPEG codes the whole of a small image as one 4:2:0 file.
func (r *Raster) JPEG() ([]byte, error) {
	const quality = 85
	whole := planar.New(r.Width, r.Height, 3)
	if err := r.read(whole, 0, 0); err != nil {
		return nil, err
	}
	var file bytes.Buffer
	err := stdjpeg.Encode(&file, whole.RGBA(), &stdjpeg.Options{Quality: quality})
	return file.Bytes(), err
}

// Size is in pixels.
func (r *Raster) Size() image.Point { return image.Pt(r.Width, r.Height) }
