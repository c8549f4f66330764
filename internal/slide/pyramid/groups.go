package pyramid

import (
	"fmt"
	"slices"

	"github.com/warp/warp/internal/coef"
	"github.com/warp/warp/internal/imaging"
	"github.com/warp/warp/internal/jpeg"
	"github.com/warp/warp/internal/slide/raster"
)

// In version 2 a family's images stay in the machine as coefficients, each in a slot, and only
// leave it under the context model.

// A Group is images that share a model.
type Group struct {
	Quantisers []Quantiser // one for each image
	Data       []byte
}

// groupPixels bounds a group, and so the memory that coding it takes.
const groupPixels = 1 << 20

// Among a family's slots, each level's residuals start at firstSlot, and the base is last.
var firstSlot = [Levels]int{0, raster.FamilyTiles, raster.FamilyTiles + 4}

const baseSlot = imaging.FamilySlots - 1

// GroupSlots divides the family's images into groups: the base, and then each level's residuals.
func (f *Family) GroupSlots(s *Settings, tile int) [][]int {
	groups := [][]int{{baseSlot}}
	for level := Levels - 1; level >= 0; level-- {
		slots := f.residualTiles(s, level)
		for i := range slots {
			slots[i] += firstSlot[level]
		}
		groups = slices.AppendSeq(groups, slices.Chunk(slots, max(groupPixels/(tile*tile), 1)))
	}
	return groups
}

// slots returns those of some of the batch's tiles, of which a family's first has the slot first.
func slots(level, first int, tiles []int32) []int32 {
	count, slots := span(level)*span(level), make([]int32, len(tiles))
	for i, tile := range tiles {
		slots[i] = int32(int(tile)/count*imaging.FamilySlots + first + int(tile)%count)
	}
	return slots
}

// eachGroup lists the batch's groups, and has fill complete each.
func (c *Coder) eachGroup(tile int, fill func(f *Family, number int, g *imaging.Group)) (groups []imaging.Group, owners []*Family) {
	for i := range c.families {
		f := &c.families[i]
		for number, slots := range f.GroupSlots(c.Settings, tile) {
			var g imaging.Group
			for _, slot := range slots {
				g.Slots = append(g.Slots, int32(i*imaging.FamilySlots+slot))
			}
			fill(f, number, &g)
			groups, owners = append(groups, g), append(owners, f)
		}
	}
	return groups, owners
}

// compress gives the families their groups.
func (c *Coder) compress(tile int) {
	groups, owners := c.eachGroup(tile, func(_ *Family, _ int, g *imaging.Group) {
		for _, slot := range g.Slots {
			g.Formats = append(g.Formats, c.formats[slot])
		}
	})
	var sizes []int
	c.Data, sizes = c.Machine.Compress(c.Data, groups)
	for i, data := range c.lastParts(sizes) {
		g := Group{Data: data}
		for _, format := range groups[i].Formats {
			g.Quantisers = append(g.Quantisers, quantiserOf(format))
		}
		owners[i].Groups = append(owners[i].Groups, g)
	}
	c.lap("context model")
}

// decompress fills the slots from the families' groups. Slots with equal quantisers share a format.
func (c *Coder) decompress(tile int) error {
	known := map[Quantiser]*jpeg.Format{}
	groups, owners := c.eachGroup(tile, func(f *Family, number int, g *imaging.Group) {
		g.Data = f.Groups[number].Data
		for i, q := range f.Groups[number].Quantisers {
			if known[q] == nil {
				known[q] = q.Format()
			}
			g.Formats, c.formats[g.Slots[i]] = append(g.Formats, known[q]), known[q]
		}
	})
	if failed := c.Machine.Decompress(groups); failed >= 0 {
		return fmt.Errorf("family %d has %w", owners[failed].Number, coef.ErrMalformed)
	}
	c.lap("context model")
	return nil
}

// Check decodes the groups of a batch, and no more.
func (c *Coder) Check(grid raster.Grid, families []Family) error {
	if c.Version == Version1 {
		return nil
	}
	c.begin(families)
	return c.finish(c.decompress(grid.Tile))
}

// byFormat calls restore for the batch's tiles of a level that share each format.
func (c *Coder) byFormat(level, first int, restore func(tiles, slots []int32, format *jpeg.Format)) {
	all, tiles := c.tiles(level), map[*jpeg.Format][]int32{}
	for i, slot := range slots(level, first, all) {
		tiles[c.formats[slot]] = append(tiles[c.formats[slot]], all[i])
	}
	for format, tiles := range tiles {
		restore(tiles, slots(level, first, tiles), format)
	}
}

func (c *Coder) restoreBase(grid raster.Grid) error {
	if err := c.decompress(grid.Tile); err != nil {
		return err
	}
	c.byFormat(2, baseSlot, func(tiles, slots []int32, format *jpeg.Format) {
		c.Machine.Restore(c.stack(rebuilt, 2), nil, tiles, slots, format)
	})
	return nil
}

func (c *Coder) restoreResiduals(_ raster.Grid, level int) error {
	whole := c.stack(rebuilt, level)
	c.byFormat(level, firstSlot[level], func(tiles, slots []int32, format *jpeg.Format) {
		prediction := &whole
		if c.Version.storesPixels(format) {
			prediction = nil
		}
		c.Machine.Restore(whole, prediction, tiles, slots, format)
	})
	return nil
}
