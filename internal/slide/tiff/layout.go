package tiff

import (
	"encoding/binary"
	"maps"
	"slices"
)

// A layout is how a file stores numbers.
type layout struct {
	order           binary.ByteOrder
	wide, countSize uint64 // the bytes of an offset, and of a directory's number of fields
}

// bigTIFF is that of rebuilt slides.
var bigTIFF = layout{binary.LittleEndian, 8, 8}

// A field is a tag's values, as they are written.
type field struct {
	kind uint16
	data []byte
}

func text(s string) field { return field{ascii, append([]byte(s), 0)} }

func (l layout) append(data []byte, size, value uint64) []byte {
	var all [8]byte
	if l.order.PutUint64(all[:], value); l.order == binary.BigEndian {
		return append(data, all[8-size:]...)
	}
	return append(data, all[:size]...)
}

func (l layout) integers(kind uint16, values ...int) field {
	f := field{kind: kind}
	for _, v := range values {
		f.data = l.append(f.data, typeSizes[kind], uint64(v))
	}
	return f
}

func (l layout) offsets(values ...int) field {
	if l.wide == 8 {
		return l.integers(long8, values...)
	}
	return l.integers(long, values...)
}

// directory returns a table of fields that ends in an empty link to the next. add stores a value
// that does not fit in the table, and returns its offset.
func (l layout) directory(fields map[uint16]field, add func([]byte) int) []byte {
	table := l.append(nil, l.countSize, uint64(len(fields)))
	for _, tag := range slices.Sorted(maps.Keys(fields)) {
		f, value := fields[tag], make([]byte, l.wide)
		if copy(value, f.data) < len(f.data) {
			value = l.offsets(add(f.data)).data
		}
		table = l.append(l.append(table, 2, uint64(tag)), 2, uint64(f.kind))
		table = append(l.append(table, l.wide, uint64(len(f.data))/typeSizes[f.kind]), value...)
	}
	return l.append(table, l.wide, 0)
}
