// Package slidecpu computes slide pyramids on one core.
package slidecpu

import (
	"image"

	"github.com/warp/warp/internal/coef"
	"github.com/warp/warp/internal/imaging"
	"github.com/warp/warp/internal/jpeg"
	"github.com/warp/warp/internal/planar"
)

type machine struct {
	tile, capacity, families int
	stacks                   [][]planar.Image
	slots                    [][]coef.Block // each grows when it is first used
	jpeg                     jpeg.Coder
	coef                     coef.Coder
	residual                 planar.Image // one tile
}

// New returns a machine for batches of up to capacity families.
func New(tile, capacity int) imaging.Machine {
	return &machine{
		tile: tile, capacity: capacity, residual: planar.New(tile, tile, 3),
		slots: make([][]coef.Block, capacity*imaging.FamilySlots), coef: coef.Coder{ShortStreams: true},
	}
}

func (m *machine) NewStack(span, channels int) imaging.Stack {
	images := make([]planar.Image, m.capacity)
	for i := range images {
		images[i] = planar.New(span*m.tile, span*m.tile, channels)
	}
	m.stacks = append(m.stacks, images)
	return imaging.Stack{Handle: uint64(len(m.stacks) - 1), Span: span, Channels: channels}
}

func (m *machine) Begin(families int) { m.families = families }
func (m *machine) Wait() error        { return nil }

func (m *machine) Read(s imaging.Stack, family int) planar.Image {
	return m.stacks[s.Handle][family]
}

func (m *machine) tileOf(s imaging.Stack, number int32) planar.Image {
	column, row := int(number)%s.Span, int(number)/s.Span
	return m.Read(s, row/s.Span).Sub(column*m.tile, row%s.Span*m.tile, m.tile, m.tile)
}

func (m *machine) Load(dst imaging.Stack, tiles []imaging.Tile) int {
	for i, t := range tiles {
		switch into := m.tileOf(dst, int32(t.Number)); {
		case t.JPEG != nil:
			if m.jpeg.Read(t.JPEG) != nil {
				return i
			}
			m.jpeg.Reconstruct(into)
		case t.Pixels.Pix != nil:
			into.Copy(t.Pixels)
		default:
			into.Blank()
		}
	}
	return -1
}

func (m *machine) Extend(s imaging.Stack, sizes []image.Point) {
	for family, size := range sizes {
		whole := m.Read(s, family)
		for c := range whole.Channels {
			for y := range whole.Height {
				if row := whole.Row(c, y); y < size.Y {
					planar.Fill(row[size.X:], row[size.X-1])
				} else {
					copy(row, whole.Row(c, size.Y-1))
				}
			}
		}
	}
}

func (m *machine) Add(dst, residual imaging.Stack, tiles []int32) {
	for _, tile := range tiles {
		add(m.tileOf(dst, tile), m.tileOf(dst, tile), m.tileOf(residual, tile))
	}
}

func subtract(dst, target, prediction planar.Image) {
	for y := range dst.Height {
		if dst.Channels == 1 {
			out := dst.Row(0, y)
			r, g, b := target.Row(0, y)[:len(out)], target.Row(1, y)[:len(out)], target.Row(2, y)[:len(out)]
			pr, pg, pb := prediction.Row(0, y)[:len(out)], prediction.Row(1, y)[:len(out)], prediction.Row(2, y)[:len(out)]
			for x := range out {
				out[x] = planar.Clamp(planar.Luma(r[x], g[x], b[x]) - planar.Luma(pr[x], pg[x], pb[x]) + 128)
			}
			continue
		}
		for c := range dst.Channels {
			out, wanted, predicted := dst.Row(c, y), target.Row(c, y), prediction.Row(c, y)
			for x := range out {
				out[x] = planar.Clamp(int32(wanted[x]) - int32(predicted[x]) + 128)
			}
		}
	}
}

func add(dst, prediction, residual planar.Image) {
	for c := range dst.Channels {
		for y := range dst.Height {
			out := dst.Row(c, y)
			predicted, change := prediction.Row(c, y)[:len(out)], residual.Row(c%residual.Channels, y)[:len(out)]
			for x := range out {
				out[x] = planar.Clamp(int32(predicted[x]) + int32(change[x]) - 128)
			}
		}
	}
}
