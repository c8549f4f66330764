package slidecpu

import (
	"encoding/binary"

	"github.com/warp/warp/internal/imaging"
	"github.com/warp/warp/internal/planar"
)

// moments are sums over the samples of two images.
type moments struct{ a, b, squares, products int32 }

func (m *machine) Compare(a, b imaging.Stack, regions []imaging.Region) []imaging.Score {
	scores := make([]imaging.Score, len(regions))
	for i, r := range regions {
		width, height := int(r.Width), int(r.Height)
		first, second := m.tileOf(a, r.Tile).Sub(0, 0, width, height), m.tileOf(b, r.Tile).Sub(0, 0, width, height)
		for c := range a.Channels {
			comparePlanes(&scores[i], first, second, c)
		}
	}
	return scores
}

// comparePlanes sums 4×4 cells, of which every 2×2 make a window.
func comparePlanes(score *imaging.Score, a, b planar.Image, c int) {
	above, cells := make([]moments, a.Width/4), make([]moments, a.Width/4)
	for y := 0; y+4 <= a.Height; y += 4 {
		clear(cells)
		for row := range 4 {
			addRow(cells, a.Row(c, y+row), b.Row(c, y+row))
		}
		for x, cell := range cells {
			score.SquaredError += int64(cell.squares - 2*cell.products)
			if x > 0 && y > 0 {
				score.SSIM += ssim(cell.plus(cells[x-1]).plus(above[x]).plus(above[x-1]))
			}
		}
		above, cells = cells, above
	}
	for y := range a.Height {
		first, second, covered := a.Row(c, y), b.Row(c, y), 0
		if y < a.Height&^3 {
			covered = a.Width &^ 3
		}
		for x := covered; x < len(first); x++ {
			difference := int64(first[x]) - int64(second[x])
			score.SquaredError += difference * difference
		}
	}
}

// addRow finds each dot product with one multiplication: that of three samples in 20-bit
// lanes with three in the opposite order has it in its third lane.
func addRow(cells []moments, first, second []byte) {
	const lane = 1<<20 - 1
	for x := range cells {
		p, q := uint64(binary.LittleEndian.Uint32(first[4*x:])), uint64(binary.LittleEndian.Uint32(second[4*x:]))
		pUp, pDown, pLast := p&0xff|p&0xff00<<12|p&0xff0000<<24, p&0xff<<40|p&0xff00<<12|p>>16&0xff, p>>24
		qUp, qDown, qLast := q&0xff|q&0xff00<<12|q&0xff0000<<24, q&0xff<<40|q&0xff00<<12|q>>16&0xff, q>>24
		cell := &cells[x]
		cell.a += int32(pUp*(1<<40+1<<20+1)>>40&lane + pLast)
		cell.b += int32(qUp*(1<<40+1<<20+1)>>40&lane + qLast)
		cell.squares += int32((pUp*pDown+qUp*qDown)>>40&lane + pLast*pLast + qLast*qLast)
		cell.products += int32(pUp*qDown>>40&lane + pLast*qLast)
	}
}

func (m moments) plus(n moments) moments {
	return moments{m.a + n.a, m.b + n.b, m.squares + n.squares, m.products + n.products}
}

// ssim has one inexact step, a division that IEEE 754 fixes.
func ssim(m moments) int64 {
	const c1, c2 = 26634, 239708 // (0.01 × 255 × 64)² and (0.03 × 255 × 64)²
	a, b := int64(m.a), int64(m.b)
	above := (2*a*b + c1) * (2*(64*int64(m.products)-a*b) + c2)
	below := (a*a + b*b + c1) * (64*int64(m.squares) - a*a - b*b + c2)
	return int64(float64(above) / float64(below) * imaging.SSIMUnit)
}
