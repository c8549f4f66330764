package dicom

import (
	"maps"
	"strings"

	"github.com/warp/warp/internal/slide/raster"
)

// describe takes the metadata from the header of the largest level, which it uses up.
func describe(m *raster.Metadata, base *level) {
	head := base.head
	measures, path := head.first(sharedGroups).first(pixelMeasures), head.first(opticalPaths)
	m.SetSpacing(1000*measures.decimal(pixelSpacing, 1), 1000*measures.decimal(pixelSpacing, 0))
	m.SetObjective(path.decimal(objectivePower, 0))
	m.SetBarcode(head.text(barcode, 0))
	if position, ok := head.position(); ok {
		m.SetPosition(position)
	}
	for i := range strings.Count(string(head[lossyMethod].value), `\`) + 1 {
		m.AddLossyStep(head.text(lossyMethod, i), head.decimal(lossyRatio, i))
	}
	if m.History == nil && !base.native {
		m.AddLossyStep(raster.MethodJPEG, base.Ratio())
	}
	m.Profile = path[iccProfile].value
	delete(path, iccProfile)
	maps.DeleteFunc(head, func(t tag, _ element) bool { return t.ofInstance() })
	if thickness, ok := measures[sliceThickness]; ok {
		head[sliceThickness] = thickness
	}
	m.Attributes = head.encode(nil)
}

func (d dataset) position() (p raster.Position, ok bool) {
	origin := d.first(matrixOrigin)
	p.Origin = [2]float64{origin.decimal(xOffset, 0), origin.decimal(yOffset, 0)}
	for i := range p.Orientation {
		p.Orientation[i] = d.decimal(slideOrientation, i)
	}
	return p, origin != nil
}
