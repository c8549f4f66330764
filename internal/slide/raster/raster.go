package raster

import (
	"errors"
	"fmt"
	"image"
	"io"
	"slices"
	"sync"

	"github.com/warp/warp/internal/jpeg"
	"github.com/warp/warp/internal/planar"
)

// cacheSize holds the strips under a row of families, in an image 100,000 pixels wide.
const cacheSize = 320 << 20

// An Extent is where a piece is stored. One of no length is blank.
type Extent struct {
	Offset     int64
	Length     uint32
	File       uint16
	Fragmented bool // Join makes the piece from these bytes
}

// A Raster is a colour image stored as a grid of pieces: tiles, frames or strips.
type Raster struct {
	Width, Height           int
	PieceWidth, PieceHeight int
	Cropped                 bool     // the last row of pieces ends with the image
	Pieces                  []Extent // row by row
	Files                   []*io.SectionReader
	Join                    func(fragments []byte) []byte

	// Decode fills a piece's image, which comes from planar.New. Without it, pieces are JPEG.
	Decode func(data []byte, into planar.Image) error
	RGB    bool   // the container says that JPEG holds RGB, not YCbCr
	Tables []byte // that the JPEG pieces share

	mu     sync.Mutex
	cache  map[int]planar.Image
	cached []int // oldest first
	coder  jpeg.Coder
}

// New returns a raster of blank pieces.
func New(width, height, pieceWidth, pieceHeight int) (*Raster, error) {
	if min(width, height, pieceWidth, pieceHeight) < 1 || max(width, height, pieceWidth, pieceHeight) > MaxSide {
		return nil, fmt.Errorf("its header gives an impossible size: %d×%d in pieces of %d×%d", width, height, pieceWidth, pieceHeight)
	}
	if pieceWidth*pieceHeight > MaxPiecePixels {
		return nil, fmt.Errorf("%d×%d pixels would have to be decoded at once, and the limit is %d", pieceWidth, pieceHeight, MaxPiecePixels)
	}
	count := ceilDiv(width, pieceWidth) * ceilDiv(height, pieceHeight)
	if count > MaxTiles {
		return nil, fmt.Errorf("it has %d tiles, and the limit is %d", count, MaxTiles)
	}
	return &Raster{Width: width, Height: height, PieceWidth: pieceWidth, PieceHeight: pieceHeight, Pieces: make([]Extent, count)}, nil
}

// Across counts the pieces in a row.
func (r *Raster) Across() int { return ceilDiv(r.Width, r.PieceWidth) }

// Set says where a piece is. e.Length is ignored for length, which need not fit it.
func (r *Raster) Set(piece int, e Extent, length uint64) error {
	size := uint64(r.Files[e.File].Size())
	switch {
	case length == 0:
		return nil
	case uint64(e.Offset) > size || length > size-uint64(e.Offset):
		return fmt.Errorf("tile %d lies beyond the end of the file, which may be cut short", piece)
	case length > uint64(min(12*r.PieceWidth*r.PieceHeight, 4*MaxPiecePixels)+1<<16):
		return fmt.Errorf("tile %d takes %d bytes, too many for its size", piece, length)
	}
	e.Length = uint32(length)
	r.Pieces[piece] = e
	return nil
}

// Fetch returns a piece's bytes, which it appends to buffer.
func (r *Raster) Fetch(piece int, buffer *[]byte) ([]byte, error) {
	e, start := r.Pieces[piece], len(*buffer)
	*buffer = slices.Grow(*buffer, int(e.Length))[:start+int(e.Length)]
	data := (*buffer)[start:]
	if n, err := r.Files[e.File].ReadAt(data, e.Offset); n < len(data) {
		return nil, err
	}
	if e.Fragmented {
		data = r.Join(data)
	}
	return data, nil
}

// parse reads a JPEG piece that must have at least the given height.
func (r *Raster) parse(data []byte, height int) (*jpeg.File, error) {
	file, err := jpeg.Parse(data, r.Tables)
	switch {
	case err != nil:
		return nil, err
	case file.Width != r.PieceWidth || file.Height < height || file.Height > r.PieceHeight || file.Components != 3:
		return nil, fmt.Errorf("the header says %d×%d in colour, but the JPEG is %d×%d with %d components",
			r.PieceWidth, height, file.Width, file.Height, file.Components)
	case file.Marked && r.RGB != (file.RGB == 1), r.RGB && file.H > 1:
		return nil, errors.New("the header and the JPEG disagree on whether it holds RGB or YCbCr")
	case r.RGB:
		file.RGB = 1
	}
	return file, nil
}

func (r *Raster) decode(piece int, into planar.Image) error {
	data, err := r.Fetch(piece, new([]byte))
	if err != nil {
		return err
	}
	if r.Decode != nil {
		return r.Decode(data, into)
	}
	file, err := r.parse(data, into.Height)
	if err != nil {
		return err
	}
	if err = r.coder.Read(file); err == nil {
		r.coder.Reconstruct(into)
	}
	return err
}

// piece decodes one at a time, since a single one may take much of the memory.
func (r *Raster) piece(piece int) (planar.Image, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if m, ok := r.cache[piece]; ok {
		return m, nil
	}
	height := r.PieceHeight
	if r.Cropped {
		height = min(height, r.Height-piece/r.Across()*height)
	}
	const overhead = 256
	if len(r.cached) >= cacheSize/(3*r.PieceWidth*r.PieceHeight+overhead) {
		delete(r.cache, r.cached[0])
		r.cached = r.cached[1:]
	}
	m := planar.New(r.PieceWidth, height, 3)
	if err := r.decode(piece, m); err != nil {
		return m, err
	}
	if r.cache == nil {
		r.cache = map[int]planar.Image{}
	}
	r.cache[piece], r.cached = m, append(r.cached, piece)
	return m, nil
}

// under yields each piece with data that a part of the image touches, and the piece's corner.
func (r *Raster) under(part image.Rectangle) func(yield func(int, image.Point) bool) {
	return func(yield func(int, image.Point) bool) {
		for row := part.Min.Y / r.PieceHeight; row*r.PieceHeight < part.Max.Y; row++ {
			for column := part.Min.X / r.PieceWidth; column*r.PieceWidth < part.Max.X; column++ {
				piece := row*r.Across() + column
				if r.Pieces[piece].Length > 0 && !yield(piece, image.Pt(column*r.PieceWidth, row*r.PieceHeight)) {
					return
				}
			}
		}
	}
}

// read fills an image with the pixels from x, y on.
func (r *Raster) read(into planar.Image, x, y int) error {
	into.Blank()
	part := image.Rect(x, y, min(x+into.Width, r.Width), min(y+into.Height, r.Height))
	for piece, corner := range r.under(part) {
		m, err := r.piece(piece)
		if err != nil {
			return err
		}
		both := part.Intersect(image.Rect(0, 0, m.Width, m.Height).Add(corner))
		into.Sub(both.Min.X-x, both.Min.Y-y, both.Dx(), both.Dy()).Copy(m.Sub(both.Min.X-corner.X, both.Min.Y-corner.Y, both.Dx(), both.Dy()))
	}
	return nil
}
