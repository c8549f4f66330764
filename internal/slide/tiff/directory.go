// Package tiff reads TIFF and BigTIFF, with the descriptions of Aperio, Philips and OME, and writes
// pyramidal BigTIFF.
package tiff

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"image"
	"io"
	"slices"

	"github.com/warp/warp/internal/slide/raster"
)

// Tags.
const (
	subfileType      = 254
	imageWidth       = 256
	imageLength      = 257
	bitsPerSample    = 258
	compression      = 259
	photometric      = 262
	fillOrder        = 266
	description      = 270
	stripOffsets     = 273
	orientation      = 274
	samplesPerPixel  = 277
	rowsPerStrip     = 278
	stripByteCounts  = 279
	xResolution      = 282
	yResolution      = 283
	planarConfig     = 284
	resolutionUnit   = 296
	software         = 305
	predictor        = 317
	colourMap        = 320
	tileWidth        = 322
	tileLength       = 323
	tileOffsets      = 324
	tileByteCounts   = 325
	subDirectories   = 330
	extraSamples     = 338
	sampleFormat     = 339
	jpegTables       = 347
	ycbcrWeights     = 529
	ycbcrSubsampling = 530
	ycbcrPositioning = 531
	blackAndWhite    = 532
	xmp              = 700
	imageDepth       = 32997
	tileDepth        = 32998
	iccProfile       = 34675
	dngVersion       = 50706
	ndpiFormat       = 65420
)

// Types of value.
const (
	ascii     = 2
	short     = 3
	long      = 4
	rational  = 5
	undefined = 7
	pointer   = 13
	long8     = 16
	pointer8  = 18
)

var typeSizes = map[uint16]uint64{1: 1, ascii: 1, short: 2, long: 4, rational: 8, undefined: 1, pointer: 4, long8: 8, pointer8: 8}

// Values of the tags for compression and colour.
const (
	uncompressed = 1
	lzwCoded     = 5
	jpegCoded    = 7
	deflated     = 8
	packBits     = 32773
	oldDeflated  = 32946

	rgb   = 2
	ycbcr = 6

	noUnit        = 1
	perInch       = 2
	perCentimetre = 3
)

var jpeg2000 = []int{33003, 33005, 34712}

const maxDirectories, maxFields = 256, 1024

var errDamaged = errors.New("its TIFF header is damaged or cut short")

// Is reports whether a file that begins with head is TIFF or BigTIFF.
func Is(head []byte) bool {
	return len(head) >= 4 && slices.Contains([]string{"II*\x00", "MM\x00*", "II+\x00", "MM\x00+"}, string(head[:4]))
}

// A reader keeps its first error, and gives zeros from then on.
type reader struct {
	file *io.SectionReader
	layout
	err error
}

func (r *reader) read(offset, size uint64) []byte {
	if end := uint64(r.file.Size()); r.err == nil && (offset > end || size > end-offset) {
		r.err = errDamaged
	}
	if r.err != nil {
		return nil
	}
	data := make([]byte, size)
	if n, err := r.file.ReadAt(data, int64(offset)); n < len(data) {
		r.err = err
	}
	return data
}

func (r *reader) integer(data []byte) uint64 {
	switch len(data) {
	case 1:
		return uint64(data[0])
	case 2:
		return uint64(r.order.Uint16(data))
	case 4:
		return uint64(r.order.Uint32(data))
	case 8:
		return r.order.Uint64(data)
	}
	return 0
}

// A directory describes one image.
type directory struct {
	*reader
	fields map[uint16][]byte // each from its type on
	index  int               // among all of the file's
	page   int               // in the main chain: its own place, or that of the image that it hangs from
	sub    bool              // it hangs from another
}

