// Package jpegtest makes JPEG files, and the containers that hold them, for tests.
package jpegtest

import (
	"archive/tar"
	"bytes"
	"encoding/binary"
	"fmt"
	"slices"

	"github.com/warp/warp/internal/jpeg"
	"github.com/warp/warp/internal/sample"
)

// File returns generated tissue with Huffman tables of its own. Its sides are multiples of 16.
func File(width, height int, colour jpeg.Colour, quality int, seed uint64) []byte {
	var c jpeg.Coder
	c.Quantise(sample.Tissue(width, height, seed), jpeg.NewFormat(colour, quality))
	return c.Append(nil)
}

// Files returns different files of one size.
func Files(count, side int, colour jpeg.Colour, quality int) (files [][]byte) {
	for seed := range uint64(count) {
		files = append(files, File(side, side, colour, quality, seed))
	}
	return files
}

// Tar returns an archive of the files.
func Tar(files [][]byte) []byte {
	var archive bytes.Buffer
	w := tar.NewWriter(&archive)
	for i, file := range files { // a buffer takes any write
		_ = w.WriteHeader(&tar.Header{Name: fmt.Sprintf("%06d.jpg", i), Size: int64(len(file)), Mode: 0o644})
		_, _ = w.Write(file)
	}
	_ = w.Close()
	return archive.Bytes()
}

// DICOM returns the files as encapsulated pixel data, in fragments of at most the given even size.
func DICOM(files [][]byte, fragmentSize int) []byte {
	data := append(make([]byte, 128), "DICM\xe0\x7f\x10\x00OB\x00\x00\xff\xff\xff\xff\xfe\xff\x00\xe0\x00\x00\x00\x00"...)
	for _, file := range files {
		for fragment := range slices.Chunk(slices.Concat(file, make([]byte, len(file)%2)), fragmentSize) {
			data = append(binary.LittleEndian.AppendUint32(append(data, "\xfe\xff\x00\xe0"...), uint32(len(fragment))), fragment...)
		}
	}
	return append(data, "\xfe\xff\xdd\xe0\x00\x00\x00\x00"...)
}

// A TIFF is a kind of TIFF file. It has only the tags that say where the JPEG data is.
type TIFF struct {
	Order           binary.AppendByteOrder
	Big, WithStrips bool
}

// With returns a page for each file, with its tables in JPEGTables and the rest as one tile or strip.
func (t TIFF) With(files [][]byte) []byte {
	word := func(data []byte, n int) []byte {
		if t.Big {
			return t.Order.AppendUint64(data, uint64(n))
		}
		return t.Order.AppendUint32(data, uint32(n))
	}
	data, offsetType, offsetTag := t.Order.AppendUint16([]byte("II"), 42), uint16(4), uint16(324)
	if t.Big {
		data, offsetType = t.Order.AppendUint16(t.Order.AppendUint16(t.Order.AppendUint16([]byte("II"), 43), 8), 0), 16
	}
	if t.Order == binary.BigEndian {
		copy(data, "MM")
	}
	if t.WithStrips {
		offsetTag = 273
	}
	for _, file := range files {
		tables, tile := Abbreviate(file)
		tablesAt := len(word(data, 0))
		data = slices.Concat(word(data, tablesAt+len(tables)+len(tile)), tables, tile)
		if t.Big {
			data = word(data, 2)
		} else {
			data = t.Order.AppendUint16(data, 2)
		}
		data = word(word(t.Order.AppendUint16(t.Order.AppendUint16(data, offsetTag), offsetType), 1), tablesAt+len(tables))
		data = word(word(t.Order.AppendUint16(t.Order.AppendUint16(data, 347), 7), len(tables)), tablesAt)
	}
	return word(data, 0)
}

// Abbreviate splits a file into one with only its tables, and one without them.
func Abbreviate(file []byte) (tables, image []byte) {
	tables, image = []byte{0xff, 0xd8}, []byte{0xff, 0xd8}
	for file = file[2:]; file[1] != 0xda; {
		end := 2 + int(binary.BigEndian.Uint16(file[2:]))
		if file[1] == 0xdb || file[1] == 0xc4 {
			tables = append(tables, file[:end]...)
		} else {
			image = append(image, file[:end]...)
		}
		file = file[end:]
	}
	return append(tables, 0xff, 0xd9), append(image, file...)
}
