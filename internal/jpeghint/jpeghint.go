// Package jpeghint finds what jpegpack must know about a chunk of a file and cannot see in it:
// the tables that a TIFF's tiles share, and the header of an image that began in an earlier chunk.
//
// DICOM, tar and other containers hold whole JPEG files, so they need no reader of their own.
// A file that cannot be read, or makes no sense, gets no hints.
package jpeghint

import (
	"bytes"
	"io"
	"slices"
	"sync"

	"github.com/warp/warp/internal/jpeg"
	"github.com/warp/warp/internal/jpegpack"
)

const (
	// The search for what precedes a chunk reads firstRead bytes, and more each time up to lastRead.
	firstRead = 16 << 10
	lastRead  = 512 << 10
	// maxHeader is how far before its scan an image may start. Profiles and depth maps lie between.
	maxHeader = 8 << 20
	// maxStarts is how many start markers are tried for one scan. Thumbnails have their own.
	maxStarts = 64
	// maxThumbnails is how many whole images may come before the scan of one whose header is cut.
	maxThumbnails  = 3
	maxScanSegment = 16
)

// A Finder serves one version of one file. The zero value is ready, and safe for concurrent use.
type Finder struct {
	mu       sync.Mutex
	tiffRead bool
	tables   []tableRange
	latest   knownScan
}

// A knownScan is a range of the file without markers, other than restart markers.
type knownScan struct {
	start, end int64
	header     []byte // empty if it is not a scan after all
}

// A Chunk is some bytes of a file.
type Chunk struct {
	File   io.ReaderAt
	Size   int64 // of the file
	Offset int64
	Data   []byte

	first int64 // of the bytes that File still has
}

// Append adds the hints for a chunk that lies at the given offset in a frame's content.
func (f *Finder) Append(hints []jpegpack.Hint, c Chunk, at int) []jpegpack.Hint {
	if int64(len(c.Data)) == c.Size {
		c.File = bytes.NewReader(c.Data)
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	if !f.tiffRead {
		f.tiffRead, f.tables = true, readTIFF(c)
	}
	first := jpegpack.Hint{Offset: at, Tables: tablesAt(f.tables, c.Offset)}
	if c.Offset > 0 {
		first.Scan = f.scanUnderWay(c)
	}
	start := len(hints)
	hints = append(hints, first)
	for _, r := range tablesWithin(f.tables, c.Offset, len(c.Data)) {
		hints = append(hints, jpegpack.Hint{Offset: at + int(r.start-c.Offset), Tables: r.tables})
	}
	if c.Offset > 0 && first.Scan == nil {
		if scan, header := f.scanAfterCutHeader(c); header != nil {
			hints = append(hints, jpegpack.Hint{Offset: at + scan, Tables: tablesAt(f.tables, c.Offset+int64(scan)), Scan: header})
			slices.SortStableFunc(hints[start:], func(a, b jpegpack.Hint) int { return a.Offset - b.Offset })
		}
	}
	return hints
}

// scanUnderWay returns the header of the scan that the chunk starts in, if any.
func (f *Finder) scanUnderWay(c Chunk) []byte {
	// Other data soon has a marker that ends no image, or else no 0xff at all.
	length := jpegpack.ScanLength(c.Data)
	if !bytes.HasPrefix(c.Data[length:], []byte{0xff, 0xd9}) && (length < len(c.Data) || bytes.IndexByte(c.Data, 0xff) < 0) {
		return nil
	}
	s := &f.latest
	switch marker, known := f.markerBefore(c); {
	case known:
	case marker < 0:
		*s = knownScan{}
	default:
		*s = knownScan{start: marker}
		var size [2]byte
		if read(c, size[:], marker+2) {
			s.header, _ = f.headerBefore(c, marker+2+int64(size[0])<<8+int64(size[1]))
		}
	}
	s.end = max(s.end, c.Offset+int64(length))
	return s.header
}

// markerBefore returns the offset of the last marker before the chunk that ends a scan's data,
// or -1. It stops early, and returns true, if it comes to the latest scan.
func (f *Finder) markerBefore(c Chunk) (offset int64, known bool) {
	floor := c.first
	if f.latest.start < c.Offset {
		floor = max(f.latest.end-1, floor)
	}
	var buffer []byte
	for end, size := c.Offset+1, int64(firstRead); end > floor+1; size = min(4*size, lastRead) {
		start := max(end-size, floor)
		if buffer = append(buffer[:0], make([]byte, end-start)...); !read(c, buffer, start) {
			return -1, false
		}
		last := -1
		for at := jpegpack.ScanLength(buffer); at < len(buffer); at += 1 + jpegpack.ScanLength(buffer[at+1:]) {
			last = at
		}
		if last >= 0 {
			return start + int64(last), false
		}
		end = start + 1 // a marker may straddle two reads
	}
	return -1, floor > c.first
}

// scanAfterCutHeader returns the start and the header of the chunk's first scan, if its image
// starts before the chunk. Thumbnails in that image's header may come first.
func (f *Finder) scanAfterCutHeader(c Chunk) (scan int, header []byte) {
	scan = endOfScanSegment(c.Data)
	for tries := 0; tries < maxThumbnails && scan > 0 && scan < len(c.Data); tries++ {
		if header, image := f.headerBefore(c, c.Offset+int64(scan)); image < c.Offset {
			return scan, header
		}
		next := endOfScanSegment(c.Data[scan:])
		if scan += next; next == 0 {
			break
		}
	}
	return 0, nil
}

// endOfScanSegment returns where the first segment that looks like a scan's ends, or 0.
func endOfScanSegment(data []byte) int {
	for at := 0; ; at++ {
		i := bytes.Index(data[at:], []byte("\xff\xda\x00"))
		if at += i; i < 0 || at+4 >= len(data) {
			return 0
		}
		if size, components := int(data[at+3]), int(data[at+4]); size == 6+2*components && 2+size <= maxScanSegment {
			return at + 2 + size
		}
	}
}

// headerBefore returns the header and the start of the image whose scan data starts at the offset.
func (f *Finder) headerBefore(c Chunk, scan int64) (header []byte, image int64) {
	for size := int64(firstRead); size <= maxHeader; size *= 8 {
		start := max(scan-size, c.first)
		data := make([]byte, max(scan-start, 0))
		if !read(c, data, start) {
			break
		}
		at := len(data)
		for range maxStarts {
			if at = bytes.LastIndex(data[:at], []byte("\xff\xd8\xff")); at < 0 {
				break
			}
			image = start + int64(at)
			if header, end := jpeg.AppendHeader(bytes.Clone(tablesAt(f.tables, image)), data[at:]); at+end == len(data) {
				return header, image
			}
		}
		if start == c.first {
			break
		}
	}
	return nil, 0
}

// read fills dst from the chunk's file, and reports whether it could.
func read(c Chunk, dst []byte, offset int64) bool {
	if offset < 0 || offset > c.Size-int64(len(dst)) {
		return false
	}
	n, _ := c.File.ReadAt(dst, offset)
	return n == len(dst)
}
