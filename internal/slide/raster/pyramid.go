package raster

import (
	"image"
	"io"
	"math"

	"github.com/warp/warp/internal/jpeg"
)

// A File is where a pyramid's tiles are kept.
type File interface {
	io.ReaderAt
	io.WriterAt
}

// A Tile is a finished JPEG tile of a pyramid.
type Tile struct {
	Level int
	At    image.Point // column and row
	JPEG  []byte
}

// A Pyramid is a rebuilt slide whose tiles lie in one file, in the order in which they came.
type Pyramid struct {
	Grid
	Metadata
	Levels []*Raster
	Colour jpeg.Colour // of the tiles
	Blank  []byte      // the JPEG for each tile that has no extent
	Loss   string      // one line of ASCII that says what was done to the pixels
	File   File
	End    int64 // of what the file holds
}

// NewPyramid returns a blank pyramid whose tiles will lie in file from start on.
func NewPyramid(grid Grid, colour jpeg.Colour, file File, start int64) *Pyramid {
	p := &Pyramid{Grid: grid, Colour: colour, File: file, End: start}
	for n := range grid.Levels() {
		g := grid.Level(n)
		p.Levels = append(p.Levels, &Raster{
			Width: g.Width, Height: g.Height, PieceWidth: g.Tile, PieceHeight: g.Tile, RGB: colour == jpeg.RGB,
			Pieces: make([]Extent, g.Columns()*g.Rows()),
			Files:  []*io.SectionReader{io.NewSectionReader(file, 0, math.MaxInt64)},
		})
	}
	return p
}

// Reserve finds tiles their place, end to end from the offset that it returns.
func (p *Pyramid) Reserve(tiles []Tile) (start int64) {
	start = p.End
	for _, t := range tiles {
		level := p.Levels[t.Level]
		level.Pieces[t.At.Y*level.Across()+t.At.X] = Extent{Offset: p.End, Length: uint32(len(t.JPEG))}
		p.End += int64(len(t.JPEG))
	}
	return start
}
