package tiff

import (
	"reflect"
	"testing"

	"github.com/warp/warp/internal/slide/raster"
)

func TestAperiosPairsHoldAllThatIsKnown(t *testing.T) {
	for _, orientation := range [][6]float64{raster.LabelLeft, {-1, 0, 0, 0, -1, 0}} {
		want := raster.Metadata{
			Spacing: [2]float64{0.25, 0.25}, Objective: 40, Position: &raster.Position{Origin: [2]float64{20, 40.5}, Orientation: orientation},
			Stage: &[2]float64{-3, 4}, History: []raster.LossyStep{{Method: "ISO_15444_1", Ratio: 12.5}, {Method: raster.MethodJPEG, Ratio: 5}}, Barcode: "S26 1",
		}
		got := raster.Metadata{Properties: []byte(writeProperties(&want))}
		ReadProperties(&got)
		if got.Properties = nil; !reflect.DeepEqual(got, want) {
			t.Errorf("%+v became %+v", want, got)
		}
	}
}

func TestOMEDescribesItsImage(t *testing.T) {
	var o omeFile
	err := parseXML([]byte(`<?xml version="1.0" encoding="ISO-8859-1"?><OME UUID="a">
		<Instrument><Objective ID="1" NominalMagnification="10"/><Objective ID="2" NominalMagnification="20"/></Instrument>
		<Image><ObjectiveSettings ID="2"/><Pixels PhysicalSizeX="0.5" PhysicalSizeXUnit="`+"\xb5"+`m" PhysicalSizeY="0.00025" PhysicalSizeYUnit="mm">
		<TiffData><UUID>a</UUID></TiffData><Plane PositionX="1" PositionXUnit="mm" PositionY="2" PositionYUnit="nm"/></Pixels></Image></OME>`), &o)
	var m raster.Metadata
	o.describe(&m, o.image(0))
	if want := (raster.Metadata{Spacing: [2]float64{0.5, 0.25}, Objective: 20, Stage: &[2]float64{1000, 0.002}}); err != nil || !reflect.DeepEqual(m, want) || o.isPart() {
		t.Errorf("got %+v, %v", m, err)
	}
	if o.UUID = "b"; !o.isPart() {
		t.Error("a plane in another file goes unnoticed")
	}
}
