package pyramid

import (
	"errors"
	"fmt"

	"github.com/warp/warp/internal/slide/raster"
)

// Automatic as L2Quality means no residual, except for a single image in version 1, where it means 95.
const Automatic = -1

// Settings are all that decides a bundle's bytes, besides the source. Qualities are on
// libjpeg's scale. The names in JSON are those of the command line's flags.
type Settings struct {
	BaseQuality   int     `json:"baseq"`
	Subsampling   int     `json:"subsamp"` // of L2: 444 or 420
	L2Quality     int     `json:"l2resq"`  // 0 for no residual
	L1Quality     int     `json:"l1q"`
	L0Quality     int     `json:"l0q"`
	OutQuality    int     `json:"out-quality"` // of the rebuilt slide's tiles
	Refine        bool    `json:"optl2"`
	MaxDelta      int     `json:"max-delta"`
	Sharpen       float64 `json:"sharpen"`
	SaveSharpened bool    `json:"save-sharpened"`
	MinPSNR       float64 `json:"min-psnr"`    // 0 for none
	Tile          int     `json:"tile"`        // for a source whose own tiles will not do
	MaxFamilies   int     `json:"max-parents"` // 0 for all
}

// Check names the first setting that is out of range.
func (s *Settings) Check() error {
	for _, limit := range []struct {
		name             string
		value, low, high float64
	}{
		{"baseq", float64(s.BaseQuality), 1, 100}, {"l2resq", float64(max(s.L2Quality, -s.L2Quality)), 0, 100},
		{"l1q", float64(s.L1Quality), 1, 100}, {"l0q", float64(s.L0Quality), 1, 100}, {"out-quality", float64(s.OutQuality), 1, 100},
		{"max-delta", float64(s.MaxDelta), 0, 255}, {"sharpen", s.Sharpen, 0, 16}, {"min-psnr", s.MinPSNR, 0, 50},
	} {
		if inRange := limit.value >= limit.low && limit.value <= limit.high; !inRange {
			return fmt.Errorf("%s must be from %v to %v, not %v", limit.name, limit.low, limit.high, limit.value)
		}
	}
	switch {
	case s.L2Quality < Automatic || s.MaxFamilies < 0:
		return errors.New("l2resq and max-parents cannot be negative")
	case s.Subsampling != 444 && s.Subsampling != 420:
		return fmt.Errorf("subsamp must be 444 or 420, not %d", s.Subsampling)
	case s.SaveSharpened && s.Sharpen == 0:
		return errors.New("save-sharpened needs an amount from sharpen")
	}
	return raster.Grid{Width: 1, Height: 1, Tile: s.Tile}.Check()
}
