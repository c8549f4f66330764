// Package pyramid is the slide codec: the steps that take a batch of families to their
// residuals and back, on any engine's machine.
//
// A family is 4×4 tiles at full resolution (L0), 2×2 at half (L1) and one at a quarter (L2).
// L2 is stored, and each finer level is stored as its difference from the coarser one, enlarged.
package pyramid

import (
	"errors"
	"fmt"
	"image"
	"math"
	"slices"
	"time"

	"github.com/warp/warp/internal/imaging"
	"github.com/warp/warp/internal/jpeg"
	"github.com/warp/warp/internal/planar"
	"github.com/warp/warp/internal/slide/profile"
	"github.com/warp/warp/internal/slide/raster"
)

// Levels is the number of levels in a family.
const Levels = 3

// A Family is a coded one. Version 1 stores its images as JPEG files, and version 2 as groups.
type Family struct {
	Number  int
	Present uint16 // a bit for each L0 tile with data
	Fine    uint16 // and for each that is delivered at quality 100
	Base    []byte
	// Residuals are by level and tile, for the tiles that the family has: grey for a change
	// of luma, or else colour.
	Residuals [Levels][raster.FamilyTiles][]byte
	Groups    []Group
	Scores    [raster.FamilyTiles]imaging.Score // of L0 as it is delivered
}

// Tiles returns the tiles of a level that have data beneath them.
func (f *Family) Tiles(level int) (tiles []int) {
	var found uint16
	for k := range raster.FamilyTiles {
		found |= f.Present >> k & 1 << (k/raster.Span>>level*span(level) + k%raster.Span>>level)
	}
	for k := range raster.FamilyTiles {
		if found>>k&1 == 1 {
			tiles = append(tiles, k)
		}
	}
	return tiles
}

// Files lists the family's files in the order of a bundle.
func (f *Family) Files(s *Settings) []*[]byte {
	files := []*[]byte{&f.Base}
	for level := Levels - 1; level >= 0; level-- {
		for _, k := range f.residualTiles(s, level) {
			files = append(files, &f.Residuals[level][k])
		}
	}
	return files
}

func (f *Family) residualTiles(s *Settings, level int) []int {
	if level == 2 && s.L2Quality == 0 {
		return nil
	}
	return f.Tiles(level)
}

func span(level int) int { return raster.Span >> level }

// ErrEngine reports a failure of the machine, not of the data.
var ErrEngine = errors.New("the GPU cannot code the slide")

// A Coder drives one machine. What it returns is valid until its next batch.
type Coder struct {
	Machine  imaging.Machine
	Version  Version
	Settings *Settings
	Profile  *profile.Profile
	// Inspect, if set, sees the images of each family at each step of encoding.
	Inspect func(family int, name string, m planar.Image) error
	// WantFiles has version 2 make the families' JPEG files too, which it does not store.
	WantFiles bool
	// Data holds the batch's files and groups. A caller that swaps it for another keeps them past the next batch.
	Data []byte

	formats  []*jpeg.Format // of each slot
	stacks   map[stackName]imaging.Stack
	families []Family
	since    time.Time
}

// The roles of stacks.
const (
	source    = "source"
	predicted = "predicted"
	rebuilt   = "rebuilt"
	spare     = "spare"
	luma      = "luma-residual"
	colour    = "colour-residual"
)

func residualRole(f *jpeg.Format) string {
	if f.Components == 1 {
		return luma
	}
	return colour
}

type stackName struct {
	role  string
	level int
}

func (c *Coder) stack(role string, level int) imaging.Stack {
	s, ok := c.stacks[stackName{role, level}]
	if !ok {
		channels := 3
		if role == luma {
			channels = 1
		}
		s = c.Machine.NewStack(span(level), channels)
		c.stacks[stackName{role, level}] = s
	}
	return s
}

func (c *Coder) begin(families []Family) {
	if c.stacks == nil {
		c.stacks = map[stackName]imaging.Stack{}
	}
	c.families, c.Data, c.since = families, c.Data[:0], time.Now()
	c.formats = make([]*jpeg.Format, len(families)*imaging.FamilySlots)
	c.Machine.Begin(len(families))
}

// finish prefers the machine's failure, since that makes any data look damaged.
func (c *Coder) finish(err error) error {
	if cause := c.Machine.Wait(); cause != nil {
		return fmt.Errorf("%w: %w", ErrEngine, cause)
	}
	return err
}

func (c *Coder) lap(stage string) {
	if c.Profile != nil {
		_ = c.Machine.Wait() // finish reports it
		c.Profile.Lap(stage, &c.since)
	}
}

// tiles lists the batch's tiles of a level that have data.
func (c *Coder) tiles(level int) (tiles []int32) {
	for i := range c.families {
		for _, k := range c.families[i].Tiles(level) {
			tiles = append(tiles, int32(i*span(level)*span(level)+k))
		}
	}
	return tiles
}

// locate returns the family of one of the batch's tiles, and its number there.
func (c *Coder) locate(level int, tile int32) (*Family, int) {
	count := span(level) * span(level)
	return &c.families[int(tile)/count], int(tile) % count
}

// lastParts returns the parts that have just been appended to data.
func (c *Coder) lastParts(sizes []int) [][]byte {
	parts, end := make([][]byte, len(sizes)), len(c.Data)
	for i, size := range slices.Backward(sizes) {
		parts[i], end = c.Data[end-size:end:end], end-size
	}
	return parts
}

// loadSource begins a batch with its tiles in a role's stacks, at all three levels.
func (c *Coder) loadSource(grid raster.Grid, inputs []raster.Family, role string) error {
	families, sizes := make([]Family, len(inputs)), make([]image.Point, len(inputs))
	tiles := make([]imaging.Tile, 0, len(inputs)*raster.FamilyTiles)
	for i, input := range inputs {
		families[i], sizes[i] = Family{Number: input.Number, Present: input.Present}, grid.FamilySize(input.Number)
		for _, tile := range input.Tiles {
			tile.Number = len(tiles)
			tiles = append(tiles, tile)
		}
	}
	c.begin(families)
	if failed := c.Machine.Load(c.stack(role, 0), tiles); failed >= 0 {
		f, k := c.locate(0, int32(failed))
		return grid.Fault(f.Number, k, jpeg.ErrScan)
	}
	c.lap("decode tiles")
	c.halve(role, sizes)
	return nil
}

// halve makes a role's L1 and L2 from its L0, of which each family has data in the given size.
func (c *Coder) halve(role string, sizes []image.Point) {
	c.Machine.Extend(c.stack(role, 0), sizes)
	for level := 1; level < Levels; level++ {
		c.Machine.Halve(c.stack(role, level), c.stack(role, level-1))
	}
	c.lap("downsample")
}

// sharpen replaces the L2 image of a role, if this is the time for it.
func (c *Coder) sharpen(role string, beforeStoring bool) {
	if s := c.Settings; s.Sharpen > 0 && s.SaveSharpened == beforeStoring {
		blunt, sharp := c.stack(role, 2), c.stack(spare, 2)
		c.Machine.Sharpen(sharp, blunt, int(math.Round(256*s.Sharpen)))
		c.stacks[stackName{role, 2}], c.stacks[stackName{spare, 2}] = sharp, blunt
	}
}
