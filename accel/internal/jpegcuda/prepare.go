package jpegcuda

import (
	"bytes"
	"cmp"
	"errors"

	"github.com/warp/warp/internal/jpegpack"
)

// smallContent is the size below which the model's own tables may outweigh what it saves.
const smallContent = 64 << 10

// An interval is the scan data between two markers. A zero follows each 0xff in it.
type interval struct {
	header     *jpegpack.Header
	start, end int
	marker     int // the number of the restart marker before it, or -1 at the start of a scan
}

func (v *interval) shareCount() int { return (v.end - v.start + shareSize - 1) / shareSize }

// Prepare is the work of the host that comes before Pack. It needs Content, and Packed as long
// as that, and may set Err.
func (f *Frame) Prepare(hints []jpegpack.Hint) {
	type sample struct {
		size   int
		middle string
	}
	seen, repeated := map[sample]bool{}, 0
	for scan := range jpegpack.Find(f.Content, hints) {
		f.book.add(scan.Header)
		f.addIntervals(scan)
		data := f.Content[scan.Start:scan.End]
		key := sample{len(data), string(data[len(data)/2:][:min(len(data)/2, 16)])}
		if seen[key] {
			repeated += len(data)
		}
		seen[key] = true
	}
	f.checkNeeds()
	// Zstd alone would take longer than all else here, so it is tried only where it may win.
	if f.limit = len(f.Content); len(f.Content) < smallContent || repeated > len(f.Content)/8 {
		f.onHost((*Frame).writeAlone)
		f.limit = cmp.Or(f.Size, f.limit)
	}
}

func (f *Frame) writeAlone(s *hostScratch) {
	f.Size = s.coder.WriteAlone(f.Packed, f.Content, len(f.intervals) > 0)
}

func (f *Frame) addIntervals(scan jpegpack.Scan) {
	data, v := f.Content[:scan.End], interval{header: scan.Header, start: scan.Start, marker: -1}
	for at := scan.Start; ; at += 2 {
		i := bytes.IndexByte(data[at:], 0xff)
		if i < 0 {
			i = len(data) - at
		}
		if at += i; at+1 < len(data) && data[at+1] == 0 {
			continue
		}
		if v.end = at; len(f.intervals) == maxShares {
			f.Err = errors.ErrUnsupported
			return
		}
		f.intervals, f.shareCount = append(f.intervals, v), f.shareCount+v.shareCount()
		if at+2 >= len(data) {
			return
		}
		v.start, v.marker = at+2, int(data[at+1]%8)
	}
}
