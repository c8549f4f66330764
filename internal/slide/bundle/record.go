// Package bundle reads and writes .wslide files, which docs/slide-bundle.md specifies. A bundle
// is a signature, numbered records (the header's parts, each family, the index) and a trailer.
// Any prefix of whole records can be resumed.
package bundle

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"slices"

	"github.com/pierrec/lz4/v4"
)

// recordHeader is the stored size, the unpacked size and the checksum.
const recordHeader = 12

var (
	le         = binary.LittleEndian
	castagnoli = crc32.MakeTable(crc32.Castagnoli)

	// ErrDamaged reports a bundle that breaks its specification.
	ErrDamaged = errors.New("the bundle is damaged or incomplete")
)

func damaged(format string, args ...any) error {
	return fmt.Errorf("%w: %s", ErrDamaged, fmt.Sprintf(format, args...))
}

// checksum covers the record's number, so that one in the wrong place is noticed.
func checksum(number int, record []byte) uint32 {
	sum := crc32.Update(0, castagnoli, append(le.AppendUint32(nil, uint32(number)), record[:8]...))
	return crc32.Update(sum, castagnoli, record[recordHeader:])
}

// appendRecord packs content with LZ4, if that makes it smaller.
func appendRecord(out []byte, number int, content []byte) []byte {
	start := len(out)
	out = slices.Grow(out, recordHeader+len(content))
	record := out[start : start+recordHeader+len(content)]
	stored := 0
	if len(content) > 0 {
		// A fresh compressor, since a used one may find other matches.
		stored, _ = new(lz4.Compressor).CompressBlock(content, record[recordHeader:len(record)-1])
	}
	if stored == 0 {
		stored = copy(record[recordHeader:], content)
	}
	record = record[:recordHeader+stored]
	le.PutUint32(record, uint32(stored))
	le.PutUint32(record[4:], uint32(len(content)))
	le.PutUint32(record[8:], checksum(number, record))
	return out[:start+len(record)]
}

// A Buffer is memory for reading records. What they return is appended to Content.
type Buffer struct {
	record, Content []byte
}

// Reset lets the memory be used again.
func (b *Buffer) Reset() { b.Content = b.Content[:0] }

func readFull(file *io.SectionReader, data []byte, offset int64) error {
	switch n, err := file.ReadAt(data, offset); {
	case n == len(data):
		return nil
	case errors.Is(err, io.EOF):
		return damaged("it ends too soon")
	default:
		return err
	}
}

// read returns the content of a record of at most limit bytes, and where the next starts.
func (b *Buffer) read(file *io.SectionReader, offset int64, number, limit int) (content []byte, next int64, err error) {
	var head [recordHeader]byte
	if err := readFull(file, head[:], offset); err != nil {
		return nil, 0, err
	}
	stored, size := int(le.Uint32(head[:])), int(le.Uint32(head[4:]))
	if next = offset + int64(recordHeader+stored); size > limit || stored > size || next > file.Size() {
		return nil, 0, damaged("record %d has an impossible size", number)
	}
	b.record = slices.Grow(b.record[:0], recordHeader+stored)[:recordHeader+stored]
	if err := readFull(file, b.record, offset); err != nil {
		return nil, 0, err
	}
	if checksum(number, b.record) != le.Uint32(head[8:]) {
		return nil, 0, damaged("record %d fails its checksum", number)
	}
	start := len(b.Content)
	b.Content = slices.Grow(b.Content, size)[:start+size]
	if content = b.Content[start : start+size : start+size]; stored == size {
		copy(content, b.record[recordHeader:])
	} else if n, err := lz4.UncompressBlock(b.record[recordHeader:], content); err != nil || n != size {
		return nil, 0, damaged("record %d does not unpack", number)
	}
	return content, next, nil
}
