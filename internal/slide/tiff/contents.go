package tiff

import (
	"bytes"
	"cmp"
	"encoding/xml"
	"errors"
	"fmt"
	"image"
	"io"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/net/html/charset"

	"github.com/warp/warp/internal/slide/raster"
)

// Roles of a file's images.
const (
	tissue   = ""
	label    = "label"
	overview = "overview"
)

var (
	// extraName finds the role in an Aperio, Philips or QPTIFF description.
	extraName    = regexp.MustCompile(`(?im)(?:^|<ImageType>)(label|macro|overview)\b`)
	omeExtraName = regexp.MustCompile(`(?i)\b(label|macro|overview)\b`)
	// imageJStack matches what ImageJ writes for a stack that may have no directory but its first.
	imageJStack = regexp.MustCompile(`(?s)^ImageJ=.*\nimages=([2-9]|[1-9][0-9])`)
)

// contents are a file's images, and what its first description says of them.
type contents struct {
	all     []directory
	main    directory // the tissue at full resolution
	aperio  []byte    // the description, if it is Aperio's
	ome     *omeFile
	philips *philipsObject
}

func readContents(file *io.SectionReader) (c *contents, err error) {
	c = new(contents)
	if c.all, err = readDirectories(file); err != nil {
		return nil, err
	}
	if err := c.readDescription(); err != nil {
		return nil, err
	}
	images := c.withRole(tissue)
	if len(images) == 0 {
		return nil, errors.New("it holds no level of a slide, only such images as a label")
	}
	// Aperio's thumbnail may be larger than a small scan.
	if c.main = images[0]; c.aperio != nil {
		c.main = slices.MinFunc(images, func(a, b directory) int { return a.index - b.index })
	}
	return c, c.main.err
}

func (c *contents) readDescription() error {
	first := c.all[0]
	text := first.text(description)
	switch {
	case bytes.HasPrefix(first.text(software), []byte("MedScan")), bytes.Contains(first.bytes(xmp), []byte("<iScan")),
		bytes.Contains(text, []byte("leica-microsystems.com/scn")):
		return errors.New("it is Trestle, Ventana or Leica SCN, whose images warp cannot put in their places")
	case len(c.all) == 1 && imageJStack.Match(text):
		return errors.New("it is an ImageJ stack of several images")
	case bytes.HasPrefix(text, []byte("Aperio")):
		c.aperio = text
	case bytes.Contains(text, []byte("DPUfsImport")):
		c.philips = new(philipsObject)
		return parseXML(text, c.philips)
	case bytes.Contains(text, []byte("openmicroscopy.org/Schemas/OME")), bytes.Contains(text, []byte("<OME")):
		c.ome = new(omeFile)
		if err := parseXML(text, c.ome); err != nil || !c.ome.isPart() {
			return err
		}
		return errOMEPart
	}
	return nil
}

func parseXML(text []byte, into any) error {
	decoder := xml.NewDecoder(bytes.NewReader(text))
	decoder.CharsetReader = charset.NewReaderLabel
	if err := decoder.Decode(into); err != nil {
		return fmt.Errorf("the XML that describes it is damaged: %w", err)
	}
	return nil
}

func (c *contents) role(d directory) string {
	text, pattern := d.text(description), extraName
	if c.ome != nil && len(c.ome.Images) > 1 {
		text, pattern = []byte(c.ome.image(d.page).Name), omeExtraName
	} else if c.ome != nil && d.page == 0 || d.index == 0 && (c.philips != nil || len(c.all) == 1) {
		return tissue
	}
	if match := pattern.FindSubmatch(text); match != nil {
		return strings.Replace(strings.ToLower(string(match[1])), "macro", overview, 1)
	}
	if c.aperio != nil && !d.tiled() {
		return map[int]string{aperioLabel: label, aperioMacro: overview}[d.number(subfileType, 0)]
	}
	return tissue
}

// withRole lists images from the largest down.
func (c *contents) withRole(role string) []directory {
	images := slices.DeleteFunc(slices.Clone(c.all), func(d directory) bool { return c.role(d) != role })
	area := func(d directory) float64 { return float64(d.size().X) * float64(d.size().Y) }
	slices.SortStableFunc(images, func(a, b directory) int { return cmp.Compare(area(b), area(a)) })
	return images
}

// isThumbnail reports whether d is where Aperio puts one.
func (c *contents) isThumbnail(d directory) bool {
	return c.aperio != nil && d.index == 1 && !d.tiled() && c.main.tiled()
}

// checkLevel fails unless d is a level or a thumbnail. It is compared with the smallest of those
// so far, which is quickest, and it returns the one to compare the next with.
func (c *contents) checkLevel(d directory, above *raster.Raster) (*raster.Raster, error) {
	full, size := c.main.size(), d.size()
	switch {
	case size == full && !c.isThumbnail(d):
		return above, errors.New("it is as large as the slide: another focal plane, channel, page or region")
	case !raster.SameShape(full, size) && !d.padded(full):
		return above, raster.ErrSecondRegion
	}
	r, err := d.raster()
	if err != nil || above == nil {
		if d.number(subfileType, 0)&1 == 1 || d.sub || c.aperio != nil { // the file's word must do
			return above, d.err
		}
		return above, cmp.Or(err, errors.New("warp cannot decode the slide to tell whether this is a smaller copy of it"))
	}
	large, small := above, r
	if r.Width > above.Width {
		large, small = r, above
	}
	if err := raster.CheckCopy(large, small); err != nil || c.isThumbnail(d) || d.padded(full) && min(size.X, size.Y) <= r.PieceWidth {
		return above, err
	}
	return r, nil
}

// padded reports whether d may be a level that was filled up to whole tiles, which changes its shape.
func (d directory) padded(full image.Point) bool {
	tile, size := d.number(tileWidth, 0), d.size()
	return tile > 0 && size.X%tile == 0 && size.Y%tile == 0 && size.X <= full.X && size.Y <= full.Y
}

// fault says which image an error is about.
func (c *contents) fault(d directory, err error) error {
	return fmt.Errorf("image %d of %d: %w", d.index+1, len(c.all), cmp.Or(d.err, err))
}
