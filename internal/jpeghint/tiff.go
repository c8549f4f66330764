package jpeghint

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"slices"
	"sort"

	"github.com/warp/warp/internal/jpeg"
)

// Limits on what is read of one TIFF. What lies beyond them goes without hints.
const (
	maxDirectories = 4096
	maxTablesSize  = 4096
	maxReadSize    = 32 << 20 // of directories, tables and offsets together
)

const (
	tagStripOffsets = 273
	tagTileOffsets  = 324
	tagSubIFDs      = 330
	tagJPEGTables   = 347
)

// A tableRange says which tables the tiles from start to the next range use.
type tableRange struct {
	start  int64
	tables []byte
}

func tablesAt(ranges []tableRange, offset int64) []byte {
	if i := firstAfter(ranges, offset); i > 0 {
		return ranges[i-1].tables
	}
	return nil
}

// tablesWithin returns the ranges that start inside the given one.
func tablesWithin(ranges []tableRange, offset int64, length int) []tableRange {
	return ranges[firstAfter(ranges, offset):firstAfter(ranges, offset+int64(max(length-1, 0)))]
}

func firstAfter(ranges []tableRange, offset int64) int {
	return sort.Search(len(ranges), func(i int) bool { return ranges[i].start > offset })
}

type tiffReader struct {
	chunk  Chunk
	order  binary.ByteOrder
	word   int // the size of an offset: 4, or 8 in BigTIFF
	budget int64
}

// A page is a directory that has JPEGTables.
type page struct {
	tables  []byte
	offsets []byte // its entry
}

// readTIFF returns the ranges of a TIFF or BigTIFF in order, and none for another file.
func readTIFF(c Chunk) (ranges []tableRange) {
	r := tiffReader{chunk: c, order: binary.LittleEndian, word: 4, budget: maxReadSize}
	start := r.read(0, 16)
	switch string(start[:min(len(start), 4)]) {
	case "II*\x00":
	case "MM\x00*":
		r.order = binary.BigEndian
	case "II+\x00":
		r.word = 8
	case "MM\x00+":
		r.order, r.word = binary.BigEndian, 8
	default:
		return nil
	}
	pages := r.pages(r.number(start[r.word:][:r.word]))
	if len(pages) > 0 && !slices.ContainsFunc(pages, func(p page) bool { return !bytes.Equal(p.tables, pages[0].tables) }) {
		return []tableRange{{0, pages[0].tables}}
	}
	// Levels may be written in any order, even tile by tile in turn.
	for _, p := range pages {
		for _, offset := range r.numbers(p.offsets) {
			ranges = append(ranges, tableRange{offset, p.tables})
		}
	}
	slices.SortFunc(ranges, func(a, b tableRange) int { return cmp.Compare(a.start, b.start) })
	return slices.Clone(slices.CompactFunc(ranges, func(a, b tableRange) bool { return bytes.Equal(a.tables, b.tables) }))
}

// pages reads the directories that the first one leads to.
func (r *tiffReader) pages(first int64) (pages []page) {
	countSize, entrySize := 2+6*(r.word/8), 4+2*r.word
	seen := map[int64]bool{0: true}
	for queue := []int64{first}; len(queue) > 0 && len(seen) <= maxDirectories; queue = queue[1:] {
		if seen[queue[0]] {
			continue
		}
		seen[queue[0]] = true
		count := r.number(r.read(queue[0], int64(countSize))) & 0xffff
		directory := r.read(queue[0]+int64(countSize), count*int64(entrySize)+int64(r.word))
		if directory == nil {
			continue
		}
		entries, next := directory[:len(directory)-r.word], directory[len(directory)-r.word:]
		queue = append(queue, r.number(next))
		var p page
		for entry := range slices.Chunk(entries, entrySize) {
			switch r.order.Uint16(entry) {
			case tagStripOffsets, tagTileOffsets:
				p.offsets = entry
			case tagSubIFDs:
				queue = append(queue, r.numbers(entry)...)
			case tagJPEGTables:
				if value, _ := r.value(entry); len(value) <= maxTablesSize {
					p.tables = jpeg.Tables(value)
				}
			}
		}
		if p.tables != nil && p.offsets != nil {
			pages = append(pages, p)
		}
	}
	return pages
}

// value returns an entry's bytes, and the size of each of its numbers.
func (r *tiffReader) value(entry []byte) (data []byte, size int) {
	switch r.order.Uint16(entry[2:]) {
	case 3: // SHORT
		size = 2
	case 4, 13: // LONG, IFD
		size = 4
	case 16, 18: // LONG8, IFD8
		size = 8
	default:
		size = 1
	}
	count, inline := r.number(entry[4:][:r.word]), entry[4+r.word:]
	switch {
	case count < 0 || count > maxReadSize:
		return nil, size
	case int(count)*size <= len(inline):
		return inline[:int(count)*size], size
	}
	return r.read(r.number(inline), count*int64(size)), size
}

func (r *tiffReader) numbers(entry []byte) (numbers []int64) {
	data, size := r.value(entry)
	// Each number takes more memory than its bytes, so each counts as 16.
	if r.budget -= int64(len(data) / size * (16 - size)); r.budget < 0 {
		return nil
	}
	for field := range slices.Chunk(data, size) {
		numbers = append(numbers, r.number(field))
	}
	return numbers
}

func (r *tiffReader) number(field []byte) int64 {
	switch len(field) {
	case 2:
		return int64(r.order.Uint16(field))
	case 4:
		return int64(r.order.Uint32(field))
	case 8:
		return int64(r.order.Uint64(field))
	}
	return 0
}

// read returns nil if the bytes are not in the file, or over the budget.
func (r *tiffReader) read(offset, size int64) []byte {
	if size > min(r.budget, r.chunk.Size) {
		return nil
	}
	r.budget -= size
	if data := make([]byte, size); read(r.chunk, data, offset) {
		return data
	}
	return nil
}
