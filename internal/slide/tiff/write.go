package tiff

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"math"
	"slices"

	"github.com/warp/warp/internal/jpeg"
	"github.com/warp/warp/internal/slide/raster"
)

// HeaderSize is the room that Finish needs before a pyramid's tiles.
const HeaderSize = 16

// OpenSlide finds a label, an overview and the spacing only where a description begins so.
const vendor = "Aperio layout, written by warp\n"

const writerName = "warp"

// Values of the tag subfileType in Aperio's layout, whose levels are not flagged as reduced.
const aperioTissue, aperioLabel, aperioMacro = 0, 1, 9

var le = binary.LittleEndian

func integers(kind uint16, values ...int) field { return bigTIFF.integers(kind, values...) }

// fractions takes numerators and denominators in turn.
func fractions(terms ...int) field { return field{rational, integers(long, terms...).data} }

// resolution takes micrometres a pixel.
func resolution(spacing float64) field {
	denominator := int(min(math.Ceil(spacing*1e4), 1e9))
	return fractions(int(math.Round(1e4*float64(denominator)/spacing)), denominator)
}

type writer struct {
	*raster.Pyramid
	link int64 // where the next directory's offset goes
	err  error
}

func (w *writer) writeAt(data []byte, offset int64) {
	_, err := w.File.WriteAt(data, offset)
	w.err = cmp.Or(w.err, err)
}

// add appends data at an even offset, which it returns.
func (w *writer) add(data []byte) int {
	offset := w.End + w.End%2
	w.writeAt(data, offset)
	w.End = offset + int64(len(data))
	return int(offset)
}

// Finish makes a pyramid's file a BigTIFF, by adding the header and the directories.
func Finish(p *raster.Pyramid) error {
	w := &writer{Pyramid: p, link: 8}
	w.writeAt([]byte("II+\x00\x08\x00\x00\x00"), 0)
	blank := raster.Extent{Offset: int64(w.add(p.Blank)), Length: uint32(len(p.Blank))}
	w.directory(w.level(0, blank))
	w.thumbnail()
	for n := 1; n < len(p.Levels); n++ {
		w.directory(w.level(n, blank))
	}
	w.extra("label", aperioLabel, p.Label)
	w.extra("macro", aperioMacro, p.Overview)
	return w.err
}

// thumbnail writes the second image, which readers of Aperio's layout never take for a level.
func (w *writer) thumbnail() {
	small := func(r *raster.Raster) bool { return max(r.Width, r.Height) <= raster.MaxTile }
	if n := slices.IndexFunc(w.Levels[1:], small); n >= 0 {
		data, err := w.Levels[1+n].Thumbnail()
		w.err = cmp.Or(w.err, err)
		w.extra("thumbnail", aperioTissue, data)
	}
}

func imageFields(kind, width, height int, colour jpeg.Colour, about string) map[uint16]field {
	fields := map[uint16]field{
		subfileType: integers(long, kind), imageWidth: integers(long, width), imageLength: integers(long, height),
		bitsPerSample: integers(short, 8, 8, 8), samplesPerPixel: integers(short, 3), planarConfig: integers(short, 1),
		compression: integers(short, jpegCoded), photometric: integers(short, rgb),
		description: text(vendor + about), software: text(writerName),
		xResolution: fractions(1, 1), yResolution: fractions(1, 1), resolutionUnit: integers(short, noUnit),
	}
	if sampling, ok := map[jpeg.Colour]int{jpeg.YCbCr444: 1, jpeg.YCbCr420: 2}[colour]; ok {
		fields[photometric], fields[ycbcrSubsampling] = integers(short, ycbcr), integers(short, sampling, sampling)
		fields[blackAndWhite] = fractions(0, 1, 255, 1, 128, 1, 255, 1, 128, 1, 255, 1) // its default suits only RGB
	}
	return fields
}

func (w *writer) level(n int, blank raster.Extent) map[uint16]field {
	level := w.Levels[n]
	about := fmt.Sprintf("%dx%d (%dx%d) %s", level.Width, level.Height, w.Tile, w.Tile, w.Loss)
	if n == 0 {
		m := w.Metadata
		m.AddLossyStep(raster.MethodJPEG, level.Ratio())
		about += writeProperties(&m)
	}
	fields := imageFields(aperioTissue, level.Width, level.Height, w.Colour, about)
	offsets, counts := make([]byte, 0, 8*len(level.Pieces)), make([]byte, 0, 4*len(level.Pieces))
	for _, piece := range level.Pieces {
		piece = cmp.Or(piece, blank)
		offsets, counts = le.AppendUint64(offsets, uint64(piece.Offset)), le.AppendUint32(counts, piece.Length)
	}
	fields[tileWidth], fields[tileLength] = integers(long, w.Tile), integers(long, w.Tile)
	fields[tileOffsets], fields[tileByteCounts] = field{long8, offsets}, field{long, counts}
	if scale := float64(int(1) << n); w.Spacing[0] > 0 {
		fields[xResolution], fields[yResolution] = resolution(w.Spacing[0]*scale), resolution(w.Spacing[1]*scale)
		fields[resolutionUnit] = integers(short, perCentimetre)
	}
	if n == 0 && len(w.Profile) > 0 {
		fields[iccProfile] = field{undefined, w.Profile}
	}
	return fields
}

func (w *writer) extra(name string, kind int, data []byte) {
	if len(data) == 0 {
		return
	}
	file, err := jpeg.Parse(data, nil)
	if w.err = cmp.Or(w.err, err); err != nil {
		return
	}
	fields := imageFields(kind, file.Width, file.Height, jpeg.YCbCr420, fmt.Sprintf("%s %dx%d", name, file.Width, file.Height))
	fields[rowsPerStrip] = integers(long, file.Height)
	fields[stripOffsets], fields[stripByteCounts] = integers(long8, w.add(data)), integers(long, len(data))
	w.directory(fields)
}

func (w *writer) directory(fields map[uint16]field) {
	w.writeAt(bigTIFF.offsets(w.add(bigTIFF.directory(fields, w.add))).data, w.link)
	w.link = w.End - 8
}
