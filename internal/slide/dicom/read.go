package dicom

import (
	"errors"
	"fmt"
	"image"
	"io"
	"maps"

	"github.com/warp/warp/internal/slide/raster"
)

// A level gathers the frames of one image from the files that it is split over.
type level struct {
	*raster.Raster
	layout
	head   dataset
	placed []bool
	frames int
	full   bool
}

func (l *level) add(in *instance) (err error) {
	if err := in.check(); err != nil {
		return err
	}
	if l.Raster == nil {
		l.layout, l.head = in.layout(), in.dataset
		if l.Raster, err = l.raster(); err != nil {
			return err
		}
		l.placed = make([]bool, len(l.Pieces))
	}
	if in.layout() != l.layout {
		return errors.New("the files of one level disagree on its tiles")
	}
	frames, err := in.frames()
	if err != nil {
		return err
	}
	l.Files, l.frames, l.full = append(l.Files, in.file), l.frames+len(frames), l.full || in.full()
	for i, f := range frames {
		piece, err := in.piece(l.Raster, i)
		if err != nil {
			return err
		}
		if l.placed[piece] {
			return errors.New("two frames lie in one place: it has several focal planes or scans")
		}
		l.placed[piece] = true
		extent := raster.Extent{Offset: f.offset, File: uint16(len(l.Files) - 1), Fragmented: f.fragmented}
		if err := l.Set(piece, extent, uint64(f.length)); err != nil {
			return err
		}
	}
	return nil
}

func (l *level) complete() error {
	if l.full && l.frames != len(l.Pieces) {
		return fmt.Errorf("its size calls for %d frames, but it has %d; a file of the level may be missing", len(l.Pieces), l.frames)
	}
	return nil
}

// Read takes the files of one series. Only the largest level, the label and the overview need
// be decodable. It also returns the index of a file of that level.
func Read(files []*io.SectionReader) (s *raster.Slide, main int, err error) {
	// Headers may be large, so the first pass keeps none.
	kinds, sizes, main := make([]string, len(files)), make([]image.Point, len(files)), -1
	for i, file := range files {
		in, err := readInstance(file)
		if err != nil {
			return nil, 0, err
		}
		kinds[i], sizes[i] = in.text(imageType, 2), in.size()
		if kinds[i] == "VOLUME" && (main < 0 || sizes[i].X > sizes[main].X) {
			main = i
		}
	}
	if main < 0 {
		return nil, 0, errors.New("it holds no level of a slide, only such images as a label")
	}
	s = &raster.Slide{Format: "DICOM"}
	var base level
	for i, file := range files {
		if err := addFile(s, &base, file, kinds[i], sizes[i], sizes[main]); err != nil {
			return nil, 0, err
		}
	}
	s.Image = base.Raster
	describe(&s.Metadata, base.head)
	return s, main, base.complete()
}

func addFile(s *raster.Slide, base *level, file *io.SectionReader, kind string, size, largest image.Point) error {
	var extra level
	into := &extra
	switch {
	case kind == "VOLUME" && size == largest:
		into = base
	case kind == "VOLUME" && raster.SameShape(largest, size), kind == "THUMBNAIL":
		return nil
	case kind != "LABEL" && kind != "OVERVIEW":
		return fmt.Errorf("its series has a %.16q image that is no smaller copy of the slide, and would be lost", kind)
	}
	in, err := readInstance(file)
	if err != nil {
		return err
	}
	if err := into.add(in); err != nil || into == base {
		return err
	}
	if err := extra.complete(); err != nil {
		return err
	}
	if kind == "LABEL" {
		return raster.SetExtra(&s.Label, "label", extra.Raster)
	}
	return raster.SetExtra(&s.Overview, "overview", extra.Raster)
}

func describe(m *raster.Metadata, head dataset) {
	measures := head.first(sharedGroups).first(pixelMeasures)
	m.SetSpacing(1000*measures.decimal(pixelSpacing, 1), 1000*measures.decimal(pixelSpacing, 0))
	m.Profile = head.first(opticalPaths)[iccProfile].value
	delete(head.first(opticalPaths), iccProfile)
	maps.DeleteFunc(head, func(t tag, _ element) bool { return t.ofInstance() })
	if thickness, ok := measures[sliceThickness]; ok {
		head[sliceThickness] = thickness
	}
	m.Attributes = head.encode(nil)
}
