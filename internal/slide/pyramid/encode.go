package pyramid

import (
	"fmt"
	"math"

	"github.com/warp/warp/internal/imaging"
	"github.com/warp/warp/internal/jpeg"
	"github.com/warp/warp/internal/slide/raster"
)

// Encode codes a batch. Each level is predicted from what a decoder will have of the one
// before, so errors do not add up.
func (c *Coder) Encode(grid raster.Grid, inputs []raster.Family) ([]Family, error) {
	if err := c.loadSource(grid, inputs, source); err != nil {
		return nil, c.finish(err)
	}
	m, s := c.Machine, c.Settings
	if s.Refine {
		m.Refine(c.stack(source, 2), c.stack(source, 1), s.MaxDelta)
		c.lap("refine L2")
	}
	c.sharpen(source, true)
	c.storeBase()
	c.sharpen(rebuilt, false)
	c.lap("code L2")

	m.Double(c.stack(rebuilt, 1), c.stack(rebuilt, 2))
	c.storeResiduals(1, c.tiles(1), rebuilt, c.residualFormat(1))
	c.lap("code L1")

	prediction := rebuilt
	if s.MinPSNR > 0 || c.Inspect != nil { // they need it again
		prediction = predicted
	}
	m.Double(c.stack(prediction, 0), c.stack(rebuilt, 1))
	c.storeResiduals(0, c.tiles(0), prediction, c.residualFormat(0))
	c.lap("code L0")

	poor := c.measure(grid, c.tiles(0), false)
	c.lap("measure quality")
	if s.MinPSNR > 0 {
		c.raiseToFloor(grid, poor)
		c.lap("lift poor tiles")
	}
	err := c.inspect()
	if err == nil && c.Version == Version2 {
		c.compress(grid.Tile)
	}
	return c.families, c.finish(err)
}

// store quantises tiles of the source into the slots from first on, or as version 1's files, and
// leaves them rebuilt. It returns the files, if there are any.
func (c *Coder) store(level, first int, q imaging.Quantising) [][]byte {
	q.Source, q.Decoded = c.stack(source, level), new(c.stack(rebuilt, level))
	if c.Version == Version1 || c.WantFiles {
		q.Files = &c.Data
	}
	if c.Version == Version2 {
		q.Slots = slots(level, first, q.Tiles)
		for _, slot := range q.Slots {
			c.formats[slot] = q.Format
		}
	}
	return c.lastParts(c.Machine.Quantise(q))
}

func (c *Coder) storeBase() {
	tiles := c.tiles(2)
	for i, file := range c.store(2, baseSlot, imaging.Quantising{Tiles: tiles, Format: c.baseFormat()}) {
		c.families[i].Base = file
	}
	if c.Settings.L2Quality > 0 {
		c.storeResiduals(2, tiles, rebuilt, c.residualFormat(2))
	}
}

// storeResiduals codes the source less the stack in the role from, and leaves their sum rebuilt.
func (c *Coder) storeResiduals(level int, tiles []int32, from string, format *jpeg.Format) {
	q := imaging.Quantising{Tiles: tiles, Format: format}
	if !c.Version.storesPixels(format) {
		if q.Prediction = new(c.stack(from, level)); c.Inspect != nil {
			q.Residual = new(c.stack(residualRole(format), level))
		}
	}
	for i, file := range c.store(level, firstSlot[level], q) {
		f, k := c.locate(level, tiles[i])
		f.Residuals[level][k] = file
	}
}

// measure replaces L0 tiles by what will be delivered, scores them, and returns those below the floor.
func (c *Coder) measure(grid raster.Grid, tiles []int32, fine bool) (poor []int32) {
	whole := c.stack(rebuilt, 0)
	c.Machine.Quantise(imaging.Quantising{Source: whole, Tiles: tiles, Format: c.Version.Delivery(c.Settings, fine), Decoded: &whole})
	regions := make([]imaging.Region, len(tiles))
	for i, tile := range tiles {
		f, k := c.locate(0, tile)
		size := grid.Bounds(f.Number, k).Size()
		regions[i] = imaging.Region{Tile: tile, Width: int32(size.X), Height: int32(size.Y)}
	}
	for i, score := range c.Machine.Compare(c.stack(source, 0), whole, regions) {
		f, k := c.locate(0, tiles[i])
		if f.Scores[k] = score; fine {
			f.Fine |= 1 << k
		}
		if PSNR(score.SquaredError, int64(regions[i].Width*regions[i].Height)) < c.Settings.MinPSNR {
			poor = append(poor, tiles[i])
		}
	}
	return poor
}

// MaxPSNR stands for no error at all.
const MaxPSNR = 99

// PSNR takes the squared error over the three channels of some pixels.
func PSNR(squaredError, pixels int64) float64 {
	if squaredError == 0 {
		return MaxPSNR
	}
	return min(10*math.Log10(255*255*3*float64(pixels)/float64(squaredError)), MaxPSNR)
}

func (c *Coder) inspect() error {
	if c.Inspect == nil {
		return nil
	}
	residual := colour
	if c.Version == Version1 {
		residual = luma
	}
	for _, name := range []stackName{
		{source, 2}, {rebuilt, 2}, {source, 1}, {residual, 1}, {rebuilt, 1}, {source, 0}, {predicted, 0}, {residual, 0}, {rebuilt, 0},
	} {
		for i, f := range c.families {
			if err := c.Inspect(f.Number, fmt.Sprintf("L%d-%s", name.level, name.role), c.Machine.Read(c.stacks[name], i)); err != nil {
				return err
			}
		}
	}
	return nil
}