// readDirectories lists each image of the main chain, followed by those that hang from it.
func readDirectories(file *io.SectionReader) ([]directory, error) {
	r := &reader{file: file, layout: layout{binary.LittleEndian, 4, 2}}
	head := r.read(0, 4)
	if !Is(head) {
		return nil, errDamaged
	}
	if head[0] == 'M' {
		r.order = binary.BigEndian
	}
	if r.order.Uint16(head[2:]) == '+' {
		if r.wide, r.countSize = 8, 8; r.integer(r.read(4, 2)) != r.wide || r.integer(r.read(6, 2)) != 0 {
			return nil, errDamaged
		}
	}
	all := r.readChain(nil, r.integer(r.read(r.wide, r.wide)), directory{reader: r}, map[uint64]bool{})
	if r.err == nil && len(all) == 0 {
		r.err = errDamaged
	}
	return all, r.err
}

// readChain appends the directories from next on, each a copy of d. Writers both list and chain
// those that hang from another, so it stops at one that it has seen.
func (r *reader) readChain(all []directory, next uint64, d directory, seen map[uint64]bool) []directory {
	fieldSize := 4 + 2*r.wide
	for next != 0 && r.err == nil && (!d.sub || !seen[next]) {
		count := r.integer(r.read(next, r.countSize))
		if len(all) == maxDirectories || count > maxFields {
			r.err = fmt.Errorf("it has more than %d images or %d tags, or its header is damaged", maxDirectories, maxFields)
			break
		}
		seen[next], d.index, d.fields = true, len(all), map[uint16][]byte{}
		for field := range slices.Chunk(r.read(next+r.countSize, count*fieldSize), int(fieldSize)) {
			d.fields[r.order.Uint16(field)] = field[2:]
		}
		all = append(all, d)
		for _, offset := range d.numbers(subDirectories, maxDirectories) {
			all = r.readChain(all, offset, directory{reader: r, page: d.page, sub: true}, seen)
		}
		if next = r.integer(r.read(next+r.countSize+count*fieldSize, r.wide)); !d.sub {
			d.page++
		}
	}
	return all
}

func (d directory) size() image.Point {
	return image.Pt(d.number(imageWidth, 0), d.number(imageLength, 0))
}
func (d directory) tiled() bool { return d.fields[tileWidth] != nil }

// pieceTags are those of the tiles' offsets and sizes, or else of the strips'.
func (d directory) pieceTags() (offsets, counts uint16) {
	if d.tiled() {
		return tileOffsets, tileByteCounts
	}
	return stripOffsets, stripByteCounts
}

// values returns a tag's bytes and the size of each value, or nothing if it is absent.
func (d directory) values(tag uint16, limit uint64) (data []byte, size int) {
	field, ok := d.fields[tag]
	if !ok {
		return nil, 1
	}
	each, count, value := typeSizes[d.order.Uint16(field)], d.integer(field[2:2+d.wide]), field[2+d.wide:]
	switch {
	case each == 0 || count > limit || count*each > 8*raster.MaxTiles:
		d.err = fmt.Errorf("its TIFF tag %d has the wrong type or too many values", tag)
		return nil, 1
	case count*each <= d.wide:
		return value[:count*each], int(each)
	}
	return d.read(d.integer(value), count*each), int(each)
}

func (d directory) bytes(tag uint16) []byte {
	data, _ := d.values(tag, raster.MaxMetadata)
	return data
}

func (d directory) text(tag uint16) []byte { return bytes.TrimRight(d.bytes(tag), "\x00") }

func (d directory) numbers(tag uint16, limit int) (numbers []uint64) {
	data, size := d.values(tag, uint64(limit))
	numbers = make([]uint64, 0, len(data)/size)
	for value := range slices.Chunk(data, size) {
		numbers = append(numbers, d.integer(value))
	}
	return numbers
}

// number returns the value that a tag has for every sample, or -1 if they differ.
func (d directory) number(tag uint16, absent int) int {
	switch numbers := slices.Compact(d.numbers(tag, maxFields)); len(numbers) {
	case 0:
		return absent
	case 1:
		return int(min(numbers[0], 1<<32))
	}
	return -1
}

// ratio returns one of a tag's fractions.
func (d directory) ratio(tag uint16, index int, absent float64) float64 {
	if data, size := d.values(tag, maxFields); len(data) > 8*index && size == 8 {
		return float64(d.integer(data[8*index:][:4])) / float64(d.integer(data[8*index+4:][:4]))
	}
	return absent
}
