package pyramid

import (
	"image"

	"github.com/warp/warp/internal/imaging"
	"github.com/warp/warp/internal/slide/raster"
)

// Quality compares a delivered slide with its source: at full resolution, in RGB, and over
// the tiles that have data.
type Quality struct {
	PSNR      float64 `json:"psnr"`       // of the mean squared error
	WholePSNR float64 `json:"whole_psnr"` // with the blank tiles too
	WorstPSNR float64 `json:"worst_tile_psnr"`
	SSIM      float64 `json:"ssim"`
	WorstSSIM float64 `json:"worst_tile_ssim"`
	Tiles     int     `json:"tiles"`
	// BelowFloor counts the tiles that nothing could lift to the least PSNR asked for.
	BelowFloor int `json:"tiles_below_floor"`
}

// A Tally adds up scores.
type Tally struct {
	Grid     raster.Grid
	Floor    float64
	Families int

	worst                               Quality
	squaredError, pixels, ssim, windows int64
}

// windows counts the SSIM windows in all channels of a tile.
func windows(size image.Point) int64 {
	return int64(3 * max(size.X/4-1, 0) * max(size.Y/4-1, 0))
}

func meanSSIM(sum, windows int64) float64 {
	if windows == 0 {
		return 1
	}
	return float64(sum) / float64(windows) / imaging.SSIMUnit
}

// Quality returns that of one L0 tile.
func (f *Family) Quality(grid raster.Grid, k int) (psnr, ssim float64) {
	size := grid.Bounds(f.Number, k).Size()
	return PSNR(f.Scores[k].SquaredError, int64(size.X*size.Y)), meanSSIM(f.Scores[k].SSIM, windows(size))
}

// Add counts a family.
func (t *Tally) Add(f *Family) {
	if t.Families++; t.Families == 1 {
		t.worst = Quality{WorstPSNR: MaxPSNR, WorstSSIM: 1}
	}
	for _, k := range f.Tiles(0) {
		size, q := t.Grid.Bounds(f.Number, k).Size(), &t.worst
		t.squaredError, t.pixels = t.squaredError+f.Scores[k].SquaredError, t.pixels+int64(size.X*size.Y)
		t.ssim, t.windows = t.ssim+f.Scores[k].SSIM, t.windows+windows(size)
		psnr, ssim := f.Quality(t.Grid, k)
		q.Tiles, q.WorstPSNR, q.WorstSSIM = q.Tiles+1, min(q.WorstPSNR, psnr), min(q.WorstSSIM, ssim)
		if psnr < t.Floor {
			q.BelowFloor++
		}
	}
}

// Pixels counts those of the tiles so far.
func (t *Tally) Pixels() int64 { return t.pixels }

// Quality returns that of the families so far.
func (t *Tally) Quality() Quality {
	q := t.worst
	q.PSNR, q.WholePSNR = PSNR(t.squaredError, t.pixels), PSNR(t.squaredError, int64(t.Grid.Width*t.Grid.Height))
	q.SSIM = meanSSIM(t.ssim, t.windows)
	return q
}
