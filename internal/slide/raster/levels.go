package raster

import (
	"cmp"
	"errors"
	"image"
	"math"
	"slices"

	"github.com/warp/warp/internal/planar"
)

// Two images are compared in patches of cells × cells means, each of cellSide × cellSide pixels
// of the smaller image. Means forgive JPEG's noise and the choice of filter.
const (
	cells, cellSide = 8, 4
	maxPatchSide    = 2048 // in the larger image
)

// SameShape reports whether an image may be a smaller copy of another. Some scanners pad each
// level to whole tiles, so the proportions need only be near.
func SameShape(large, small image.Point) bool {
	skew := large.X*small.Y - large.Y*small.X
	return max(skew, -skew) <= max(4*(large.X+large.Y), large.X*small.Y/8)
}

// ErrSecondRegion reports an image that would be lost if only the largest were coded.
var ErrSecondRegion = errors.New("it is a second region or another picture, not a smaller copy of the slide")

// CheckCopy fails unless small shows what large does, as a level or a thumbnail would. Sizes
// and flags cannot tell: a second region may have the same shape.
func CheckCopy(large, small *Raster) error {
	defer large.dropCache()
	defer small.dropCache()
	x, y := float64(large.Width)/float64(small.Width), float64(large.Height)/float64(small.Height)
	// Rounding and padding leave a level's true scale a little above the ratio of the sizes.
	whole, power := math.Round(max(x, y)), math.Exp2(math.Ceil(math.Log2(max(x, y))-0.05))
	scales := [][2]float64{{x, y}, {whole, whole}, {power, power}}
	for _, scale := range slices.Compact(scales) {
		if same, err := matches(large, small, scale); same || err != nil {
			return err
		}
	}
	return ErrSecondRegion
}

func matches(large, small *Raster, scale [2]float64) (bool, error) {
	covered := image.Pt(min(small.Width, int(float64(large.Width)/scale[0])), min(small.Height, int(float64(large.Height)/scale[1])))
	count := min(cells, covered.X/cellSide, covered.Y/cellSide, int(maxPatchSide/cellSide/max(scale[0], scale[1])))
	// So few cells cannot be judged, and so small an image holds nothing that the other lacks.
	const fewCells = 3
	tiny := max(small.Width, small.Height) < cells*cellSide || max(scale[0], scale[1]) > maxPatchSide/cellSide/fewCells
	if count < fewCells && tiny || count == 0 {
		return tiny, nil
	}
	corners, err := small.patches(covered, count*cellSide)
	if err != nil {
		return false, err
	}
	var difference, contrast, samples float64
	for _, corner := range corners {
		corner = corner.Div(cellSide).Mul(cellSide) // so that no cell straddles two tiles
		want, err := small.means(corner, count, [2]float64{1, 1})
		if err != nil {
			return false, err
		}
		got, err := large.means(corner, count, scale)
		if err != nil {
			return false, err
		}
		// Where the scanner skipped glass, a smaller level has the glass, or any fill that its writer liked.
		const glass, black = 215, 8
		skipped := large.hasBlank(corner, count*cellSide, scale)
		for i := range want {
			if skipped && got[i] > glass && (want[i] > glass || want[i] < black) {
				want[i] = got[i]
			}
		}
		var mean float64
		for _, v := range want {
			mean += v / float64(len(want))
		}
		for i, v := range want {
			difference, contrast, samples = difference+(v-got[i])*(v-got[i]), contrast+(v-mean)*(v-mean), samples+1
		}
	}
	// Unrelated images differ by at least their contrast.
	const noise = 2.5
	return math.Sqrt(difference/samples) <= noise+math.Sqrt(contrast/samples)/2, nil
}

