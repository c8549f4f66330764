package jpegpack

import (
	"bytes"
	"errors"
	"image"
	stdjpeg "image/jpeg"
	"iter"
	"slices"
	"sync"

	"github.com/warp/warp/internal/jpeg"
)

// Markers, each of which follows a byte 0xff.
const (
	stuffing     = 0x00 // not a marker: the 0xff is data
	firstRestart = 0xd0
)

var startOfImage = []byte{0xff, 0xd8, 0xff}

// A Hint tells Pack what the bytes from Offset on cannot say themselves. A wrong one costs
// size or time, and nothing else.
type Hint struct {
	Offset int
	// Tables are segments for the images that start before the next hint, such as a TIFF's JPEGTables.
	Tables []byte
	// Scan, unless empty, is the header of a scan that is under way at Offset.
	Scan []byte
}

// A Scan is a range of entropy-coded data with its restart markers.
type Scan struct {
	*Header
	Start, End int
}

// Find yields the scans in content that spans can hold, in order. Images start with a marker
// and end with one, so it need not know what holds them.
func Find(content []byte, hints []Hint) iter.Seq[Scan] {
	return func(yield func(Scan) bool) {
		f, headers := scanFinder{content: content, hints: hints}, map[string]*Header{}
		for f.nextInImage() || f.nextImage() {
			header, known := headers[string(f.header)]
			if !known && len(headers) < MaxHeaders {
				header = parseHeader(f.header)
				headers[string(f.header)] = header
			}
			start := f.at
			if f.at += ScanLength(content[start:]); header != nil && !yield(Scan{header, start, f.at}) {
				return
			}
		}
	}
}

// maxFalseStarts is how many start markers without a scan are tried before the search gives up.
const maxFalseStarts = 256

// A scanFinder moves to the start of each scan's data in turn.
type scanFinder struct {
	content     []byte
	at          int
	header      []byte // of the scan
	hints       []Hint // those still to come
	tables      []byte // of the last hint
	falseStarts int
}

func (f *scanFinder) nextInImage() bool {
	var size int
	f.header, size = jpeg.NextHeader(f.header, f.content[f.at:])
	f.at += size
	return size > 0
}

func (f *scanFinder) nextImage() bool {
	for f.falseStarts < maxFalseStarts {
		limit := len(f.content)
		if len(f.hints) > 0 {
			limit = min(max(f.hints[0].Offset, f.at), limit)
		}
		if i := bytes.Index(f.content[f.at:limit], startOfImage); i >= 0 {
			var size int
			f.header, size = jpeg.AppendHeader(append(f.header[:0], f.tables...), f.content[f.at+i:])
			if f.at += i + max(size, 2); size > 0 {
				return true
			}
			f.falseStarts++
			continue
		}
		if len(f.hints) == 0 {
			break
		}
		hint := f.hints[0]
		f.at, f.tables, f.hints = limit, hint.Tables, f.hints[1:]
		if len(hint.Scan) > 0 && hint.Offset == f.at {
			f.header = append(f.header[:0], hint.Scan...)
			return true
		}
	}
	return false
}

func isRestart(marker byte) bool { return marker&^7 == firstRestart }

// ScanLength returns the offset of the first marker that is not a restart marker, or else len(data).
func ScanLength(data []byte) int {
	for at := 0; ; at++ {
		i := bytes.IndexByte(data[at:], 0xff)
		if at += i; i < 0 || at+1 == len(data) {
			return len(data)
		}
		if next := data[at+1]; next != stuffing && !isRestart(next) {
			return at
		}
	}
}

// parseHeader returns nil if the text describes no scan that a span can hold. One that lacks
// tables gets the standard's, as Motion JPEG and most TIFFs use them.
func parseHeader(text []byte) *Header {
	if len(text) > maxHeaderSize-len(standardTables()) {
		return nil
	}
	layout, err := jpeg.ParseLayout(text)
	if errors.Is(err, jpeg.ErrNoTable) {
		text = slices.Concat(standardTables(), text)
		layout, err = jpeg.ParseLayout(text)
	}
	if err != nil {
		return nil
	}
	return &Header{layout, string(text)}
}

// standardTables are the segments with the tables of ITU-T T.81, annex K.
var standardTables = sync.OnceValue(func() []byte {
	var file bytes.Buffer
	_ = stdjpeg.Encode(&file, image.NewRGBA(image.Rect(0, 0, 8, 8)), nil) // a buffer takes any write
	return jpeg.Tables(file.Bytes())
})

// Covered returns about how many bytes of content Pack would code as coefficients, in a small
// fraction of the time.
func Covered(content []byte, hints []Hint) (size int) {
	for s := range Find(content, hints) {
		size += s.End - s.Start
	}
	return size
}
