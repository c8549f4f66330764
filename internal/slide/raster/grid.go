// Package raster is what slide formats have in common: images stored in pieces, their division
// into tiles and families, and what is known about a slide besides its pixels.
package raster

import (
	"fmt"
	"image"
)

// Limits on any slide, whether it comes from a file or from a peer.
const (
	MinTile        = 16 // and every tile size is a multiple of it
	MaxTile        = 1024
	MaxSide        = 1 << 24  // pixels
	MaxTiles       = 1 << 23  // at full resolution, counting whole families
	MaxPiecePixels = 1 << 26  // of what is decoded at once: a strip, a frame or a plain image
	MaxExtraPixels = 1 << 24  // of a label or an overview
	MaxMetadata    = 32 << 20 // bytes of each part
)

// A family is Span × Span tiles.
const (
	Span        = 4
	FamilyTiles = Span * Span
)

// A Grid is an image's division into square tiles.
type Grid struct {
	Width  int `json:"width"`
	Height int `json:"height"`
	Tile   int `json:"tile"`
}

func ceilDiv(a, b int) int { return (a + b - 1) / b }

// ValidTile reports whether tiles may have this size.
func ValidTile(tile int) bool {
	return tile >= MinTile && tile <= MaxTile && tile%MinTile == 0
}

// Check enforces the limits.
func (g Grid) Check() error {
	switch {
	case !ValidTile(g.Tile):
		return fmt.Errorf("a tile size of %d is not a multiple of %d up to %d", g.Tile, MinTile, MaxTile)
	case min(g.Width, g.Height) < 1 || max(g.Width, g.Height) > MaxSide || g.Families() > MaxTiles/FamilyTiles:
		return fmt.Errorf("%d×%d pixels is outside the limits of %d a side and %d tiles", g.Width, g.Height, MaxSide, MaxTiles)
	}
	return nil
}

// Columns counts tiles.
func (g Grid) Columns() int { return ceilDiv(g.Width, g.Tile) }

// Rows counts tiles.
func (g Grid) Rows() int { return ceilDiv(g.Height, g.Tile) }

// Families counts those that touch the image. They are numbered row by row.
func (g Grid) Families() int { return ceilDiv(g.Columns(), Span) * ceilDiv(g.Rows(), Span) }

// Level returns the grid after n halvings.
func (g Grid) Level(n int) Grid {
	return Grid{ceilDiv(g.Width, 1<<n), ceilDiv(g.Height, 1<<n), g.Tile}
}

// Levels counts the levels of a pyramid: a family's three, and on until one tile holds all.
func (g Grid) Levels() int {
	n := 3
	for max(g.Level(n-1).Width, g.Level(n-1).Height) > g.Tile {
		n++
	}
	return n
}

// Place returns the column and row of a family's tile number k, after level halvings.
func (g Grid) Place(family, level, k int) image.Point {
	across, span := ceilDiv(g.Columns(), Span), Span>>level
	return image.Pt(family%across*span+k%span, family/across*span+k/span)
}

// Bounds returns the part of the image that a family's tile number k covers, which may be none.
func (g Grid) Bounds(family, k int) image.Rectangle {
	corner := g.Place(family, 0, k).Mul(g.Tile)
	return image.Rect(0, 0, g.Tile, g.Tile).Add(corner).Intersect(image.Rect(0, 0, g.Width, g.Height))
}

// FamilySize returns the size of the part of the image that a family covers.
func (g Grid) FamilySize(family int) image.Point {
	corner := g.Bounds(family, 0).Min
	return image.Pt(min(Span*g.Tile, g.Width-corner.X), min(Span*g.Tile, g.Height-corner.Y))
}
