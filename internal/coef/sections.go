package coef

import "iter"

const (
	// RegionSide is the most blocks along a side of a region.
	RegionSide = 64
	// SectionBlocks is how many blocks a section needs before the next region starts a new one.
	SectionBlocks = 2048
	// MaxStreams is the most streams among which a section's rows of MCUs take turns.
	MaxStreams = 8
)

// A Grid is an image's MCUs, cut evenly into regions. Those at the right and the bottom may be smaller.
type Grid struct {
	Across, Down  int // of the image
	Width, Height int // of a region
}

// NewGrid returns the fewest regions of at most side × side blocks of the first component.
// There must be at least one MCU.
func NewGrid(across, mcus int, first *Component, side int) Grid {
	down := divideUp(mcus, across)
	return Grid{across, down, evenPart(across, side/first.H), evenPart(down, side/first.V)}
}

func divideUp(n, unit int) int { return (n + unit - 1) / unit }

func evenPart(length, limit int) int { return divideUp(length, divideUp(length, limit)) }

// Count returns the number of regions.
func (g Grid) Count() int { return divideUp(g.Across, g.Width) * divideUp(g.Down, g.Height) }

// A Rectangle is measured in MCUs.
type Rectangle struct{ X, Y, Width, Height int }

// Regions yields them row by row.
func (g Grid) Regions(yield func(Rectangle) bool) {
	for y := 0; y < g.Down; y += g.Height {
		for x := 0; x < g.Across; x += g.Width {
			if !yield(Rectangle{x, y, min(g.Width, g.Across-x), min(g.Height, g.Down-y)}) {
				return
			}
		}
	}
}

// A region is coded without a look at any other.
type region struct {
	image *Image
	Rectangle
}

func (r region) blocks() int { return r.Width * r.Height * r.image.MCUBlocks() }

func regions(images []Image, side int) iter.Seq[region] {
	return func(yield func(region) bool) {
		for i := range images {
			m := &images[i]
			if len(m.Blocks) == 0 {
				continue
			}
			for r := range NewGrid(m.Across, len(m.Blocks)/m.MCUBlocks(), &m.Components[0], side).Regions {
				if !yield(region{m, r}) {
					return
				}
			}
		}
	}
}

// sections groups the regions. It reuses the slice that it yields.
func sections(images []Image) iter.Seq[[]region] {
	return func(yield func([]region) bool) {
		var section []region
		blocks := 0
		for r := range regions(images, RegionSide) {
			if section, blocks = append(section, r), blocks+r.blocks(); blocks >= SectionBlocks {
				if !yield(section) {
					return
				}
				section, blocks = section[:0], 0
			}
		}
		if blocks > 0 {
			yield(section)
		}
	}
}

// StreamWork returns the most symbols that the encoder gives a stream, as far as there are streams to spare.
func StreamWork(short bool) int {
	if short {
		return 8 << 10
	}
	return 16 << 10
}

// streamsFor chooses how many streams a section gets. Each costs about 13 bytes, and the longest
// decides how long a GPU takes, on which a block costs as much as four symbols do.
func streamsFor(section []region, symbols, streamWork int) int {
	work, height, streams := symbols, 0, 1
	for _, r := range section {
		work, height = work+4*r.blocks(), max(height, r.Height)
	}
	for 2*streams <= min(height, MaxStreams) && work > streams*streamWork {
		streams *= 2
	}
	return streams
}
