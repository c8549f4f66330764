package dicom

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"maps"
	"math"
	"math/big"
	"strconv"

	"github.com/zeebo/blake3"

	"github.com/warp/warp/internal/jpeg"
	"github.com/warp/warp/internal/slide/raster"
)

type series struct {
	*raster.Pyramid
	seed   []byte
	common dataset
	source dataset // what a DICOM source said
	create func(name string) (io.Writer, error)
	count  int
}

// Write makes a file for each level, the label and the overview. Its UIDs derive from seed,
// which must stand for the content, so that the same slide always gives the same files.
func Write(ctx context.Context, p *raster.Pyramid, seed []byte, create func(name string) (io.Writer, error)) error {
	s := &series{Pyramid: p, seed: seed, create: create}
	if err := s.describe(); err != nil {
		return err
	}
	for n, level := range p.Levels {
		if err := s.write(ctx, fmt.Sprintf("level-%d.dcm", n), s.levelHeader(n), level); err != nil {
			return err
		}
	}
	if err := s.writeExtra(ctx, "label.dcm", "LABEL", p.Label); err != nil {
		return err
	}
	return s.writeExtra(ctx, "overview.dcm", "OVERVIEW", p.Overview)
}

// uid is a version 8 UUID under the root that the standard has for UUIDs.
func uid(seed []byte, purpose string) element {
	sum := blake3.Sum256(append([]byte(purpose+"\x00"), seed...))
	sum[6], sum[8] = sum[6]&0x0f|0x80, sum[8]&0x3f|0x80
	return text("UI", "2.25."+new(big.Int).SetBytes(sum[:16]).String())
}

// describe starts from what a DICOM source said of patient, study and specimen.
func (s *series) describe() error {
	kept, err := parseAttributes(s.Attributes)
	maps.DeleteFunc(kept, func(t tag, _ element) bool { return t.ofInstance() })
	s.source, s.common = kept, s.complete(kept)
	maps.Copy(s.common, dataset{
		sopClass: text("UI", wholeSlideClass), modality: text("CS", "SM"), seriesUID: uid(s.seed, "series"),
		derivationDescription: text("ST", s.Loss), volumetricProperties: text("CS", "VOLUME"),
		dimensionOrganization: sequence(dataset{dimensionUID: uid(s.seed, "dimensions")}), dimensionType: text("CS", "TILED_FULL"),
		samplesPerPixel: short(3), planarConfiguration: short(0), pixelRepresentation: short(0),
		bitsAllocated: short(8), bitsStored: short(8), highBit: short(7),
		lossyCompression: text("CS", "01"),
		opticalPathCount: long(1), focalPlanes: long(1),
	})
	if s.Deidentified {
		maps.Copy(s.common, deidentified())
	}
	return err
}

func (s *series) header(kind, derived string, measures dataset) dataset {
	d, types := maps.Clone(s.common), text("CS", "DERIVED", "PRIMARY", kind, derived)
	groups := dataset{slideFrameType: sequence(dataset{frameType: types}), pixelMeasures: sequence(measures)}
	measures[sliceThickness] = d[sliceThickness]
	delete(d, sliceThickness)
	d[imageType], d[sharedGroups], d[labelInImage] = types, sequence(groups), text("CS", "NO")
	return d
}

func (s *series) levelHeader(n int) dataset {
	derived := "RESAMPLED"
	if n == 0 {
		derived = "NONE"
	}
	measures := dataset{}
	d := s.header("VOLUME", derived, measures)
	cite(d, s.source)
	if s.Spacing[0] > 0 { // PS3.3 requires one, but a viewer would measure with a stand-in
		x, y, scale := s.Spacing[0]/1000, s.Spacing[1]/1000, float64(int(1)<<n)
		measures[pixelSpacing] = decimals(y*scale, x*scale)
		d[volumeWidth], d[volumeHeight] = single(x*float64(s.Width)), single(y*float64(s.Height))
	}
	return d
}

