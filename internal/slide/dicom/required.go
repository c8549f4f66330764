package dicom

import (
	"fmt"
	"maps"
	"math"
	"regexp"
	"slices"
	"time"

	"github.com/warp/warp/internal/slide/raster"
)

// PS3.3 requires more of a whole-slide image than most sources tell. What may be empty is,
// and the rest has stand-ins that nobody should take for facts.
const (
	unknown      = "UNKNOWN"
	nominalDepth = 1 // of field, in micrometres
)

var (
	unknownTime = time.Date(1900, 1, 1, 0, 0, 0, 0, time.UTC)
	aperioTime  = regexp.MustCompile(`\|Date = ([0-9/]+)\|Time = ([0-9:]+)`)
)

func code(value, scheme, meaning string) element {
	return sequence(dataset{codeValue: text("SH", value), codingScheme: text("SH", scheme), codeMeaning: text("LO", meaning)})
}

// fill gives d each of the defaults for which it has no value.
func (d dataset) fill(defaults dataset) dataset {
	for t, e := range defaults {
		if len(d[t].value)+len(d[t].items) == 0 {
			d[t] = e
		}
	}
	return d
}

func scanTime(m *raster.Metadata) time.Time {
	if match := aperioTime.FindStringSubmatch(string(m.Properties)); match != nil {
		for _, layout := range []string{"01/02/06 15:04:05", "01/02/2006 15:04:05"} {
			if scanned, err := time.Parse(layout, match[1]+" "+match[2]); err == nil {
				return scanned
			}
		}
	}
	return unknownTime
}

// require adds what every file must say of patient, study, scanner and specimen. New UIDs derive from seed.
func (d dataset) require(seed []byte, scanned time.Time) {
	d.fill(dataset{
		patientName: text("PN"), patientID: text("LO"), birthDate: text("DA"), patientSex: text("CS"),
		studyUID: uid(seed, "study"), studyDate: text("DA"), studyTime: text("TM"), studyID: text("SH"),
		accessionNumber: text("SH"), referringPhysician: text("PN"), seriesNumber: text("IS"),
		frameOfReference: uid(seed, "frame of reference"), positionReference: text("LO", "SLIDE_CORNER"),

		manufacturer: text("LO", unknown), modelName: text("LO", unknown),
		serialNumber: text("LO", unknown), softwareVersions: text("LO", unknown),
		acquisitionTime: text("DT", scanned.Format("20060102150405")), acquisitionContext: sequence(),
		contentDate: text("DA", scanned.Format("20060102")), contentTime: text("TM", scanned.Format("150405")),

		containerID: text("LO", unknown), containerIssuer: sequence(), containerType: sequence(),
		specimens: sequence(dataset{}),

		burnedInAnnotation: text("CS", "NO"), focusMethod: text("CS", "AUTO"), extendedDepth: text("CS", "NO"),
	})
	for _, specimen := range d[specimens].items {
		specimen.fill(dataset{
			specimenID: text("LO", unknown), specimenUID: uid(seed, "specimen"),
			specimenIssuer: sequence(), specimenPreparation: sequence(),
		})
	}
}

// requireOfPath does the same for an optical path.
func (d dataset) requireOfPath(colour bool) {
	d.fill(dataset{opticalPathID: text("SH", "1"), illuminationType: code("111744", "DCM", "Brightfield illumination")})
	if len(d[wavelength].value) == 0 {
		d.fill(dataset{illuminationColour: code("414298005", "SCT", "Full Spectrum")})
	}
	if colour {
		d.fill(dataset{iccProfile: {vr: "OB", value: sRGB()}})
	}
}

// complete adds to a source's attributes the slide's metadata, and then what is still required.
func (s *series) complete(source dataset) dataset {
	d := maps.Clone(source)
	d.require(s.seed, scanTime(&s.Metadata))
	// Some scanners write 0 for a depth that they do not know, which the standard forbids.
	if d.decimal(sliceThickness, 0) <= 0 {
		d[sliceThickness] = decimals(nominalDepth / 1000.0)
	}
	if d.number(volumeDepth, 0) <= 0 { // a float has the sign of its bits
		d[volumeDepth] = single(1000 * d.decimal(sliceThickness, 0))
	}
	s.place(d)
	if s.Barcode != "" {
		d.fill(dataset{barcode: text("LT", s.Barcode)})
	}
	if _, ok := d[barcode]; ok || len(d[labelText].value) > 0 { // each calls for the other
		d.fill(dataset{barcode: text("LT"), labelText: text("UT")})
	}
	path := dataset{}
	maps.Copy(path, source.first(opticalPaths))
	if path[iccProfile] = (element{vr: "OB", value: s.Profile}); s.Objective > 0 {
		path.fill(dataset{objectivePower: decimals(s.Objective)})
	}
	path.requireOfPath(true)
	d[opticalPaths] = sequence(path)
	return d
}

// place says where the image lies on the slide. The stand-in puts its far corner at the slide's origin.
func (s *series) place(d dataset) {
	at := raster.Position{Orientation: raster.LabelLeft}
	if stated, _ := d.position(); stated.Orientation != [6]float64{} {
		at.Orientation = stated.Orientation
	}
	width, height := float64(s.Width)*s.Spacing[0]/1000, float64(s.Height)*s.Spacing[1]/1000
	for axis := range at.Origin {
		at.Origin[axis] = math.Ceil(1000*(max(-width*at.Orientation[axis], 0)+max(-height*at.Orientation[3+axis], 0))) / 1000
	}
	if s.Position != nil {
		at = *s.Position
	}
	d.fill(dataset{
		matrixOrigin:     sequence(dataset{xOffset: decimals(at.Origin[0]), yOffset: decimals(at.Origin[1])}),
		slideOrientation: decimals(at.Orientation[:]...),
	})
	if s.Stage != nil {
		d.fill(dataset{imageComments: text("LT", fmt.Sprintf("Stage position: x %v, y %v micrometres", s.Stage[0], s.Stage[1]))})
	}
}

// cite names in a level's header the instance that the slide was made from, if that was DICOM.
func cite(d, source dataset) {
	instance, series := source.text(sopInstance, 0), source.text(seriesUID, 0)
	if instance == "" || series == "" {
		return
	}
	reference := dataset{referencedClass: text("UI", wholeSlideClass), referencedInstance: text("UI", instance)}
	d[referencedSeries] = sequence(append(slices.Clip(d[referencedSeries].items),
		dataset{seriesUID: text("UI", series), referencedInstances: sequence(reference)})...)
	image := maps.Clone(reference)
	image[referencePurpose] = code("121322", "DCM", "Source image for image processing operation")
	d.first(sharedGroups)[derivationImage] = sequence(dataset{
		derivationCode: code("113040", "DCM", "Lossy Compression"), sourceImages: sequence(image),
	})
}
