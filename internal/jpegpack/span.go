package jpegpack

import (
	"encoding/binary"
	"errors"
	"fmt"

	"github.com/warp/warp/internal/jpeg"
)

func (s *span) blockCount() int { return s.mcus * s.layout.MCUBlocks() }

// appendTo adds the span's record. newHeader is empty unless this is its first use.
func (s *span) appendTo(dst []byte, newHeader string) []byte {
	for _, field := range [...]int{s.literals, s.mcus, s.skip, s.first, s.marker, s.header} {
		dst = binary.AppendUvarint(dst, uint64(field))
	}
	if newHeader != "" {
		dst = append(binary.AppendUvarint(dst, uint64(len(newHeader))), newHeader...)
	}
	return dst
}

// A fieldReader keeps its first error, and gives zeros after it.
type fieldReader struct {
	data []byte
	err  error
}

func (r *fieldReader) number(name string, low, high int) int {
	n, size := binary.Uvarint(r.data)
	switch {
	case r.err != nil:
	case size <= 0:
		r.err = fmt.Errorf("the %s is cut short", name)
	case n < uint64(low) || n > uint64(high):
		r.err = fmt.Errorf("the %s is %d, not from %d to %d", name, n, low, high)
	default:
		r.data = r.data[size:]
		return int(n)
	}
	return 0
}

func (r *fieldReader) layout() (l *jpeg.Layout) {
	size := r.number("size of a header", 1, maxHeaderSize)
	if r.err == nil && size > len(r.data) {
		r.err = errors.New("a header is cut short")
	}
	if r.err == nil {
		l, r.err = jpeg.ParseLayout(r.data[:size])
		r.data = r.data[size:]
	}
	return l
}

// parseSpans reads the records at the start of rest, for content of the given length.
func parseSpans(rest []byte, length int) (spans []span, literals []byte, err error) {
	r := fieldReader{data: rest}
	spans = make([]span, r.number("count of spans", 1, maxSpans))
	var layouts []*jpeg.Layout
	blocks := 0
	for i := range spans {
		s := &spans[i]
		s.literals, s.mcus = r.number("count of literals", 0, length), r.number("count of MCUs", 1, groupBlocks)
		s.skip, s.first = r.number("count of skipped bits", 0, 7), r.number("place of a restart marker", 0, s.mcus)
		s.marker, s.header = r.number("number of a restart marker", 0, 7), r.number("number of a header", 0, min(len(layouts), maxHeaders-1))
		if s.header == len(layouts) {
			layouts = append(layouts, r.layout())
		}
		if r.err != nil {
			break
		}
		s.layout = layouts[s.header]
		if blocks += s.blockCount(); blocks > blocksPerByte*length {
			return nil, nil, fmt.Errorf("the spans have more blocks than %d bytes can hold", length)
		}
	}
	return spans, r.data, r.err
}
