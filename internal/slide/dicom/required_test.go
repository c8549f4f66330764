package dicom

import (
	"bytes"
	"io"
	"maps"
	"strings"
	"testing"

	"github.com/warp/warp/internal/slide/raster"
)

// readLoneFrame reads an image of 32×16 pixels that has one frame of 16×16.
func readLoneFrame(syntax string, extra dataset) (*raster.Slide, error) {
	d := dataset{
		sopClass: text("UI", wholeSlideClass), sopInstance: text("UI", "1.2.3"), seriesUID: text("UI", "1.2.4"),
		imageType: text("CS", "ORIGINAL", "PRIMARY", "VOLUME", "NONE"), numberOfFrames: text("IS", "1"),
		photometric: text("CS", "RGB"), samplesPerPixel: short(3), bitsAllocated: short(8),
		rows: short(16), columns: short(16), matrixRows: long(16), matrixColumns: long(32),
	}
	maps.Copy(d, extra)
	file := append(opening(d, syntax, 3*16*16), make([]byte, 3*16*16)...)
	s, _, err := Read([]*io.SectionReader{io.NewSectionReader(bytes.NewReader(file), 0, int64(len(file)))})
	return s, err
}

func TestALoneFrameMayShareItsPosition(t *testing.T) {
	s, err := readLoneFrame(explicitSyntax, dataset{
		dimensionType: text("CS", "TILED_SPARSE"),
		sharedGroups:  sequence(dataset{planePosition: sequence(dataset{columnPosition: long(17), rowPosition: long(1)})}),
	})
	if err != nil || s.Image.Pieces[0].Length != 0 || s.Image.Pieces[1].Length == 0 {
		t.Errorf("got %+v, %v", s, err)
	}
}

func TestASyntaxThatChangesTheHeaderIsNamed(t *testing.T) {
	for _, syntax := range []string{bigEndianSyntax, deflatedSyntax} {
		if _, err := readLoneFrame(syntax, dataset{studyDate: text("\x00\x00")}); err == nil || !strings.Contains(err.Error(), syntax) {
			t.Errorf("got %v, want it to name %s", err, syntax)
		}
	}
}

func TestStandInsGiveWayToTheSource(t *testing.T) {
	source := dataset{
		sopInstance: text("UI", "1.2.3"), seriesUID: text("UI", "1.2.4"), manufacturer: text("LO", "maker"), modelName: text("LO"),
		specimens: sequence(dataset{specimenID: text("LO", "S1")}),
	}
	s := &series{Pyramid: &raster.Pyramid{Metadata: raster.Metadata{
		Attributes: source.encode(nil), Properties: []byte("|Date = 12/29/09|Time = 09:59:15"), Profile: []byte("icc!"),
	}}}
	if err := s.describe(); err != nil {
		t.Fatal(err)
	}
	d := s.levelHeader(0)
	for want, got := range map[string]string{
		"maker": d.text(manufacturer, 0), unknown: d.text(modelName, 0), "S1": d.first(specimens).text(specimenID, 0),
		"20091229095915": d.text(acquisitionTime, 0), "icc!": d.first(opticalPaths).text(iccProfile, 0),
		"1.2.3": d.first(sharedGroups).first(derivationImage).first(sourceImages).text(referencedInstance, 0),
		"1.2.4": d.first(referencedSeries).text(seriesUID, 0),
		"":      d.first(sharedGroups).first(pixelMeasures).text(pixelSpacing, 0),
	} {
		if got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
