package tiff

import (
	"bytes"
	"encoding/base64"
	"encoding/xml"
	"fmt"
	"io"
	"regexp"
	"strings"

	"github.com/warp/warp/internal/slide/plain"
	"github.com/warp/warp/internal/slide/raster"
)

// A philipsObject is a node of the XML that describes a Philips slide.
type philipsObject struct {
	XMLName    xml.Name           `xml:"DataObject"`
	Type       string             `xml:"ObjectType,attr"`
	Attributes []philipsAttribute `xml:"Attribute"`
}

type philipsAttribute struct {
	Name    string          `xml:"Name,attr"`
	Text    string          `xml:",chardata"`
	Objects []philipsObject `xml:"Array>DataObject"`
}

const (
	philipsImages     = "PIM_DP_SCANNED_IMAGES"
	philipsKind       = "PIM_DP_IMAGE_TYPE"
	philipsLevels     = "PIIM_PIXEL_DATA_REPRESENTATION_SEQUENCE"
	philipsDerivation = "DICOM_DERIVATION_DESCRIPTION"
	philipsSpacing    = "DICOM_PIXEL_SPACING"
)

var philipsPowers = regexp.MustCompile(`levels=([0-9.]+)`)

func (o *philipsObject) attribute(name string) (found philipsAttribute) {
	for _, a := range o.Attributes {
		if a.Name == name {
			found = a
		}
	}
	return found
}

func (o *philipsObject) text(name string) string { return strings.TrimSpace(o.attribute(name).Text) }

// tissue returns the object that describes the levels, or an empty one.
func (o *philipsObject) tissue() *philipsObject {
	for _, image := range o.attribute(philipsImages).Objects {
		if image.text(philipsKind) == "WSI" {
			return &image
		}
	}
	return new(philipsObject)
}

func (o *philipsObject) describe(m *raster.Metadata) error {
	if barcode, err := base64.StdEncoding.DecodeString(o.text("PIM_DP_UFS_BARCODE")); err == nil {
		m.SetBarcode(string(barcode))
	}
	for _, image := range o.attribute(philipsImages).Objects {
		var err error
		switch image.text(philipsKind) {
		case "WSI":
			image.describeTissue(m)
		case "LABELIMAGE":
			err = image.readExtra(&m.Label, "label")
		case "MACROIMAGE":
			err = image.readExtra(&m.Overview, "overview")
		default:
			err = fmt.Errorf("its description lists a %.32q image, which would be lost", image.text(philipsKind))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (o *philipsObject) describeTissue(m *raster.Metadata) {
	// The first level's spacing is that of the stored pixels, and the image's own that of the scan.
	levels := o.attribute(philipsLevels).Objects
	for _, source := range append([]philipsObject{*o}, levels[:min(len(levels), 1)]...) {
		millimetres := parseNumbers(source.text(philipsSpacing), 2)
		m.SetSpacing(1000*millimetres[1], 1000*millimetres[0])
	}
	if match := philipsPowers.FindStringSubmatch(o.text(philipsDerivation)); match != nil {
		m.SetObjective(parseNumber(match[1]))
	}
	methods := strings.Fields(o.text("DICOM_LOSSY_IMAGE_COMPRESSION_METHOD"))
	for i, ratio := range parseNumbers(o.text("DICOM_LOSSY_IMAGE_COMPRESSION_RATIO"), len(methods)) {
		method := strings.Trim(methods[i], `"`)
		m.AddLossyStep(method[:min(len(method), 16)], ratio)
	}
}

// readExtra does nothing for an image that has a directory of its own instead of data.
func (o *philipsObject) readExtra(extra *[]byte, name string) error {
	data, err := base64.StdEncoding.DecodeString(strings.Join(strings.Fields(o.text("PIM_DP_IMAGE_DATA")), ""))
	if err == nil && len(data) == 0 {
		return nil
	}
	var image *raster.Slide
	if err == nil {
		image, err = plain.Read(io.NewSectionReader(bytes.NewReader(data), 0, int64(len(data))))
	}
	if err != nil {
		return fmt.Errorf("its %s: %w", name, err)
	}
	return raster.SetExtra(extra, name, image.Image)
}
