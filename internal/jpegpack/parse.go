package jpegpack

import (
	"encoding/binary"
	"errors"
	"fmt"

	"github.com/warp/warp/internal/jpeg"
)

// A Packing is spans and literals that exactly fill some content, within the format's limits.
type Packing struct {
	Groups   []Group
	spans    []Span
	literals []byte
}

// A Group is spans that share a model.
type Group struct {
	Spans        []Span
	Blocks       int
	Offset, Size int // of its data in the coefficients
}

// Parse reads all but the groups' data, for content of the given length. The packing
// refers to rest, but not to coefficients.
func Parse(rest, coefficients []byte, length int) (p Packing, err error) {
	p.literals = rest
	if len(coefficients) > 0 {
		if p.spans, p.literals, err = parseSpans(rest, length); err != nil {
			return p, err
		}
		if p.Groups, err = parseGroups(p.spans, coefficients); err != nil {
			return p, err
		}
	}
	size, end := len(p.literals), 0
	for _, s := range p.spans {
		size, end = size+s.Size, s.Start+s.Size
	}
	switch {
	case end > size:
		return p, errors.New("a span comes after more literals than there are")
	case size != length:
		return p, fmt.Errorf("spans and literals make %d bytes, not %d", size, length)
	}
	return p, nil
}

// PlaceLiterals fills all of content but the spans.
func (p *Packing) PlaceLiterals(content []byte) {
	literals, done := p.literals, 0
	for _, s := range p.spans {
		literals, done = literals[copy(content[done:s.Start], literals):], s.Start+s.Size
	}
	copy(content[done:], literals)
}

func parseSpans(rest []byte, length int) (spans []Span, literals []byte, err error) {
	r := fieldReader{data: rest}
	spans = make([]Span, r.number("count of spans", 1, MaxSpans))
	var headers []*Header
	blocks, end := 0, 0
	for i := range spans {
		s := &spans[i]
		s.Start = end + r.number("count of literals", 0, length-end)
		s.Size, s.MCUs = r.number("size of a span", 0, length-s.Start), r.number("count of MCUs", 1, GroupBlocks)
		s.Skip, s.First = r.number("count of skipped bits", 0, 7), r.number("place of a restart marker", 0, s.MCUs)
		s.Marker = r.number("number of a restart marker", 0, 7)
		number := r.number("number of a header", 0, min(len(headers), MaxHeaders-1))
		if number == len(headers) {
			headers = append(headers, &Header{Layout: r.layout()})
		}
		if r.err != nil {
			break
		}
		s.Header, end = headers[number], s.Start+s.Size
		if blocks += s.Blocks(); blocks > blocksPerByte*length {
			return nil, nil, fmt.Errorf("the spans have more blocks than %d bytes can hold", length)
		}
	}
	return spans, r.data, r.err
}

func parseGroups(spans []Span, coefficients []byte) (groups []Group, err error) {
	r := fieldReader{data: coefficients}
	for len(spans) > 0 {
		g := Group{Spans: spans[:r.number("count of spans in a group", 1, len(spans))]}
		g.Size = r.number("size of a group", 0, len(coefficients))
		for i := range g.Spans {
			g.Blocks += g.Spans[i].Blocks()
		}
		switch spans = spans[len(g.Spans):]; {
		case r.err != nil:
			return nil, r.err
		case g.Size > len(r.data):
			return nil, errors.New("a group is cut short")
		case g.Blocks > GroupBlocks || g.Blocks < GroupBlocks/2 && len(spans) > 0:
			return nil, fmt.Errorf("a group has %d blocks", g.Blocks)
		}
		g.Offset, r.data = len(coefficients)-len(r.data), r.data[g.Size:]
		groups = append(groups, g)
	}
	if len(r.data) > 0 {
		return nil, errors.New("bytes follow the last group")
	}
	return groups, nil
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
