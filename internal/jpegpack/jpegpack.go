// Package jpegpack compresses the JPEG data in any bytes, and gives back exactly those bytes.
// docs/frames.md specifies the format.
//
// Split looks for scans (find.go) and decodes what it can of each into spans of whole MCUs
// (read.go). It keeps a span only if writing its coefficients again (write.go) gives the bytes
// that it came from. Package coef compresses the coefficients. All other bytes, the literals,
// stay as they are: headers, containers, and whatever is odd or damaged.
package jpegpack

import (
	"encoding/binary"
	"errors"
	"fmt"
	"slices"

	"github.com/warp/warp/internal/coef"
	"github.com/warp/warp/internal/jpeg"
)

// Limits on one call, which bound the memory and the time that it takes.
const (
	maxSpans      = 8192
	maxHeaders    = 2048
	maxHeaderSize = 4096
	// groupBlocks is the most blocks that share a model, and so are in memory at once.
	// Every group but the last has at least half as many.
	groupBlocks = 1 << 16
	// blocksPerByte follows from the two codes that every block has at least.
	blocksPerByte = 4
)

// A span is a run of MCUs from one scan. It stands for the whole bytes that they fill.
type span struct {
	literals int // bytes between the span before and this one
	header   int // its number, in the order of first use
	mcus     int
	skip     int // bits of the first byte that come before the span; unless 0, that byte is a literal
	// first is how many MCUs come before the first restart marker, or 0 if there is none,
	// and marker is that marker's number.
	first, marker int

	layout *jpeg.Layout
	blocks []coef.Block
}

// A Coder holds scratch memory, up to about 30 MB. It is not for concurrent use. The zero
// value is ready.
type Coder struct {
	coef   coef.Coder
	reader scanReader
	writer scanWriter
	blocks []coef.Block // of the present group
	images []coef.Image // likewise

	// The rest is for Split alone.
	content                       []byte
	done                          int // bytes of content that are in spans or literals
	spanCount, blockCount         int
	headers                       map[string]*header
	usedHeaders                   int
	spans, literals, coefficients []byte
	scratch                       []byte
}

// Split separates content into its compressed coefficients and the rest, which is worth
// compressing in another way. Both are valid until the next call, and both are empty if it
// found no JPEG data. The hints are in order of offset.
func (c *Coder) Split(content []byte, hints []Hint) (rest, coefficients []byte) {
	c.content, c.done, c.spanCount, c.blockCount = content, 0, 0, 0
	c.headers, c.usedHeaders = map[string]*header{}, 0
	c.spans, c.literals, c.coefficients = c.spans[:0], c.literals[:0], c.coefficients[:0]
	for scan := range scans(content, hints) {
		if h := c.header(scan.header); h != nil {
			c.splitScan(h, scan.start, scan.end)
		}
	}
	c.flushGroup()
	if c.content = nil; c.spanCount == 0 {
		return nil, nil
	}
	c.scratch = binary.AppendUvarint(c.scratch[:0], uint64(c.spanCount))
	c.scratch = append(append(append(c.scratch, c.spans...), c.literals...), content[c.done:]...)
	return c.scratch, c.coefficients
}

// Join fills content from what Split returned, which it does not trust.
func (c *Coder) Join(content, rest, coefficients []byte) error {
	spans, literals, err := parseSpans(rest, len(content))
	if err != nil {
		return err
	}
	// The writer may pass the end of content before it notices, so it has a buffer of its own.
	out := c.scratch[:0]
	defer func() { c.scratch = out }()
	for len(spans) > 0 {
		var group []span
		if group, coefficients, err = c.decodeGroup(spans, coefficients); err != nil {
			return err
		}
		for i := range group {
			s, ok := &group[i], false
			if s.literals > len(literals) {
				return errors.New("a span comes after more literals than there are")
			}
			out, literals = append(out, literals[:s.literals]...), literals[s.literals:]
			if out, ok = c.writer.append(out, s, len(content)); !ok {
				return errors.New("a span has coefficients that its tables cannot code, or that overflow the content")
			}
		}
		spans = spans[len(group):]
	}
	if len(coefficients) > 0 {
		return errors.New("bytes follow the last group")
	}
	if size := len(out) + len(literals); size != len(content) {
		return fmt.Errorf("spans and literals make %d bytes, not %d", size, len(content))
	}
	copy(content[copy(content, out):], literals)
	return nil
}

// decodeGroup sets the blocks of the first group's spans, and returns those spans and the
// data of the later groups.
func (c *Coder) decodeGroup(spans []span, data []byte) (group []span, later []byte, err error) {
	r := fieldReader{data: data}
	count, size, blocks := r.number("count of spans in a group", 1, len(spans)), r.number("size of a group", 0, len(data)), 0
	for i := range count {
		blocks += spans[i].blockCount()
	}
	switch {
	case r.err != nil:
		return nil, nil, r.err
	case size > len(r.data):
		return nil, nil, errors.New("a group is cut short")
	case blocks > groupBlocks || blocks < groupBlocks/2 && count < len(spans):
		return nil, nil, fmt.Errorf("a group has %d blocks", blocks)
	}
	free := slices.Grow(c.blocks[:0], blocks)[:blocks]
	c.blocks, group = free[:0], spans[:count]
	images := make([]coef.Image, count)
	for i := range group {
		s := &group[i]
		s.blocks, free = free[:s.blockCount()], free[s.blockCount():]
		images[i] = s.layout.Image(s.blocks)
	}
	return group, r.data[size:], c.coef.Decode(images, r.data[:size])
}
