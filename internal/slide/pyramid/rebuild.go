package pyramid

import (
	"errors"
	"fmt"
	"image"
	"slices"

	"github.com/warp/warp/internal/imaging"
	"github.com/warp/warp/internal/jpeg"
	"github.com/warp/warp/internal/slide/raster"
)

// Rebuild returns the tiles of a batch at its three levels.
func (c *Coder) Rebuild(grid raster.Grid, families []Family) ([]raster.Tile, error) {
	c.begin(families)
	base, addResiduals := c.restoreBase, c.restoreResiduals
	if c.Version == Version1 {
		base, addResiduals = c.loadBase, c.loadResiduals
	}
	err := base(grid)
	if err == nil && c.Settings.L2Quality > 0 {
		err = addResiduals(grid, 2)
	}
	c.sharpen(rebuilt, false)
	c.lap("rebuild L2")
	for level := 1; level >= 0 && err == nil; level-- {
		c.Machine.Double(c.stack(rebuilt, level), c.stack(rebuilt, level+1))
		err = addResiduals(grid, level)
		c.lap(fmt.Sprintf("rebuild L%d", level))
	}
	if err != nil {
		return nil, c.finish(err)
	}
	tiles := slices.Concat(c.deliver(grid, false, 0), c.deliver(grid, true, 0))
	if c.Version == Version2 {
		c.halveRebuilt(grid)
	}
	return byFamily(append(tiles, c.deliver(grid, false, 1, 2)...)), c.finish(nil)
}

// halveRebuilt makes L1 and L2 anew from L0. In version 2 they are stored only well enough to predict it.
// It changes L0 beyond the image's edges, so L0 must have been delivered.
func (c *Coder) halveRebuilt(grid raster.Grid) {
	var blank []imaging.Tile
	var sizes []image.Point
	for i, f := range c.families {
		for k := range raster.FamilyTiles {
			if f.Present>>k&1 == 0 {
				blank = append(blank, imaging.Tile{Number: i*raster.FamilyTiles + k})
			}
		}
		sizes = append(sizes, grid.FamilySize(f.Number))
	}
	if blank != nil {
		c.Machine.Load(c.stack(rebuilt, 0), blank)
	}
	c.halve(rebuilt, sizes)
}

// Reduce returns the tiles of the one or two levels above a batch's, numbered from its own.
// It uses the stacks that Rebuild has, to take no more memory.
func (c *Coder) Reduce(grid raster.Grid, inputs []raster.Family, levels int) ([]raster.Tile, error) {
	if err := c.loadSource(grid, inputs, rebuilt); err != nil {
		return nil, c.finish(err)
	}
	return byFamily(c.deliver(grid, false, []int{1, 2}[:levels]...)), c.finish(nil)
}

// loadBase and loadResiduals read the files of version 1.
func (c *Coder) loadBase(grid raster.Grid) error {
	bases, err := c.parse(grid, 2, func(f *Family, _ int) []byte { return f.Base })
	if err != nil {
		return err
	}
	if len(bases[colour]) != len(c.families) {
		return errors.New("a family's base is not in a layout that bases have")
	}
	return c.load(grid, 2, c.stack(rebuilt, 2), bases[colour])
}

func (c *Coder) loadResiduals(grid raster.Grid, level int) error {
	whole := c.stack(rebuilt, level)
	residuals, err := c.parse(grid, level, func(f *Family, k int) []byte { return f.Residuals[level][k] })
	if err != nil {
		return err
	}
	for role, tiles := range residuals {
		if err := c.load(grid, level, c.stack(role, level), tiles); err != nil {
			return err
		}
		numbers := make([]int32, len(tiles))
		for i, tile := range tiles {
			numbers[i] = int32(tile.Number)
		}
		c.Machine.Add(whole, c.stack(role, level), numbers)
	}
	return nil
}

// parse sorts a level's files by the role of the stack that they are loaded into.
func (c *Coder) parse(grid raster.Grid, level int, pick func(f *Family, k int) []byte) (map[string][]imaging.Tile, error) {
	tiles := map[string][]imaging.Tile{}
	for _, tile := range c.tiles(level) {
		f, k := c.locate(level, tile)
		file, err := jpeg.Parse(pick(f, k), nil)
		if err == nil && (file.Width != grid.Tile || file.Height != grid.Tile) {
			err = fmt.Errorf("a JPEG of %d×%d among tiles of %d", file.Width, file.Height, grid.Tile)
		}
		if err != nil {
			return nil, grid.Fault(f.Number, 0, err)
		}
		role := residualRole(&file.Format)
		tiles[role] = append(tiles[role], imaging.Tile{Number: int(tile), JPEG: file})
	}
	return tiles, nil
}

func (c *Coder) load(grid raster.Grid, level int, into imaging.Stack, tiles []imaging.Tile) error {
	if failed := c.Machine.Load(into, tiles); failed >= 0 {
		f, _ := c.locate(level, int32(tiles[failed].Number))
		return grid.Fault(f.Number, 0, jpeg.ErrScan)
	}
	return nil
}

// A delivered tile has its family's place in the batch.
type delivered struct {
	raster.Tile
	family int
}

// deliver codes those tiles of some levels that are fine, or those that are not.
func (c *Coder) deliver(grid raster.Grid, fine bool, levels ...int) (all []delivered) {
	parts := make([]imaging.Part, len(levels))
	for i, level := range levels {
		parts[i].Source = c.stack(rebuilt, level)
		for _, tile := range c.tiles(level) {
			if f, k := c.locate(level, tile); fine == (level == 0 && f.Fine>>k&1 == 1) {
				parts[i].Tiles = append(parts[i].Tiles, tile)
				all = append(all, delivered{raster.Tile{Level: level, At: grid.Place(f.Number, level, k)}, int(tile) / span(level) / span(level)})
			}
		}
	}
	if len(all) == 0 {
		return nil
	}
	var sizes []int
	c.Data, sizes = c.Machine.Files(c.Data, c.Version.Delivery(c.Settings, fine), parts)
	for i, file := range c.lastParts(sizes) {
		all[i].JPEG = file
	}
	c.lap("encode tiles")
	return all
}

// byFamily sorts tiles so that their order does not depend on the size of batches.
func byFamily(all []delivered) (tiles []raster.Tile) {
	slices.SortStableFunc(all, func(a, b delivered) int { return a.family - b.family })
	for _, d := range all {
		tiles = append(tiles, d.Tile)
	}
	return tiles
}
