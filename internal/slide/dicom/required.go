package dicom

import (
	"maps"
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
	const codeValue, codingScheme, codeMeaning = 0x00080100, 0x00080102, 0x00080104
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

// complete adds to a source's attributes those that every file must have.
func (s *series) complete(source dataset) dataset {
	scanned := scanTime(&s.Metadata)
	d := maps.Clone(source).fill(dataset{
		patientName: text("PN"), patientID: text("LO"), birthDate: text("DA"), patientSex: text("CS"),
		studyUID: uid(s.seed, "study"), studyDate: text("DA"), studyTime: text("TM"), studyID: text("SH"),
		accessionNumber: text("SH"), referringPhysician: text("PN"), seriesNumber: text("IS"),
		frameOfReference: uid(s.seed, "frame of reference"), positionReference: text("LO", "SLIDE_CORNER"),

		manufacturer: text("LO", unknown), modelName: text("LO", unknown),
		serialNumber: text("LO", unknown), softwareVersions: text("LO", unknown),
		acquisitionTime: text("DT", scanned.Format("20060102150405")), acquisitionContext: sequence(),
		contentDate: text("DA", scanned.Format("20060102")), contentTime: text("TM", scanned.Format("150405")),

		containerID: text("LO", unknown), containerIssuer: sequence(), containerType: sequence(),
		specimens: sequence(dataset{}),

		burnedInAnnotation: text("CS", "NO"), focusMethod: text("CS", "AUTO"), extendedDepth: text("CS", "NO"),
		matrixOrigin:     sequence(dataset{xOffset: decimals(0), yOffset: decimals(0)}),
		slideOrientation: decimals(0, -1, 0, -1, 0, 0),
		sliceThickness:   decimals(nominalDepth / 1000.0), volumeDepth: single(nominalDepth),
	})
	for _, specimen := range d[specimens].items {
		specimen.fill(dataset{
			specimenID: text("LO", unknown), specimenUID: uid(s.seed, "specimen"),
			specimenIssuer: sequence(), specimenPreparation: sequence(),
		})
	}
	path := dataset{}
	maps.Copy(path, source.first(opticalPaths))
	path.fill(dataset{opticalPathID: text("SH", "1"), illuminationType: code("111744", "DCM", "Brightfield illumination")})
	if len(path[wavelength].value) == 0 {
		path.fill(dataset{illuminationColour: code("414298005", "SCT", "Full Spectrum")})
	}
	path[iccProfile] = element{vr: "OB", value: s.Profile}
	d[opticalPaths] = sequence(path.fill(dataset{iccProfile: {vr: "OB", value: sRGB()}}))
	return d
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
