package jpegpack

import (
	"bytes"
	"encoding/binary"

	"github.com/warp/warp/internal/coef"
	"github.com/warp/warp/internal/jpeg"
)

// A span must save more than its record takes. One that an error ended is likely to be bits
// that were read out of step, which only grow.
const (
	minSpanSize       = 16
	minBrokenSpanSize = 512
)

// A header is the segments that describe a scan.
type header struct {
	text   string
	layout *jpeg.Layout
	number int // or -1 before its first use
}

// header returns nil if text describes no scan that a span can hold.
func (c *Coder) header(text []byte) *header {
	h, known := c.headers[string(text)]
	if known || len(c.headers) == maxHeaders {
		return h
	}
	if complete, layout := parseHeader(text); layout != nil {
		h = &header{string(complete), layout, -1}
	}
	c.headers[string(text)] = h
	return h
}

// splitScan makes spans of the scan data in content[start:end], which may begin anywhere in
// a scan. Huffman codes fall into step by themselves, so after an error it simply reads on.
func (c *Coder) splitScan(h *header, start, end int) {
	if cap(c.blocks) < groupBlocks {
		c.blocks = make([]coef.Block, 0, groupBlocks)
	}
	size := h.layout.MCUBlocks()
	for c.reader.start(c.content[:end], start, h.layout); c.reader.more() && c.spanCount < maxSpans; {
		// A span that fills the last of a group must still be long enough to keep.
		if len(c.blocks)+blocksPerByte*minSpanSize+2*size > groupBlocks {
			c.flushGroup()
		}
		room := min(groupBlocks-len(c.blocks), blocksPerByte*len(c.content)-c.blockCount)
		if room < size {
			return
		}
		s := span{layout: h.layout}
		at, broken := c.reader.read(&s, c.blocks[len(c.blocks):][:room])
		if read := c.reader.offset() - at; s.mcus == 0 || read < minSpanSize || broken && read < minBrokenSpanSize {
			continue
		}
		var ok bool
		if c.scratch, ok = c.writer.append(c.scratch[:0], &s, end-at); ok && at >= c.done && bytes.HasPrefix(c.content[at:], c.scratch) {
			c.keep(&s, h, at, len(c.scratch))
		}
	}
}

// keep records a span that stands for size bytes of the content from at.
func (c *Coder) keep(s *span, h *header, at, size int) {
	newHeader := ""
	if h.number < 0 {
		h.number, newHeader = c.usedHeaders, h.text
		c.usedHeaders++
	}
	s.header, s.literals = h.number, at-c.done
	c.spans, c.literals = s.appendTo(c.spans, newHeader), append(c.literals, c.content[c.done:at]...)
	c.done, c.spanCount, c.blockCount = at+size, c.spanCount+1, c.blockCount+len(s.blocks)
	c.blocks, c.images = c.blocks[:len(c.blocks)+len(s.blocks)], append(c.images, s.layout.Image(s.blocks))
}

// flushGroup compresses the blocks so far.
func (c *Coder) flushGroup() {
	if len(c.images) == 0 {
		return
	}
	c.scratch = c.coef.Append(c.scratch[:0], c.images)
	c.coefficients = binary.AppendUvarint(binary.AppendUvarint(c.coefficients, uint64(len(c.images))), uint64(len(c.scratch)))
	c.coefficients = append(c.coefficients, c.scratch...)
	c.blocks, c.images = c.blocks[:0], c.images[:0]
}
