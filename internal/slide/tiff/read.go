package tiff

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"image"
	"io"
	"math"
	"regexp"
	"strconv"

	"github.com/warp/warp/internal/slide/raster"
)

var (
	extraName = regexp.MustCompile(`(?im)^(label|macro)\b`)
	aperioMPP = regexp.MustCompile(`\|MPP = ([0-9.]+)`)
)

// Read takes the first image as the slide. Every other must be a smaller copy, the label or
// the overview, since it would otherwise be lost.
func Read(file *io.SectionReader) (*raster.Slide, error) {
	all, err := readDirectories(file)
	if err != nil {
		return nil, err
	}
	first := all[0]
	s := &raster.Slide{Format: "TIFF"}
	if s.Image, err = first.raster(); err != nil {
		return nil, cmp.Or(first.err, err)
	}
	s.Plain = s.Image.Cropped
	first.describe(s)
	for i, d := range all[1:] {
		if err := d.addTo(s); err != nil {
			return nil, fmt.Errorf("image %d of %d: %w", i+2, len(all), cmp.Or(d.err, err))
		}
	}
	return s, first.err
}

func (d directory) describe(s *raster.Slide) {
	s.Profile = d.bytes(iccProfile)
	// Single images often claim the 72 or 300 dots an inch of a screen or a printer.
	const coarsest = 50
	micrometres := map[int]float64{2: 25400, perCentimetre: 10000}[d.number(resolutionUnit, 2)]
	if x := micrometres / d.ratio(xResolution, 0, 0); x < coarsest {
		s.SetSpacing(x, micrometres/d.ratio(yResolution, 0, 0))
	}
	text := bytes.TrimRight(d.bytes(description), "\x00")
	if start := bytes.IndexByte(text, '|'); start >= 0 && bytes.HasPrefix(text, []byte("Aperio")) {
		s.Format, s.Properties = "SVS", text[start:]
		if match := aperioMPP.FindSubmatch(text); match != nil {
			spacing, _ := strconv.ParseFloat(string(match[1]), 64)
			s.SetSpacing(spacing, spacing)
		}
	}
}

func (d directory) addTo(s *raster.Slide) error {
	const reduced, macro = 1, 9
	width, height, kind := d.number(imageWidth, 0), d.number(imageLength, 0), d.number(subfileType, 0)
	name := string(bytes.ToLower(extraName.Find(d.bytes(description))))
	aperioStrips := s.Format == "SVS" && d.fields[tileWidth] == nil
	extra := &s.Label
	switch {
	case name == "macro", name == "" && aperioStrips && kind == macro:
		name, extra = "overview", &s.Overview
	case name == "label", aperioStrips && kind == reduced:
		name = "label"
	case width >= s.Image.Width && height >= s.Image.Height:
		return errors.New("it has several focal planes, channels or pages")
	case raster.SameShape(image.Pt(s.Image.Width, s.Image.Height), image.Pt(width, height)):
		return nil
	default:
		return errors.New("it is neither a smaller copy of the first, nor a label or an overview")
	}
	r, err := d.raster()
	if err != nil {
		return err
	}
	return raster.SetExtra(extra, name, r)
}

func (d directory) check() error {
	bits, samples, colour := d.number(bitsPerSample, 1), d.number(samplesPerPixel, 1), d.number(photometric, 0)
	switch coding := d.number(compression, uncompressed); {
	case d.fields[dngVersion] != nil || d.fields[ndpiFormat] != nil:
		return errors.New("it is DNG or NDPI, which warp does not decode")
	case coding == 33003 || coding == 33005 || coding == 34712:
		return errors.New("it is JPEG 2000, which warp does not decode")
	case coding != jpegCoded && decompressors[coding] == nil:
		return fmt.Errorf("it has TIFF compression %d, which warp does not decode", coding)
	case bits != 8 || d.number(sampleFormat, 1) != 1:
		return fmt.Errorf("its samples are %d-bit, or signed, and warp codes only unsigned 8-bit", bits)
	case samples != 3 && (samples != 4 || coding == jpegCoded), colour != rgb && (colour != ycbcr || coding != jpegCoded):
		return fmt.Errorf("it is not RGB: it has %d samples a pixel and photometric interpretation %d", samples, colour)
	case colour == ycbcr && !d.likeJFIF():
		return errors.New("its YCbCr has a video range or weights that warp does not decode")
	case coding != jpegCoded && d.number(fillOrder, 1) != 1:
		return errors.New("it has its bits in reverse order, which warp does not decode")
	case d.number(imageDepth, 1) != 1:
		return errors.New("it has several focal planes")
	case d.number(planarConfig, 1) != 1 || d.number(orientation, 1) != 1 || d.number(predictor, 1) > 2:
		return errors.New("it has separate planes, a turned orientation or a predictor that warp does not decode")
	}
	return nil
}

// likeJFIF reports whether luma has the full range and the weights of BT.601. Writers
// disagree on what to state for chroma.
func (d directory) likeJFIF() bool {
	return d.ratio(blackAndWhite, 0, 0) == 0 && d.ratio(blackAndWhite, 1, 255) == 255 && math.Abs(d.ratio(ycbcrWeights, 0, 0.299)-0.299) < 0.002
}

func (d directory) raster() (*raster.Raster, error) {
	if err := d.check(); err != nil {
		return nil, err
	}
	width, height, strips := d.number(imageWidth, 0), d.number(imageLength, 0), d.fields[tileWidth] == nil
	pieceWidth, pieceHeight := d.number(tileWidth, 0), d.number(tileLength, 0)
	var offsetsTag, countsTag uint16 = tileOffsets, tileByteCounts
	if strips {
		pieceWidth, pieceHeight = width, min(d.number(rowsPerStrip, height), height)
		offsetsTag, countsTag = stripOffsets, stripByteCounts
	}
	r, err := raster.New(width, height, pieceWidth, pieceHeight)
	if err != nil {
		return nil, err
	}
	r.Files, r.Cropped = []*io.SectionReader{d.file}, strips
	if coding := d.number(compression, uncompressed); coding == jpegCoded {
		r.RGB, r.Tables = d.number(photometric, 0) == rgb, d.bytes(jpegTables)
	} else {
		differenced := d.number(predictor, 1) == 2 && coding != uncompressed && coding != packBits // the tag is not theirs
		r.Decode = decoder(decompressors[coding], d.number(samplesPerPixel, 1), differenced)
	}
	offsets, counts := d.numbers(offsetsTag, raster.MaxTiles), d.numbers(countsTag, raster.MaxTiles)
	if len(offsets) != len(r.Pieces) || len(counts) != len(r.Pieces) {
		return nil, fmt.Errorf("its size calls for %d tiles or strips, but it lists %d", len(r.Pieces), min(len(offsets), len(counts)))
	}
	for i, offset := range offsets {
		if err := r.Set(i, raster.Extent{Offset: int64(offset)}, counts[i]); err != nil {
			return nil, err
		}
	}
	return r, d.err
}
