package tiff

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"math"
	"regexp"
	"slices"

	"github.com/warp/warp/internal/slide/raster"
)

// Read takes the largest image as the slide. Every other must be a smaller copy, the label or
// the overview, since it would otherwise be lost.
func Read(file *io.SectionReader) (*raster.Slide, error) {
	c, err := readContents(file)
	if err != nil {
		return nil, err
	}
	s := &raster.Slide{Format: "TIFF"}
	if s.Image, err = c.main.raster(); err != nil {
		return nil, cmp.Or(c.main.err, err)
	}
	s.Plain = s.Image.Cropped
	above := s.Image
	for _, d := range c.withRole(tissue) {
		if d.index == c.main.index {
			continue
		}
		if above, err = c.checkLevel(d, above); err != nil {
			return nil, c.fault(d, err)
		}
	}
	if err := cmp.Or(c.readExtra(&s.Label, label), c.readExtra(&s.Overview, overview)); err != nil {
		return nil, err
	}
	if c.describe(&s.Metadata); c.aperio != nil {
		s.Format = "SVS"
	} else if c.philips != nil {
		err = c.philips.describe(&s.Metadata)
	}
	if s.Image.Decode == nil && !bytes.Equal(c.main.text(software), []byte(writerName)) { // warp's history has this step
		s.AddLossyStep(raster.MethodJPEG, s.Image.Ratio())
	}
	return s, cmp.Or(err, c.main.err)
}

func (c *contents) readExtra(extra *[]byte, role string) error {
	for _, d := range c.withRole(role) {
		if d.sub { // a smaller copy of it
			continue
		}
		r, err := d.raster()
		if err == nil {
			err = raster.SetExtra(extra, role, r)
		}
		if err != nil {
			return c.fault(d, err)
		}
	}
	return nil
}

var philipsLevel = regexp.MustCompile(`^level=([0-9]+) mag=([0-9.]+)`)

// describe lets a vendor's description overrule the standard tags.
func (c *contents) describe(m *raster.Metadata) {
	d := c.main
	m.Profile = d.bytes(iccProfile)
	unit := map[int]float64{perInch: 25400, perCentimetre: 10000}[d.number(resolutionUnit, perInch)]
	x, y := unit/d.ratio(xResolution, 0, 0), unit/d.ratio(yResolution, 0, 0)
	if m.SetResolution(x, y); bytes.Equal(d.text(software), []byte(writerName)) {
		m.SetSpacing(x, y)
	}
	if start := bytes.IndexByte(c.aperio, '|'); start >= 0 {
		m.Properties = c.aperio[start:]
		ReadProperties(m)
	}
	if c.ome != nil {
		c.ome.describe(m, c.ome.image(d.page))
	}
	for i := 0; i < len(c.all) && c.philips != nil && m.Objective == 0; i++ {
		if match := philipsLevel.FindSubmatch(c.all[i].text(description)); match != nil {
			m.SetObjective(parseNumber(string(match[2])) * math.Exp2(parseNumber(string(match[1]))))
		}
	}
}

func (d directory) check() error {
	bits, samples, colour := d.number(bitsPerSample, 1), d.number(samplesPerPixel, 1), d.number(photometric, 0)
	switch coding := d.number(compression, uncompressed); {
	case d.fields[dngVersion] != nil || d.fields[ndpiFormat] != nil:
		return errors.New("it is DNG or NDPI, which warp does not decode")
	case slices.Contains(jpeg2000, coding):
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
	width, height, strips := d.number(imageWidth, 0), d.number(imageLength, 0), !d.tiled()
	pieceWidth, pieceHeight := d.number(tileWidth, 0), d.number(tileLength, 0)
	offsetsTag, countsTag := d.pieceTags()
	if strips {
		pieceWidth, pieceHeight = width, min(d.number(rowsPerStrip, height), height)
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
