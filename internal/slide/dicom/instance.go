package dicom

import (
	"bytes"
	"errors"
	"fmt"
	"image"
	"io"
	"strconv"
	"strings"

	"github.com/warp/warp/internal/planar"
	"github.com/warp/warp/internal/slide/raster"
)

const preamble, magic = 128, "DICM"

// Is reports whether a file that begins with head is DICOM.
func Is(head []byte) bool {
	return len(head) > preamble && bytes.HasPrefix(head[preamble:], []byte(magic))
}

// An instance is one file, read up to its pixels.
type instance struct {
	dataset
	file      *io.SectionReader
	syntax    string
	positions []image.Point // of the frames, from 1
	pixels    int64         // where their value starts
	length    uint32
}

// begin reads the elements before the tag end. It passes each frame's groups to visit, if that is set.
func begin(file *io.SectionReader, end tag, visit func(dataset)) (*instance, *parser) {
	p := newParser(file, preamble+int64(len(magic)))
	in := &instance{file: file}
	in.syntax = p.elements(false, 0, func() bool { return p.peek()>>16 == metaLength>>16 }).text(transferSyntax, 0)
	if in.syntax == bigEndianSyntax || in.syntax == deflatedSyntax {
		p.fail(in.unknownSyntax())
	}
	place := func(d dataset) {
		if position := d.first(planePosition); len(in.positions) == raster.MaxTiles {
			p.fail(fmt.Errorf("it has more than %d frames", raster.MaxTiles))
		} else if position != nil {
			in.positions = append(in.positions, image.Pt(position.number(columnPosition, 0), position.number(rowPosition, 0)))
		}
	}
	p.eachFrame = func(d dataset) {
		if place(d); visit != nil {
			visit(d)
		}
	}
	in.dataset = p.elements(in.syntax == implicitSyntax, 0, func() bool { return p.offset < p.size && p.peek() < end })
	if in.positions == nil && in.text(dimensionType, 0) == "TILED_SPARSE" { // a lone frame's may be shared
		place(in.first(sharedGroups))
	}
	return in, p
}

// Series returns the UID of the series of slide images that a file belongs to, or nothing.
func Series(file *io.SectionReader) string {
	if in, _ := begin(file, seriesUID+1, nil); in.text(sopClass, 0) == wholeSlideClass {
		return in.text(seriesUID, 0)
	}
	return ""
}

func readInstance(file *io.SectionReader) (*instance, error) { return readInstanceWith(file, nil) }

func readInstanceWith(file *io.SectionReader, visit func(frameGroups dataset)) (*instance, error) {
	in, p := begin(file, pixelData, visit)
	if class := in.text(sopClass, 0); class != wholeSlideClass && (class != "" || p.err == nil) {
		return nil, errors.New("it is DICOM, but no whole-slide image")
	}
	t, _, length := p.header(in.syntax == implicitSyntax)
	if t != pixelData {
		p.fail(errDamaged)
	}
	in.pixels, in.length = p.offset, length
	return in, p.err
}

func (in *instance) size() image.Point {
	return image.Pt(in.number(matrixColumns, 0), in.number(matrixRows, 0))
}

func (in *instance) native() bool { return in.syntax == explicitSyntax || in.syntax == implicitSyntax }

func (in *instance) unknownSyntax() error {
	return fmt.Errorf("it has the transfer syntax %.64q, which warp does not decode", in.syntax)
}

func (in *instance) check() error {
	colour, bits := in.text(photometric, 0), in.number(bitsAllocated, 0)
	switch {
	case strings.HasPrefix(in.syntax, compressedSyntax+"9"), strings.HasPrefix(in.syntax, compressedSyntax+"20"):
		return errors.New("it is JPEG 2000, which warp does not decode")
	case strings.HasPrefix(in.syntax, compressedSyntax+"8"):
		return errors.New("it is JPEG-LS, which warp does not decode")
	case in.syntax != jpegSyntax && !in.native():
		return in.unknownSyntax()
	case bits != 8 || in.number(pixelRepresentation, 0) != 0:
		return fmt.Errorf("its samples are %d-bit, or signed, and warp codes only unsigned 8-bit", bits)
	case in.number(samplesPerPixel, 0) != 3, colour != "RGB" && (in.native() || !strings.HasPrefix(colour, "YBR_FULL")):
		return fmt.Errorf("it is not RGB, but %.16q", colour)
	case in.number(focalPlanes, 1) > 1:
		return errors.New("it has several focal planes")
	case in.number(opticalPathCount, 1) > 1 || len(in.dataset[opticalPaths].items) > 1:
		return errors.New("it has several optical paths")
	case in.native() == (in.length == undefinedLength):
		return errors.New("its transfer syntax contradicts the form of its pixel data")
	}
	return nil
}

// layout is what the files of one level must agree on.
type layout struct {
	size, frame         image.Point
	native, rgb, planes bool
}

func (in *instance) layout() layout {
	return layout{
		in.size(), image.Pt(in.number(columns, 0), in.number(rows, 0)),
		in.native(), in.text(photometric, 0) == "RGB", in.native() && in.number(planarConfiguration, 0) == 1,
	}
}

func (l layout) raster() (*raster.Raster, error) {
	r, err := raster.New(l.size.X, l.size.Y, l.frame.X, l.frame.Y)
	if err != nil {
		return nil, err
	}
	if r.RGB, r.Join = l.rgb, joinFragments; l.native {
		r.Decode = func(data []byte, into planar.Image) error {
			if l.planes {
				copy(into.Pix, data)
			} else {
				into.SetInterleaved(data, 3*into.Width, 3)
			}
			return nil
		}
	}
	return r, nil
}

func (in *instance) frameCount() (int, error) {
	count, err := strconv.Atoi(in.text(numberOfFrames, 0))
	if err != nil || count < 1 || count > raster.MaxTiles {
		return 0, fmt.Errorf("its number of frames is not from 1 to %d", raster.MaxTiles)
	}
	return count, nil
}

// full reports whether the frames lie in order, and need no positions.
func (in *instance) full() bool {
	kind := in.text(dimensionType, 0)
	return kind == "TILED_FULL" || kind == "" && in.positions == nil
}

// piece returns the place of a frame in the level's grid.
func (in *instance) piece(r *raster.Raster, frame int) (int, error) {
	if in.full() {
		piece := frame + in.number(concatenationOffset, 0)
		if piece < 0 || piece >= len(r.Pieces) {
			return 0, fmt.Errorf("it has more frames than the %d that its size calls for", len(r.Pieces))
		}
		return piece, nil
	}
	if frame >= len(in.positions) {
		return 0, errors.New("it is sparse, but does not give every frame a position")
	}
	at := in.positions[frame].Sub(image.Pt(1, 1))
	if !at.In(image.Rect(0, 0, r.Width, r.Height)) || at.X%r.PieceWidth != 0 || at.Y%r.PieceHeight != 0 {
		return 0, fmt.Errorf("frame %d lies outside the image, or off the grid of tiles", frame+1)
	}
	return at.Y/r.PieceHeight*r.Across() + at.X/r.PieceWidth, nil
}
