// Package dicom reads and writes DICOM whole-slide images.
package dicom

// A tag is group<<16 | element.
type tag uint32

const (
	metaLength          tag = 0x00020000
	metaVersion         tag = 0x00020001
	metaClass           tag = 0x00020002
	metaInstance        tag = 0x00020003
	transferSyntax      tag = 0x00020010
	implementationClass tag = 0x00020012

	characterSet          tag = 0x00080005
	imageType             tag = 0x00080008
	sopClass              tag = 0x00080016
	sopInstance           tag = 0x00080018
	pyramidUID            tag = 0x00080019
	studyDate             tag = 0x00080020
	contentDate           tag = 0x00080023
	acquisitionTime       tag = 0x0008002a
	studyTime             tag = 0x00080030
	contentTime           tag = 0x00080033
	accessionNumber       tag = 0x00080050
	modality              tag = 0x00080060
	manufacturer          tag = 0x00080070
	referringPhysician    tag = 0x00080090
	codeValue             tag = 0x00080100
	codingScheme          tag = 0x00080102
	codeMeaning           tag = 0x00080104
	studyDescription      tag = 0x00081030
	seriesDescription     tag = 0x0008103e
	modelName             tag = 0x00081090
	referencedSeries      tag = 0x00081115
	referencedInstances   tag = 0x0008114a
	referencedClass       tag = 0x00081150
	referencedInstance    tag = 0x00081155
	derivationDescription tag = 0x00082111
	sourceImages          tag = 0x00082112
	frameType             tag = 0x00089007
	derivationImage       tag = 0x00089124
	volumetricProperties  tag = 0x00089206
	derivationCode        tag = 0x00089215

	patientName           tag = 0x00100010
	patientID             tag = 0x00100020
	patientIssuer         tag = 0x00100021
	birthDate             tag = 0x00100030
	patientSex            tag = 0x00100040
	identityRemoved       tag = 0x00120062
	removalMethod         tag = 0x00120063
	removalCode           tag = 0x00120064
	sliceThickness        tag = 0x00180050
	spacingBetweenSlices  tag = 0x00180088
	serialNumber          tag = 0x00181000
	softwareVersions      tag = 0x00181020
	studyUID              tag = 0x0020000d
	seriesUID             tag = 0x0020000e
	studyID               tag = 0x00200010
	seriesNumber          tag = 0x00200011
	instanceNumber        tag = 0x00200013
	frameOfReference      tag = 0x00200052
	concatenationSource   tag = 0x00200242
	positionReference     tag = 0x00201040
	imageComments         tag = 0x00204000
	frameContent          tag = 0x00209111
	dimensionValues       tag = 0x00209157
	concatenationUID      tag = 0x00209161
	concatenationNumber   tag = 0x00209162
	concatenationTotal    tag = 0x00209163
	dimensionUID          tag = 0x00209164
	dimensionPointer      tag = 0x00209165
	groupPointer          tag = 0x00209167
	dimensionOrganization tag = 0x00209221
	dimensionIndex        tag = 0x00209222
	concatenationOffset   tag = 0x00209228
	dimensionType         tag = 0x00209311
	illuminationType      tag = 0x00220016
	wavelength            tag = 0x00220055

	samplesPerPixel     tag = 0x00280002
	photometric         tag = 0x00280004
	planarConfiguration tag = 0x00280006
	numberOfFrames      tag = 0x00280008
	rows                tag = 0x00280010
	columns             tag = 0x00280011
	pixelSpacing        tag = 0x00280030
	bitsAllocated       tag = 0x00280100
	bitsStored          tag = 0x00280101
	highBit             tag = 0x00280102
	pixelRepresentation tag = 0x00280103
	burnedInAnnotation  tag = 0x00280301
	datesModified       tag = 0x00280303
	rescaleIntercept    tag = 0x00281052
	rescaleSlope        tag = 0x00281053
	rescaleType         tag = 0x00281054
	iccProfile          tag = 0x00282000
	lossyCompression    tag = 0x00282110
	lossyRatio          tag = 0x00282112
	lossyMethod         tag = 0x00282114
	pixelMeasures       tag = 0x00289110

	containerID         tag = 0x00400512
	containerIssuer     tag = 0x00400513
	containerType       tag = 0x00400518
	specimenID          tag = 0x00400551
	specimenUID         tag = 0x00400554
	acquisitionContext  tag = 0x00400555
	specimens           tag = 0x00400560
	specimenIssuer      tag = 0x00400562
	specimenPreparation tag = 0x00400610
	slideFrameType      tag = 0x00400710
	xOffset             tag = 0x0040072a
	yOffset             tag = 0x0040073a
	zOffset             tag = 0x0040074a
	referencePurpose    tag = 0x0040a170

	volumeWidth        tag = 0x00480001
	volumeHeight       tag = 0x00480002
	volumeDepth        tag = 0x00480003
	matrixColumns      tag = 0x00480006
	matrixRows         tag = 0x00480007
	matrixOrigin       tag = 0x00480008
	labelInImage       tag = 0x00480010
	focusMethod        tag = 0x00480011
	extendedDepth      tag = 0x00480012
	fusedPlanes        tag = 0x00480013
	planeDistance      tag = 0x00480014
	slideOrientation   tag = 0x00480102
	opticalPaths       tag = 0x00480105
	opticalPathID      tag = 0x00480106
	illuminationColour tag = 0x00480108
	objectivePower     tag = 0x00480112
	objectiveAperture  tag = 0x00480113
	pathIdentification tag = 0x00480207
	planePosition      tag = 0x0048021a
	columnPosition     tag = 0x0048021e
	rowPosition        tag = 0x0048021f
	opticalPathCount   tag = 0x00480302
	focalPlanes        tag = 0x00480303

	presentationShape tag = 0x20500020
	labelText         tag = 0x22000002
	barcode           tag = 0x22000005
	sharedGroups      tag = 0x52009229
	perFrameGroups    tag = 0x52009230
	extendedOffsets   tag = 0x7fe00001
	extendedLengths   tag = 0x7fe00002
	pixelData         tag = 0x7fe00010
	item              tag = 0xfffee000
	itemDelimiter     tag = 0xfffee00d
	sequenceDelimiter tag = 0xfffee0dd
)

const (
	wholeSlideClass  = "1.2.840.10008.5.1.4.1.1.77.1.6"
	implicitSyntax   = "1.2.840.10008.1.2"
	explicitSyntax   = "1.2.840.10008.1.2.1"
	deflatedSyntax   = "1.2.840.10008.1.2.1.99"
	bigEndianSyntax  = "1.2.840.10008.1.2.2"
	compressedSyntax = "1.2.840.10008.1.2.4." // the prefix of most
	jpegSyntax       = "1.2.840.10008.1.2.4.50"
)

// ofInstance reports whether an attribute describes one file's pixels or identity, or is
// private, so that it would be wrong in a derived slide.
func (t tag) ofInstance() bool {
	switch group := t >> 16; {
	case group%2 == 1, group < 0x0008, group == 0x0028, group == 0x0088, group > 0x2200, t&0xffff == 0:
		return t != burnedInAnnotation
	case group == 0x0020:
		const pyramidLabel, firstMultiFrame = 0x00200027, 0x00209000
		return t == concatenationSource || t == pyramidLabel || t >= firstMultiFrame
	}
	return t == pyramidUID
}
