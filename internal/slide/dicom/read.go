package dicom

import (
	"cmp"
	"errors"
	"fmt"
	"image"
	"io"
	"slices"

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
	// The parts of one image share their origin.
	here, _ := in.position()
	if first, _ := l.head.position(); here != first {
		return errors.New("its series has a second region, in another place on the slide")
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
			return errors.New("two frames lie in one place: it has several focal planes, scans or regions")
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

// A kind is a file's part in its series. The files of one level have the same.
type kind struct {
	name string
	size image.Point
}

// Read takes the files of one series, and also returns the index of a file of the largest level.
// Every other image must be a smaller copy, the label or the overview, since it would otherwise be lost.
func Read(files []*io.SectionReader) (s *raster.Slide, main int, err error) {
	// Headers may be large, so the first pass keeps none.
	groups, levels := map[kind][]*io.SectionReader{}, []kind{}
	for _, file := range files {
		in, err := readInstance(file)
		if err != nil {
			return nil, 0, err
		}
		k := kind{name: in.text(imageType, 2)}
		if k.name == "VOLUME" {
			k.size = in.size()
		} else if k.name != "LABEL" && k.name != "OVERVIEW" && k.name != "THUMBNAIL" {
			return nil, 0, fmt.Errorf("its series has a %.16q image, which would be lost", k.name)
		}
		if groups[k] = append(groups[k], file); k.name == "VOLUME" && len(groups[k]) == 1 {
			levels = append(levels, k)
		}
	}
	if len(levels) == 0 {
		return nil, 0, errors.New("it holds no level of a slide, only such images as a label")
	}
	slices.SortStableFunc(levels, func(a, b kind) int { return b.size.X - a.size.X })
	base, err := readLevel(groups[levels[0]])
	if err != nil {
		return nil, 0, err
	}
	above := base.Raster
	for _, k := range levels[1:] {
		if above, err = checkLevel(groups[k], k.size, above); err != nil {
			return nil, 0, fmt.Errorf("the image of %d×%d pixels in its series: %w", k.size.X, k.size.Y, err)
		}
	}
	s = &raster.Slide{Format: "DICOM", Image: base.Raster}
	if err := cmp.Or(readExtra(&s.Label, "label", groups[kind{name: "LABEL"}], base.head),
		readExtra(&s.Overview, "overview", groups[kind{name: "OVERVIEW"}], base.head)); err != nil {
		return nil, 0, err
	}
	describe(&s.Metadata, base)
	return s, slices.Index(files, groups[levels[0]][0]), nil
}

func readLevel(files []*io.SectionReader) (*level, error) {
	l := new(level)
	for _, file := range files {
		in, err := readInstance(file)
		if err == nil {
			err = l.add(in)
		}
		if err != nil {
			return nil, err
		}
	}
	return l, l.complete()
}

// checkLevel fails unless files hold a smaller copy of above. It returns what to compare the next with.
func checkLevel(files []*io.SectionReader, size image.Point, above *raster.Raster) (*raster.Raster, error) {
	if !raster.SameShape(above.Size(), size) {
		return nil, raster.ErrSecondRegion
	}
	if in, err := readInstance(files[0]); err == nil && in.check() != nil && in.text(imageType, 3) == "RESAMPLED" {
		return above, nil // it cannot be decoded, so its word must do
	}
	l, err := readLevel(files)
	if err != nil {
		return nil, err
	}
	return l.Raster, raster.CheckCopy(above, l.Raster)
}

// readExtra also adds to head what only a label's header says.
func readExtra(extra *[]byte, name string, files []*io.SectionReader, head dataset) error {
	for _, file := range files {
		l, err := readLevel([]*io.SectionReader{file})
		if err != nil {
			return fmt.Errorf("its %s: %w", name, err)
		}
		for _, t := range []tag{barcode, labelText} {
			if len(l.head[t].value) > 0 {
				head.fill(dataset{t: l.head[t]})
			}
		}
		if err := raster.SetExtra(extra, name, l.Raster); err != nil {
			return err
		}
	}
	return nil
}
