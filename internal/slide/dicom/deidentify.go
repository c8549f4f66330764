package dicom

import (
	"encoding/hex"
	"errors"
	"regexp"
	"slices"
	"strings"

	"github.com/zeebo/blake3"

	"github.com/warp/warp/internal/slide/icc"
	"github.com/warp/warp/internal/slide/raster"
)

// De-identification follows the basic profile of PS3.15, annex E, and goes further: it keeps only
// the attributes below, and of those only numbers and known terms. No free text survives. Required
// attributes come back empty or as stand-ins.

var (
	safeTags = []tag{
		imageType, modality, frameType, volumetricProperties, sliceThickness, spacingBetweenSlices, seriesNumber, instanceNumber,
		dimensionOrganization, dimensionIndex, dimensionPointer, groupPointer, dimensionValues, dimensionType, frameContent,
		concatenationNumber, concatenationTotal, concatenationOffset, wavelength,
		samplesPerPixel, photometric, planarConfiguration, numberOfFrames, rows, columns, pixelSpacing, bitsAllocated, bitsStored,
		highBit, pixelRepresentation, burnedInAnnotation, rescaleIntercept, rescaleSlope, rescaleType, presentationShape,
		lossyCompression, lossyRatio, lossyMethod, pixelMeasures, specimens, slideFrameType, xOffset, yOffset, zOffset,
		volumeWidth, volumeHeight, volumeDepth, matrixColumns, matrixRows, matrixOrigin, labelInImage, focusMethod, extendedDepth,
		fusedPlanes, planeDistance, slideOrientation, opticalPaths, objectivePower, objectiveAperture, pathIdentification,
		planePosition, columnPosition, rowPosition, opticalPathCount, focalPlanes, sharedGroups, extendedOffsets, extendedLengths,
	}
	replacedUIDs = []tag{sopInstance, pyramidUID, studyUID, seriesUID, frameOfReference, dimensionUID, concatenationUID, concatenationSource, specimenUID}
	safeTerms    = slices.Concat(raster.LossyMethods, strings.Fields(`ORIGINAL DERIVED PRIMARY VOLUME THUMBNAIL NONE RESAMPLED SM YES NO AUTO MANUAL
		TILED_FULL TILED_SPARSE 3D RGB MONOCHROME2 YBR_FULL YBR_FULL_422 YBR_ICT YBR_RCT IDENTITY US 00 01`))
	// illuminations are the meanings of the codes in context group 8123 of PS3.16.
	illuminations = map[string]string{
		"111741": "Transmission illumination", "111742": "Reflection illumination", "111743": "Epifluorescence illumination",
		"111744": "Brightfield illumination", "111745": "Darkfield illumination", "111746": "Oblique illumination",
		"111747": "Phase contrast illumination", "111748": "Polarization illumination",
	}

	decimalText = regexp.MustCompile(`^[-+]?[0-9]*\.?[0-9]*([eE][-+]?[0-9]+)?$`)
	pathNumber  = regexp.MustCompile(`^[0-9]{1,3}$`)
)

// Deidentify returns what is safe of a slide's attributes.
func Deidentify(attributes []byte) ([]byte, error) {
	d, err := parseAttributes(attributes)
	if err == nil {
		err = d.checkNoText()
	}
	return d.safe().encode(nil), err
}

func (d dataset) checkNoText() error {
	if d.text(burnedInAnnotation, 0) == "YES" || d.text(labelInImage, 0) == "YES" {
		return errors.New("its header says that the tissue image itself shows the label or identifying text")
	}
	return nil
}

// safe replaces each UID by a hash of it, so that references between files and runs still hold.
func (d dataset) safe() dataset {
	kept := dataset{}
	for t, e := range d {
		value := d.text(t, 0)
		switch {
		case slices.Contains(replacedUIDs, t) && value != "":
			kept[t] = uid([]byte(value), "de-identified")
		case t == iccProfile:
			kept[t] = element{vr: "OB", value: icc.Clean(e.value)}
		case t == opticalPathID:
			if sum := blake3.Sum256([]byte(value)); !pathNumber.MatchString(value) {
				value = hex.EncodeToString(sum[:4])
			}
			kept[t] = text("SH", value)
		case t == illuminationType:
			if value := d.first(t).text(codeValue, 0); illuminations[value] != "" {
				kept[t] = code(value, "DCM", illuminations[value])
			}
		case !slices.Contains(safeTags, t) || e.vr != t.vr():
		case e.vr == "SQ":
			var items []dataset
			for _, item := range e.items {
				items = append(items, item.safe())
			}
			kept[t] = sequence(items...)
		case e.safeValues():
			kept[t] = e
		}
	}
	return kept
}

func (e element) safeValues() bool {
	for value := range strings.SplitSeq(string(e.value), `\`) {
		switch value = strings.Trim(value, " \x00"); e.vr {
		case "DS", "IS":
			if len(value) > 32 || !decimalText.MatchString(value) {
				return false
			}
		case "CS", "LO":
			if !slices.Contains(safeTerms, value) {
				return false
			}
		}
	}
	return true
}

// deidentified are the attributes that say so.
func deidentified() dataset {
	return dataset{
		identityRemoved: text("CS", "YES"), removalMethod: text("LO", "warp: only known-safe attributes were kept"),
		removalCode: code("113100", "DCM", "Basic Application Confidentiality Profile"), datesModified: text("CS", "REMOVED"),
	}
}
