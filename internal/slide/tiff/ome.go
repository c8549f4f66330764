package tiff

import (
	"cmp"
	"encoding/xml"
	"errors"
	"math"

	"github.com/warp/warp/internal/slide/raster"
)

// An omeFile is the part of OME-XML that warp reads.
type omeFile struct {
	XMLName    xml.Name       `xml:"OME"`
	UUID       string         `xml:"UUID,attr"`
	Objectives []omeObjective `xml:"Instrument>Objective"`
	Images     []omeImage     `xml:"Image"`
	BinaryOnly *struct{}
}

type omeObjective struct {
	ID    string `xml:"ID,attr"`
	Power string `xml:"NominalMagnification,attr"`
}

type omeImage struct {
	Name      string       `xml:"Name,attr"`
	Objective omeObjective `xml:"ObjectiveSettings"`
	Pixels    struct {
		Order    string    `xml:"DimensionOrder,attr"`
		Type     string    `xml:"Type,attr"`
		Z        int       `xml:"SizeZ,attr"`
		C        int       `xml:"SizeC,attr"`
		T        int       `xml:"SizeT,attr"`
		SpacingX string    `xml:"PhysicalSizeX,attr"`
		SpacingY string    `xml:"PhysicalSizeY,attr"`
		UnitX    string    `xml:"PhysicalSizeXUnit,attr"`
		UnitY    string    `xml:"PhysicalSizeYUnit,attr"`
		Data     []omeData `xml:"TiffData"`
		Planes   []struct {
			X     string `xml:"PositionX,attr"`
			Y     string `xml:"PositionY,attr"`
			UnitX string `xml:"PositionXUnit,attr"`
			UnitY string `xml:"PositionYUnit,attr"`
		} `xml:"Plane"`
	}
}

// An omeData says which directories hold which planes.
type omeData struct {
	Directory int `xml:"IFD,attr"`
	Z         int `xml:"FirstZ,attr"`
	C         int `xml:"FirstC,attr"`
	T         int `xml:"FirstT,attr"`
	Planes    int `xml:"PlaneCount,attr"`
	UUID      string
}

var errOMEPart = errors.New("it is one part of an OME-TIFF that is made of several files")

// micrometres gives NaN for a unit that is no length.
func micrometres(value, unit string) float64 {
	scale := map[string]float64{"pm": 1e-6, "Å": 1e-4, "nm": 1e-3, "µm": 1, "μm": 1, "um": 1, "mm": 1e3, "cm": 1e4, "m": 1e6}[unit]
	return parseNumber(value) * cmp.Or(scale, math.NaN())
}

// isPart reports whether other files hold some of the images, or their description.
func (o *omeFile) isPart() bool {
	own := o.UUID
	for _, image := range o.Images {
		for _, data := range image.Pixels.Data {
			if own = cmp.Or(own, data.UUID); data.UUID != "" && data.UUID != own {
				return true
			}
		}
	}
	return o.BinaryOnly != nil
}

// image returns the one whose pixels a directory holds, or an empty one.
func (o *omeFile) image(directory int) *omeImage {
	for i, image := range o.Images {
		for _, data := range image.Pixels.Data {
			if data.Directory == directory {
				return &o.Images[i]
			}
		}
	}
	return new(omeImage)
}

func (o *omeFile) describe(m *raster.Metadata, image *omeImage) {
	p := &image.Pixels
	m.SetSpacing(micrometres(p.SpacingX, cmp.Or(p.UnitX, "µm")), micrometres(p.SpacingY, cmp.Or(p.UnitY, "µm")))
	for _, objective := range o.Objectives {
		if objective.ID == image.Objective.ID || len(o.Objectives) == 1 {
			m.SetObjective(parseNumber(objective.Power))
		}
	}
	if len(p.Planes) > 0 {
		m.SetStage(micrometres(p.Planes[0].X, p.Planes[0].UnitX), micrometres(p.Planes[0].Y, p.Planes[0].UnitY))
	}
}
