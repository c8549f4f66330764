package dicom

import (
	"errors"
	"fmt"
	"slices"

	"github.com/warp/warp/internal/slide/raster"
)

const itemHeader = 8

var errPixels = errors.New("its pixel data is damaged or cut short")

// A frame is a run of the file. One of several fragments includes their headers.
type frame struct {
	offset, length int64
	fragmented     bool
}

// frames finds every frame of the file.
func (in *instance) frames() ([]frame, error) {
	count, err := in.frameCount()
	if err != nil {
		return nil, err
	}
	if !in.native() {
		return in.encapsulated(count)
	}
	size := int64(3 * in.number(columns, 0) * in.number(rows, 0))
	if total := size * int64(count); int64(in.length) != total+total%2 || total > in.file.Size() {
		return nil, fmt.Errorf("%d frames call for %d bytes of pixels, but it has %d", count, total, min(int64(in.length), in.file.Size()-in.pixels))
	}
	frames := make([]frame, count)
	for i := range frames {
		frames[i] = frame{offset: in.pixels + int64(i)*size, length: size}
	}
	return frames, nil
}

// fragment reads the header at offset. The length is -1 at the end of the pixel data.
func (in *instance) fragment(offset int64) (length int64, startsJPEG bool, err error) {
	var head [itemHeader + 3]byte
	n, _ := in.file.ReadAt(head[:], offset)
	switch t := tagOf(head[:]); {
	case n >= itemHeader && t == sequenceDelimiter:
		return -1, false, nil
	case n >= itemHeader && t == item:
		return int64(le.Uint32(head[4:])), slices.Contains([]string{"\xff\xd8\xff", "\xff\x4f\xff"}, string(head[itemHeader:])), nil
	}
	return 0, false, errPixels
}

// offsetTable returns the entries of the extended or else the basic table, and where the fragments start.
func (in *instance) offsetTable(count int) (entries []uint32, first int64, err error) {
	length, _, err := in.fragment(in.pixels)
	if err != nil || length < 0 {
		return nil, 0, errPixels
	}
	table, width := in.dataset[extendedOffsets].value, 8
	if len(table) == 0 {
		p := newParser(in.file, in.pixels+itemHeader)
		if table, width = p.read(length), 4; p.err != nil {
			return nil, 0, errPixels
		}
	}
	if len(table) != 0 && len(table) != width*count {
		return nil, 0, fmt.Errorf("it has %d frames, but its offset table lists %d", count, len(table)/width)
	}
	for ; len(table) > 0; table = table[width:] {
		entries = append(entries, le.Uint32(table)) // the low half is enough to confirm an offset
	}
	return entries, in.pixels + itemHeader + length, nil
}

// encapsulated walks the fragments. A frame starts where the table says, or without one where
// a JPEG or JPEG 2000 does; an empty fragment is then a blank frame.
func (in *instance) encapsulated(count int) ([]frame, error) {
	table, first, err := in.offsetTable(count)
	if err != nil {
		return nil, err
	}
	var frames []frame
	for offset, fragments := first, 0; ; fragments++ {
		length, starts, err := in.fragment(offset)
		switch {
		case err != nil:
			return nil, err
		case fragments > 8*raster.MaxTiles:
			return nil, fmt.Errorf("it has more than %d fragments", 8*raster.MaxTiles)
		case length < 0 && len(frames) == count:
			return frames, nil
		case length < 0, len(frames) > count:
			return nil, fmt.Errorf("its pixel data does not hold the %d frames that its header and offset table call for", count)
		case table != nil:
			starts = len(frames) < count && table[len(frames)] == uint32(offset-first)
		default:
			starts = starts || length == 0
		}
		end := offset + itemHeader + length
		if starts {
			frames = append(frames, frame{offset: offset + itemHeader, length: length})
		} else if err := extend(frames, end); err != nil {
			return nil, err
		}
		offset = end
	}
}

// extend adds the fragment that stops at end to the last frame.
func extend(frames []frame, end int64) error {
	if len(frames) == 0 {
		return errPixels
	}
	last := &frames[len(frames)-1]
	if !last.fragmented {
		last.offset, last.fragmented = last.offset-itemHeader, true
	}
	last.length = end - last.offset
	return nil
}

// joinFragments drops the headers, in place.
func joinFragments(data []byte) []byte {
	joined := data[:0]
	for len(data) >= itemHeader {
		end := min(itemHeader+int(le.Uint32(data[4:])), len(data))
		joined, data = append(joined, data[itemHeader:end]...), data[end:]
	}
	return joined
}
