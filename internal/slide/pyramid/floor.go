package pyramid

import (
	"bytes"
	"slices"

	"github.com/warp/warp/internal/jpeg"
	"github.com/warp/warp/internal/slide/raster"
)

// A retry is a finer way to code an L0 tile that is below the least PSNR asked for.
type retry struct {
	format *jpeg.Format
	fine   bool // the tile is delivered at quality 100
	// skippable says that it gains at most 1 dB over the one before, so a tile that lacks more need not try it.
	skippable bool
}

// retries lists them from coarse to fine.
func (c *Coder) retries() (all []retry) {
	if c.Version == Version1 {
		for _, quality := range []int{55, 70, 80} {
			if quality > c.Settings.L0Quality {
				all = append(all, retry{format: newFormat(jpeg.Grey, quality)})
			}
		}
		for _, quality := range []int{60, 75, 85, 90, 94, 97} {
			all = append(all, retry{format: newFormat(jpeg.YCbCr444, quality)})
		}
		return append(all, retry{format: newFormat(jpeg.YCbCr444, 97), fine: true}, retry{format: newFormat(jpeg.RGB, 100), fine: true})
	}
	// Below this step the delivered JPEG loses about as much as the residual does. A finer one costs the bundle nothing.
	fineStep := scaled(80, c.Settings.OutQuality)
	for step, wasFine := scaled(residualSteps[0], c.Settings.L0Quality), false; step > 1; {
		step -= max(step/10, 1)
		fine := step <= fineStep
		all, wasFine = append(all, retry{Quantiser{jpeg.YCbCr444, step}.Format(), fine, step >= 8 && fine == wasFine}), fine
	}
	return append(all, retry{format: Quantiser{jpeg.RGB, 1}.Format(), fine: true})
}

// raiseToFloor codes each poor tile again, ever finer, until it has the least PSNR asked for.
func (c *Coder) raiseToFloor(grid raster.Grid, poor []int32) {
	gained := map[int32]float64{} // at most, by the retries that a tile has skipped
	for _, r := range c.retries() {
		var waiting []int32
		trying := slices.DeleteFunc(poor, func(tile int32) bool {
			f, k := c.locate(0, tile)
			psnr, _ := f.Quality(grid, k)
			if gained[tile]++; r.skippable && psnr+gained[tile] < c.Settings.MinPSNR {
				waiting = append(waiting, tile)
				return true
			}
			delete(gained, tile)
			return false
		})
		if poor = waiting; len(trying) > 0 {
			c.storeResiduals(0, trying, predicted, r.format)
			poor = append(poor, c.measure(grid, trying, r.fine)...)
			c.compact()
		}
	}
}

// compact moves the families' files out of data, where those of failed retries would pile up.
func (c *Coder) compact() {
	for i := range c.families {
		for _, file := range c.families[i].Files(c.Settings) {
			*file = bytes.Clone(*file)
		}
	}
	c.Data = c.Data[:0]
}