// patches returns the corners of squares within an area: a grid of them, and those that show
// most, since most of a slide is glass, which looks the same everywhere.
func (r *Raster) patches(area image.Point, side int) (corners []image.Point, err error) {
	const grid, most = 4, 8
	type patch struct {
		corner image.Point
		detail int
	}
	var found []patch
	for _, piece := range r.largestPieces(most) {
		m, err := r.piece(piece)
		if err != nil {
			return nil, err
		}
		origin := image.Pt(piece%r.Across()*r.PieceWidth, piece/r.Across()*r.PieceHeight)
		for y := 0; y < min(m.Height, area.Y-origin.Y); y += side {
			for x := 0; x < min(m.Width, area.X-origin.X); x += side {
				found = append(found, patch{origin.Add(image.Pt(x, y)), detail(m.Sub(x, y, min(side, m.Width-x), min(side, m.Height-y)))})
			}
		}
	}
	slices.SortStableFunc(found, func(a, b patch) int { return b.detail - a.detail })
	for _, p := range found[:min(len(found), most)] {
		corners = append(corners, image.Pt(min(p.corner.X, area.X-side), min(p.corner.Y, area.Y-side)))
	}
	for i := range grid * grid {
		corners = append(corners, image.Pt((2*(i%grid)+1)*(area.X-side)/(2*grid), (2*(i/grid)+1)*(area.Y-side)/(2*grid)))
	}
	return corners, nil
}

// detail sums the differences in green from one cell to the next.
func detail(m planar.Image) (sum int) {
	for y := range m.Height {
		for x, row := cellSide, m.Row(1, y); x < len(row); x += cellSide {
			sum += int(max(row[x], row[x-cellSide]) - min(row[x], row[x-cellSide]))
		}
	}
	return sum
}

func (r *Raster) largestPieces(count int) (pieces []int) {
	longer := func(a, b int) int { return cmp.Compare(r.Pieces[b].Length, r.Pieces[a].Length) }
	for piece := range r.Pieces {
		if at, _ := slices.BinarySearchFunc(pieces, piece, longer); at < count && r.Pieces[piece].Length > 0 {
			pieces = slices.Insert(pieces, at, piece)
			pieces = pieces[:min(len(pieces), count)]
		}
	}
	return pieces
}

// hasBlank reports whether a piece without data lies under a square. Its corner and side are in
// the pixels of an image that is smaller by scale.
func (r *Raster) hasBlank(corner image.Point, side int, scale [2]float64) bool {
	for row := int(float64(corner.Y)*scale[1]) / r.PieceHeight; row*r.PieceHeight < min(int(float64(corner.Y+side)*scale[1]), r.Height); row++ {
		for column := int(float64(corner.X)*scale[0]) / r.PieceWidth; column*r.PieceWidth < min(int(float64(corner.X+side)*scale[0]), r.Width); column++ {
			if r.Pieces[row*r.Across()+column].Length == 0 {
				return true
			}
		}
	}
	return false
}

// means returns the luma of count × count cells from corner on. Both are in the pixels of an
// image that is smaller by scale.
func (r *Raster) means(corner image.Point, count int, scale [2]float64) ([]float64, error) {
	edge := func(x, y int) image.Point {
		return image.Pt(int(math.Round(float64(corner.X+x*cellSide)*scale[0])), int(math.Round(float64(corner.Y+y*cellSide)*scale[1])))
	}
	first := edge(0, 0)
	size := edge(count, count).Sub(first)
	patch := planar.New(size.X, size.Y, 3)
	if err := r.read(patch, first.X, first.Y); err != nil {
		return nil, err
	}
	means := make([]float64, count*count)
	for i := range means {
		cell := image.Rectangle{edge(i%count, i/count), edge(i%count+1, i/count+1)}.Sub(first)
		for y := cell.Min.Y; y < cell.Max.Y; y++ {
			red, green, blue := patch.Row(0, y), patch.Row(1, y), patch.Row(2, y)
			for x := cell.Min.X; x < cell.Max.X; x++ {
				means[i] += float64(planar.Luma(red[x], green[x], blue[x]))
			}
		}
		means[i] /= float64(max(cell.Dx()*cell.Dy(), 1))
	}
	return means, nil
}

func (r *Raster) dropCache() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.cache, r.cached = nil, nil
}
