package pyramid

import "github.com/warp/warp/internal/jpeg"

// A Version is that of the codec, and of the bundles that hold its families.
type Version int

// Version 1 stores luma residuals with JPEG's tables, and colour only in L2. Version 2 stores
// colour residuals with nearly even steps, which give the least squared error for their size.
const (
	Version1 Version = 1
	Version2 Version = 2
)

// Version 2's steps at quality 50. Most of the bytes go to L0: whatever a coarser level spends
// on detail, the enlargement blurs, and L0 must correct it again.
const baseStep = 250

var residualSteps = [Levels]int{20, 128, 32}

// A Quantiser is all that a decoder of version 2 needs to know of a stored tile's format.
type Quantiser struct {
	Colour jpeg.Colour
	Step   uint8 // of the DC coefficient; the last coefficient's is half as large again
}

// Format returns the quantiser's tables.
func (q Quantiser) Format() *jpeg.Format {
	f := jpeg.NewFormat(q.Colour, 100)
	for k := range 64 {
		step := uint16(min((int(q.Step)*(128+k)+64)/128, 255))
		f.Quant[0][k], f.Quant[1][k], f.Quant[2][k] = step, step, step
	}
	if q.Step > 1 {
		f.Rounding = towardsZero
	}
	return f
}

// quantiserOf is the reverse of Quantiser.Format.
func quantiserOf(f *jpeg.Format) Quantiser {
	q := Quantiser{jpeg.YCbCr444, uint8(f.Quant[0][0])}
	if f.RGB == 1 {
		q.Colour = jpeg.RGB
	} else if f.H == 2 {
		q.Colour = jpeg.YCbCr420
	}
	return q
}

// storesPixels reports whether a file of this format holds a tile itself instead of a residual.
// That is the last resort for a floor on quality, since a residual is clamped to ±128.
func (v Version) storesPixels(f *jpeg.Format) bool { return v == Version2 && f.RGB == 1 }

// towardsZero rounds a magnitude up only from ⅝ of a step, which saves far more bytes than the quality it costs.
const towardsZero = 3

// newFormat has JPEG's own tables.
func newFormat(colour jpeg.Colour, quality int) *jpeg.Format {
	f := jpeg.NewFormat(colour, quality)
	if quality < 100 {
		f.Rounding = towardsZero
	}
	return f
}

// scaled scales the step of quality 50 as libjpeg scales its tables.
func scaled(step, quality int) uint8 {
	percent := 200 - 2*quality
	if quality < 50 {
		percent = 5000 / quality
	}
	return uint8(min(max((step*percent+50)/100, 1), 255))
}

func (c *Coder) baseFormat() *jpeg.Format {
	s, colour := c.Settings, jpeg.YCbCr444
	if s.Subsampling == 420 {
		colour = jpeg.YCbCr420
	}
	if c.Version == Version1 {
		return newFormat(colour, s.BaseQuality)
	}
	return Quantiser{colour, scaled(baseStep, s.BaseQuality)}.Format()
}

func (c *Coder) residualFormat(level int) *jpeg.Format {
	s := c.Settings
	switch quality := [Levels]int{s.L0Quality, s.L1Quality, s.L2Quality}[level]; {
	case c.Version == Version2:
		return Quantiser{jpeg.YCbCr444, scaled(residualSteps[level], quality)}.Format()
	case level == 2:
		return newFormat(jpeg.RGB, quality)
	default:
		return newFormat(jpeg.Grey, quality)
	}
}

// DeliveredColour is the layout of rebuilt tiles. It keeps what colour the residuals hold: a
// floor on quality may need more than even the rounding to YCbCr leaves.
func (v Version) DeliveredColour(s *Settings) jpeg.Colour {
	switch {
	case s.MinPSNR > 0:
		return jpeg.RGB
	case v == Version1:
		return jpeg.YCbCr420
	}
	return jpeg.YCbCr444
}

// Delivery returns the format of rebuilt tiles, or of those that are marked fine.
func (v Version) Delivery(s *Settings, fine bool) *jpeg.Format {
	if fine {
		return newFormat(v.DeliveredColour(s), 100)
	}
	return newFormat(v.DeliveredColour(s), s.OutQuality)
}
