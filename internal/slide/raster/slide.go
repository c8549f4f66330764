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
	Metadata
}

// Metadata is what travels beside the pixels. Any of it may be missing.
type Metadata struct {
	// Spacing is in micrometres from one column to the next, and from one row to the next.
	Spacing [2]float64 `json:"spacing"`

	Profile         []byte `json:"-"` // ICC
	Properties      []byte `json:"-"` // an Aperio description's "|name = value" pairs
	Attributes      []byte `json:"-"` // DICOM elements, in explicit little-endian form
	Label, Overview []byte `json:"-"` // JPEG
}

// Parts lists the fields that hold bytes.
func (m *Metadata) Parts() []*[]byte {
	return []*[]byte{&m.Profile, &m.Properties, &m.Attributes, &m.Label, &m.Overview}
}

// SetSpacing ignores values outside a nanometre to a millimetre.
func (m *Metadata) SetSpacing(x, y float64) {
	if min(x, y) >= 1e-3 && max(x, y) <= 1e3 {
		m.Spacing = [2]float64{x, y}
	}
}

// SetExtra stores a label or an overview, of which a slide has one at most.
func SetExtra(extra *[]byte, name string, r *Raster) error {
	const quality = 85
	switch {
	case *extra != nil:
		return fmt.Errorf("it has more than one %s", name)
	case r.Width*r.Height > MaxExtraPixels:
		return fmt.Errorf("its %s has more than %d pixels", name, MaxExtraPixels)
	}
	whole := planar.New(r.Width, r.Height, 3)
	if err := r.read(whole, 0, 0); err != nil {
		return fmt.Errorf("its %s: %w", name, err)
	}
	var file bytes.Buffer
	err := stdjpeg.Encode(&file, whole.RGBA(), &stdjpeg.Options{Quality: quality})
	*extra = file.Bytes()
	return err
}

// SameShape reports whether an image may be a smaller copy of another. Some scanners pad each
// level to whole tiles, so the proportions need only be near.
func SameShape(large, small image.Point) bool {
	skew := large.X*small.Y - large.Y*small.X
	return max(skew, -skew) <= max(4*(large.X+large.Y), large.X*small.Y/8)
}