func (s *series) writeExtra(ctx context.Context, name, kind string, data []byte) error {
	if len(data) == 0 {
		return nil
	}
	file, err := jpeg.Parse(data, nil)
	if err != nil {
		return err
	}
	d := s.header(kind, "NONE", dataset{})
	d[labelInImage], d[burnedInAnnotation] = text("CS", "YES"), text("CS", "YES")
	d.fill(dataset{barcode: text("LT"), labelText: text("UT")})
	delete(d, volumeDepth)
	delete(d, volumeWidth)
	delete(d, volumeHeight)
	return s.write(ctx, name, d, &raster.Raster{
		Width: file.Width, Height: file.Height, PieceWidth: file.Width, PieceHeight: file.Height,
		Pieces: []raster.Extent{{Length: uint32(len(data))}},
		Files:  []*io.SectionReader{io.NewSectionReader(bytes.NewReader(data), 0, int64(len(data)))},
	})
}

// locate returns the basic offset table, or adds the extended one to d if the frames pass 4 GiB.
func (s *series) locate(d dataset, r *raster.Raster) (basic []byte) {
	var offsets, lengths []byte
	var total uint64
	for _, piece := range r.Pieces {
		length := uint64(cmp.Or(int(piece.Length), len(s.Blank))+1) &^ 1
		basic, offsets, lengths = le.AppendUint32(basic, uint32(total)), le.AppendUint64(offsets, total), le.AppendUint64(lengths, length)
		total += itemHeader + length
	}
	if total <= math.MaxUint32 {
		return basic
	}
	d[extendedOffsets], d[extendedLengths] = element{vr: "OV", value: offsets}, element{vr: "OV", value: lengths}
	return nil
}

// addHistory ends with the JPEG that r is in. The earlier steps are those of the tissue alone.
func (s *series) addHistory(d dataset, r *raster.Raster) {
	var m raster.Metadata
	if d.text(imageType, 2) == "VOLUME" {
		m.History = s.History
	}
	m.AddLossyStep(raster.MethodJPEG, r.Ratio())
	var methods []string
	var ratios []float64
	for _, step := range m.History {
		methods, ratios = append(methods, step.Method), append(ratios, step.Ratio)
	}
	d[lossyMethod], d[lossyRatio] = text("CS", methods...), decimals(ratios...)
}

// opening returns a file's bytes up to the value of its pixel data.
func opening(d dataset, syntax string, pixelLength uint32) []byte {
	meta := dataset{
		metaVersion: {vr: "OB", value: []byte{0, 1}}, metaClass: d[sopClass], metaInstance: d[sopInstance],
		transferSyntax: text("UI", syntax), implementationClass: uid(nil, "warp"),
	}
	meta[metaLength] = long(len(meta.encode(nil)))
	vr := "OB"
	if d.number(bitsAllocated, 0) > 8 && pixelLength != undefinedLength {
		vr = "OW"
	}
	return appendHeader(d.encode(meta.encode(append(make([]byte, preamble), magic...))), pixelData, vr, pixelLength)
}

func (s *series) write(ctx context.Context, name string, d dataset, r *raster.Raster) error {
	s.count++
	maps.Copy(d, dataset{
		sopInstance: uid(s.seed, name), instanceNumber: text("IS", strconv.Itoa(s.count)),
		matrixColumns: long(r.Width), matrixRows: long(r.Height), columns: short(r.PieceWidth), rows: short(r.PieceHeight),
		numberOfFrames: text("IS", strconv.Itoa(len(r.Pieces))), photometric: text("CS", "YBR_FULL_422"),
	})
	s.addHistory(d, r)
	if r.RGB { // a slide may name no other YCbCr, whatever the sampling, which decoders take from the frames
		d[photometric] = text("CS", "RGB")
	}
	file, err := s.create(name)
	if err != nil {
		return err
	}
	w := bufio.NewWriterSize(file, 1<<20)
	table := s.locate(d, r)
	_, err = w.Write(append(appendItem(opening(d, jpegSyntax, undefinedLength), item, len(table)), table...))
	var buffer []byte
	for piece := 0; piece < len(r.Pieces) && err == nil; piece++ {
		buffer = appendItem(buffer[:0], item, 0)
		if _, err := r.Fetch(piece, &buffer); cmp.Or(err, ctx.Err()) != nil {
			return cmp.Or(err, ctx.Err())
		}
		if len(buffer) == itemHeader {
			buffer = append(buffer, s.Blank...)
		}
		buffer = append(buffer, make([]byte, len(buffer)%2)...)
		le.PutUint32(buffer[4:], uint32(len(buffer)-itemHeader))
		_, err = w.Write(buffer)
	}
	_, _ = w.Write(appendItem(nil, sequenceDelimiter, 0)) // Flush reports any error
	return w.Flush()
}
