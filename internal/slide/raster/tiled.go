package raster

import (
	"fmt"

	"github.com/warp/warp/internal/imaging"
	"github.com/warp/warp/internal/planar"
)

// Tiled is a raster seen through a grid. Its methods may run concurrently.
type Tiled struct {
	Grid
	raster *Raster
	direct bool // each tile is one JPEG piece, which an engine can decode
}

// A Family is the content of one family's tiles.
type Family struct {
	Number  int
	Present uint16 // a bit for each tile with data
	Tiles   [FamilyTiles]imaging.Tile
}

// Tiled keeps the raster's own tiles where their size is valid, and otherwise cuts new ones.
func (r *Raster) Tiled(tile int) (*Tiled, error) {
	own := !r.Cropped && r.PieceWidth == r.PieceHeight && ValidTile(r.PieceWidth)
	if own {
		tile = r.PieceWidth
	}
	t := &Tiled{Grid{r.Width, r.Height, tile}, r, own && r.Decode == nil}
	return t, t.Check()
}

// Measure returns which tiles of a family have data, and the bytes of memory that Load takes for them.
func (t *Tiled) Measure(family int) (present uint16, bytes int) {
	for k := range FamilyTiles {
		for piece := range t.raster.under(t.Bounds(family, k)) {
			if present |= 1 << k; t.direct {
				bytes += int(t.raster.Pieces[piece].Length)
			} else {
				bytes += 3 * t.Tile * t.Tile
			}
			break
		}
	}
	return present, bytes
}

// WithData lists the families that are not wholly blank.
func (t *Tiled) WithData() (families []int) {
	for family := range t.Families() {
		if present, _ := t.Measure(family); present != 0 {
			families = append(families, family)
		}
	}
	return families
}

// Load reads a family. The JPEG tiles point into buffer, to which it appends.
func (t *Tiled) Load(family int, buffer *[]byte) (f Family, err error) {
	f.Number = family
	f.Present, _ = t.Measure(family)
	for k := range f.Tiles {
		if f.Present>>k&1 == 0 {
			continue
		}
		if err := t.load(&f.Tiles[k], family, k, buffer); err != nil {
			return f, t.Fault(family, k, err)
		}
	}
	return f, nil
}

func (t *Tiled) load(tile *imaging.Tile, family, k int, buffer *[]byte) error {
	at := t.Place(family, 0, k)
	if !t.direct {
		tile.Pixels = planar.New(t.Tile, t.Tile, 3)
		return t.raster.read(tile.Pixels, at.X*t.Tile, at.Y*t.Tile)
	}
	data, err := t.raster.Fetch(at.Y*t.Columns()+at.X, buffer)
	if err == nil {
		tile.JPEG, err = t.raster.parse(data, t.Tile)
	}
	return err
}

// Fault says where in the image an error arose.
func (g Grid) Fault(family, k int, err error) error {
	corner := g.Bounds(family, k).Min
	return fmt.Errorf("at pixel %d,%d: %w", corner.X, corner.Y, err)
}
