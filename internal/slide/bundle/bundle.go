package bundle

import (
	"io"

	"github.com/zeebo/blake3"

	"github.com/warp/warp/internal/slide/pyramid"
)

const (
	entrySize   = 16 // of the index: a record's offset, then the last 8 bytes of its header
	trailerSize = 8 + len(magic)
)

// A Writer appends to a bundle. After an error it writes nothing more.
type Writer struct {
	header *Header
	to     io.Writer
	index  []byte
	err    error
	// Families counts the records of families so far, and Size the bytes.
	Families int
	Size     int64
}

// NewWriter starts a bundle, or if first is not 0 the rest of one, from that family on.
func NewWriter(to io.Writer, h *Header, first int) *Writer {
	w := &Writer{header: h, to: to, Families: first}
	if first == 0 {
		w.write(h.Bytes())
	}
	return w
}

func (w *Writer) write(data []byte) {
	if w.err == nil {
		_, w.err = w.to.Write(data)
		w.Size += int64(len(data))
	}
}

func (w *Writer) note(offset int64, record []byte) {
	w.index, w.Families = append(le.AppendUint64(w.index, uint64(offset)), record[4:recordHeader]...), w.Families+1
}

// Put adds a family's record, after empty ones for those before it.
func (w *Writer) Put(family int, record []byte) error {
	if w.SkipTo(family) == nil {
		w.note(w.Size, record)
		w.write(record)
	}
	return w.err
}

// SkipTo adds empty records for the families before end.
func (w *Writer) SkipTo(end int) error {
	for w.Families < end {
		record := appendRecord(nil, firstFamily+w.Families, nil)
		w.note(w.Size, record)
		w.write(record)
	}
	return w.err
}

// Seal adds the index and the trailer to a bundle that has every family.
func (w *Writer) Seal() error {
	if w.Families != w.header.Families() {
		return damaged("it has %d of %d families", w.Families, w.header.Families())
	}
	w.write(append(le.AppendUint64(appendRecord(nil, firstFamily+w.Families, w.index), uint64(w.Size)), magic...))
	return w.err
}

// Scan returns a writer that stands after the last sound family in file, and appends to to.
// The error says what ended the scan before the last family; the writer is valid even then.
func Scan(file *io.SectionReader, to io.Writer) (*Writer, error) {
	h, offset, err := readHeader(file)
	w := &Writer{header: h, to: to}
	for buffer := new(Buffer); err == nil && w.Families < h.Families(); buffer.Reset() {
		var content []byte
		var next int64
		if content, next, err = buffer.read(file, offset, firstFamily+w.Families, h.maxFamily()); err != nil {
			break
		}
		if _, err = h.parseFamily(w.Families, content); err == nil {
			w.note(offset, buffer.record)
			offset, w.Size = next, next
		}
	}
	return w, err
}

// A Reader gives random access to a sealed bundle. Its methods may run concurrently.
type Reader struct {
	*Header
	file  *io.SectionReader
	index []byte
}

// Open reads the header and the index.
func Open(file *io.SectionReader) (*Reader, error) {
	h, _, err := readHeader(file)
	if err != nil {
		return nil, err
	}
	trailer, end := make([]byte, trailerSize), file.Size()-int64(trailerSize)
	if err := readFull(file, trailer, end); err != nil {
		return nil, err
	}
	if !Is(trailer[8:]) {
		return nil, damaged("it has no trailer, so it may be cut short")
	}
	size := entrySize * h.Families()
	index, next, err := new(Buffer).read(file, int64(le.Uint64(trailer)), firstFamily+h.Families(), size)
	if err == nil && (len(index) != size || next != end) {
		err = damaged("its index does not fit")
	}
	return &Reader{h, file, index}, err
}

// Size returns the bytes of a family's content, which are none if it is empty.
func (r *Reader) Size(family int) int {
	return min(int(le.Uint32(r.index[family*entrySize+8:])), r.maxFamily())
}

// Family reads one.
func (r *Reader) Family(family int, buffer *Buffer) (pyramid.Family, error) {
	entry := r.index[family*entrySize:][:entrySize]
	content, _, err := buffer.read(r.file, int64(le.Uint64(entry)), firstFamily+family, r.Size(family))
	if err == nil && string(buffer.record[4:recordHeader]) != string(entry[8:]) {
		err = damaged("its index contradicts family %d", family)
	}
	if err != nil {
		return pyramid.Family{}, err
	}
	return r.parseFamily(family, content)
}

// Identity is the same for two bundles only if their headers and every family's checksum are.
func (r *Reader) Identity() []byte {
	sum := blake3.Sum256(append(r.Bytes(), r.index...))
	return sum[:]
}
