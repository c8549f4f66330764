package tiff

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/warp/warp/internal/slide/raster"
)

const xmlDeclaration = `<?xml version="1.0" encoding="UTF-8"?>`

var (
	omeOrder = regexp.MustCompile(`^XY[CZT]{3}$`)
	omeType  = regexp.MustCompile(`^(u?int(8|16|32)|float|double|bit)$`)
)

// safeXML has what readers need to lay out the levels.
func (o *philipsObject) safeXML() string {
	object := func(kind string, attributes ...string) string {
		return fmt.Sprintf(`<DataObject ObjectType="%s">%s</DataObject>`, kind, strings.Join(attributes, ""))
	}
	attribute := func(name, kind, value string) string {
		return fmt.Sprintf(`<Attribute Name="%s" PMSVR="%s">%s</Attribute>`, name, kind, value)
	}
	array := func(name string, objects ...string) string {
		return attribute(name, "IDataObjectArray", "<Array>"+strings.Join(objects, "")+"</Array>")
	}
	spacing := func(of *philipsObject) string {
		if v := parseNumbers(of.text(philipsSpacing), 2); v[0] > 0 && v[1] > 0 {
			return attribute(philipsSpacing, "IDoubleArray", fmt.Sprintf("&quot;%.9f&quot; &quot;%.9f&quot;", v[0], v[1]))
		}
		return ""
	}
	image := o.tissue()
	var levels []string
	for n, level := range image.attribute(philipsLevels).Objects {
		levels = append(levels, object("PixelDataRepresentation", spacing(&level), attribute("PIIM_PIXEL_DATA_REPRESENTATION_NUMBER", "IUInt16", fmt.Sprint(n))))
	}
	var m raster.Metadata
	power := ""
	if image.describeTissue(&m); m.Objective > 0 {
		power = attribute(philipsDerivation, "IString", fmt.Sprintf("levels=%v", m.Objective))
	}
	return xmlDeclaration + object("DPUfsImport", array(philipsImages,
		object("DPScannedImage", attribute(philipsKind, "IString", "WSI"), power, spacing(image), array(philipsLevels, levels...))))
}

// safeXML describes the images that lie on the given pages, which map from old to new numbers.
func (o *omeFile) safeXML(pages map[int]int, directory func(page int) directory) string {
	var objectives, images strings.Builder
	for n, image := range o.Images {
		p := &image.Pixels
		if len(p.Data) == 0 || slices.ContainsFunc(p.Data, func(data omeData) bool { _, kept := pages[data.Directory]; return !kept }) {
			continue
		}
		var m raster.Metadata
		fmt.Fprintf(&images, `<Image ID="Image:%d">`, n)
		if o.describe(&m, &image); m.Objective > 0 {
			fmt.Fprintf(&objectives, `<Objective ID="Objective:%d" NominalMagnification="%v"/>`, n, m.Objective)
			fmt.Fprintf(&images, `<InstrumentRef ID="Instrument:0"/><ObjectiveSettings ID="Objective:%d"/>`, n)
		}
		d := directory(p.Data[0].Directory)
		fmt.Fprintf(&images, `<Pixels ID="Pixels:%d" DimensionOrder="%s" Type="%s" Interleaved="%v" SizeX="%d" SizeY="%d" SizeZ="%d" SizeC="%d" SizeT="%d"`,
			n, omeOrder.FindString(p.Order), omeType.FindString(p.Type), d.number(planarConfig, 1) == 1, d.size().X, d.size().Y, p.Z, p.C, p.T)
		if m.Spacing[0] > 0 {
			fmt.Fprintf(&images, ` PhysicalSizeX="%v" PhysicalSizeY="%v"`, m.Spacing[0], m.Spacing[1])
		}
		images.WriteString(">")
		samples := max(d.number(samplesPerPixel, 1), 1)
		for channel := range min(p.C/samples, maxDirectories) {
			fmt.Fprintf(&images, `<Channel ID="Channel:%d:%d" SamplesPerPixel="%d"/>`, n, channel, samples)
		}
		for _, data := range p.Data {
			fmt.Fprintf(&images, `<TiffData IFD="%d" FirstZ="%d" FirstC="%d" FirstT="%d"`, pages[data.Directory], data.Z, data.C, data.T)
			if data.Planes == 0 && len(p.Data) == 1 { // it stood for all of them
				data.Planes = p.Z * p.T * p.C / samples
			}
			fmt.Fprintf(&images, ` PlaneCount="%d"/>`, max(data.Planes, 1))
		}
		if m.Stage != nil {
			fmt.Fprintf(&images, `<Plane TheZ="0" TheC="0" TheT="0" PositionX="%v" PositionXUnit="&#181;m" PositionY="%v" PositionYUnit="&#181;m"/>`, m.Stage[0], m.Stage[1])
		}
		images.WriteString("</Pixels></Image>")
	}
	instrument := ""
	if objectives.Len() > 0 {
		instrument = `<Instrument ID="Instrument:0">` + objectives.String() + "</Instrument>"
	}
	return xmlDeclaration + `<OME xmlns="http://www.openmicroscopy.org/Schemas/OME/2016-06">` + instrument + images.String() + "</OME>"
}
