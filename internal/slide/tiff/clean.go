package tiff

import (
	"errors"
	"fmt"
	"io"
	"math"
	"slices"

	"github.com/warp/warp/internal/slide/plain"
	"github.com/warp/warp/internal/slide/raster"
	"github.com/warp/warp/internal/slide/splice"
)

// safeTags hold only numbers that say how to read the pixels.
var safeTags = []uint16{
	subfileType, imageWidth, imageLength, bitsPerSample, compression, photometric, fillOrder, orientation, samplesPerPixel,
	rowsPerStrip, xResolution, yResolution, planarConfig, resolutionUnit, predictor, colourMap, tileWidth, tileLength,
	extraSamples, sampleFormat, ycbcrWeights, ycbcrSubsampling, ycbcrPositioning, blackAndWhite, imageDepth, tileDepth,
}

// A cleaner writes a new file around the tiles of an old one, in the same byte order.
type cleaner struct {
	*contents
	layout
	out  *splice.File
	safe raster.Metadata
	kept []directory
}

// Clean returns a file with the same tissue in the same tiles, and without the label, the
// overview, or any field that is not known to be safe. Only what it lists is copied, so
// nothing survives in a gap between the parts either.
func Clean(file *io.SectionReader) (*splice.File, error) {
	contents, err := readContents(file)
	if err != nil {
		return nil, err
	}
	c := &cleaner{contents: contents, layout: contents.main.layout, out: splice.New(file)}
	if err := c.choose(); err != nil {
		return nil, err
	}
	var m raster.Metadata
	if c.describe(&m); c.philips != nil {
		c.philips.tissue().describeTissue(&m)
	}
	c.safe = m.Safe()
	header := c.main.read(0, 2*c.wide)
	c.out.Append(header)
	link := header[c.wide:]
	for _, d := range c.kept {
		if d.sub {
			continue
		}
		offset, table, err := c.write(d)
		if err != nil {
			return nil, err
		}
		copy(link, c.offsets(offset).data)
		link = table[len(table)-int(c.wide):]
	}
	if c.wide == 4 && c.out.Size() > math.MaxUint32 {
		return nil, errors.New("it would grow too large for TIFF")
	}
	return c.out, c.main.err
}

// choose keeps the tissue. It fails on any image that might be a label without saying so.
func (c *cleaner) choose() error {
	above, _ := c.main.raster() // checkLevel does without
	for _, d := range c.withRole(tissue) {
		if d.size() != c.main.size() && !c.isRegion(d) {
			var err error
			if above, err = c.checkLevel(d, above); err != nil {
				return fmt.Errorf("%w, so it might be a label", c.fault(d, err))
			}
		}
		c.kept = append(c.kept, d)
	}
	slices.SortFunc(c.kept, func(a, b directory) int { return a.index - b.index })
	return nil
}

// isRegion reports whether d belongs to another OME image that was scanned as finely as the main
// one, which a label or a macro image never is.
func (c *cleaner) isRegion(d directory) bool {
	if c.ome == nil || d.page == c.main.page {
		return false
	}
	var main, other raster.Metadata
	c.ome.describe(&main, c.ome.image(c.main.page))
	c.ome.describe(&other, c.ome.image(d.page))
	return other.Spacing[0] > 0 && other.Spacing[0] <= 2*main.Spacing[0]
}

// page returns a directory of the main chain.
func (c *cleaner) page(n int) directory {
	return c.all[slices.IndexFunc(c.all, func(d directory) bool { return d.page == n })]
}

func (c *cleaner) add(data []byte) int {
	c.out.Append(make([]byte, c.out.Size()%2))
	defer c.out.Append(data)
	return int(c.out.Size())
}

// write adds an image and those that hang from it, and returns its directory.
func (c *cleaner) write(d directory) (offset int, table []byte, err error) {
	fields := map[uint16]field{}
	for _, tag := range safeTags {
		if d.fields[tag] == nil {
			continue
		}
		kind := d.order.Uint16(d.fields[tag])
		if data, _ := d.values(tag, 3<<16); kind == short || kind == long || kind == rational || kind == long8 {
			fields[tag] = field{kind, data}
		}
	}
	if err := c.writePixels(d, fields); err != nil {
		return 0, nil, c.fault(d, err)
	}
	var subs []int
	for _, sub := range c.kept {
		if sub.sub && !d.sub && sub.page == d.page {
			if offset, _, err = c.write(sub); err != nil {
				return 0, nil, err
			}
			subs = append(subs, offset)
		}
	}
	if subs != nil {
		fields[subDirectories] = c.offsets(subs...)
	}
	c.redescribe(d, fields)
	table = c.directory(fields, c.add)
	return c.add(table), table, nil
}

func (c *cleaner) writePixels(d directory, fields map[uint16]field) error {
	const zstandard = 50000
	coding := d.number(compression, uncompressed)
	hasComments := coding == jpegCoded || slices.Contains(jpeg2000, coding)
	if d.fields[dngVersion] != nil || d.fields[ndpiFormat] != nil || !hasComments && decompressors[coding] == nil && coding != zstandard {
		return fmt.Errorf("it is DNG or NDPI, or has a TIFF compression (%d) in which warp cannot look for text", coding)
	}
	if tables := d.bytes(jpegTables); len(tables) > 0 {
		if err := plain.Erase(tables); err != nil {
			return err
		}
		fields[jpegTables] = field{undefined, tables}
	}
	offsetsTag, countsTag := d.pieceTags()
	offsets, counts := d.numbers(offsetsTag, raster.MaxTiles), d.numbers(countsTag, raster.MaxTiles)
	if len(offsets) != len(counts) || len(offsets) == 0 {
		return errDamaged
	}
	moved, lengths, shared := make([]int, len(offsets)), make([]int, len(offsets)), map[[2]uint64]int{}
	for i, offset := range offsets {
		count, size := counts[i], uint64(d.file.Size())
		if offset > size || count > size-offset || hasComments && count > plain.MaxCleaned {
			return fmt.Errorf("tile %d is too large, or lies beyond the end of the file", i)
		}
		key := [2]uint64{offset, count}
		if count > 0 && shared[key] == 0 {
			if shared[key] = int(c.out.Size()); !hasComments {
				c.out.Copy(int64(offset), int64(count))
			} else if err := c.out.CopyErased(int64(offset), int64(count), plain.Erase); err != nil {
				return fmt.Errorf("tile %d: %w", i, err)
			}
		}
		moved[i], lengths[i] = shared[key], int(count)
	}
	fields[offsetsTag], fields[countsTag] = c.offsets(moved...), c.offsets(lengths...)
	return nil
}

// redescribe writes the vendor's description anew, from numbers alone.
func (c *cleaner) redescribe(d directory, fields map[uint16]field) {
	first, size := d.index == c.kept[0].index, d.size()
	if d.index == c.main.index && c.safe.Profile != nil {
		fields[iccProfile] = field{undefined, c.safe.Profile}
	}
	switch {
	case c.aperio != nil:
		about := fmt.Sprintf("%s%dx%d de-identified", vendor, size.X, size.Y)
		if first {
			about += writeProperties(&c.safe)
		}
		fields[description] = text(about)
	case c.philips != nil:
		if fields[software] = text("Philips DP v1.0"); first {
			fields[description] = text(c.philips.safeXML())
		}
	case c.ome != nil && first:
		pages := map[int]int{}
		for _, kept := range c.kept {
			if !kept.sub {
				pages[kept.page] = len(pages)
			}
		}
		fields[description] = text(c.ome.safeXML(pages, c.page))
	}
}
