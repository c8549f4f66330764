package jpegpack

import (
	"bytes"

	"github.com/warp/warp/internal/coef"
)

// split separates content into its compressed coefficients and the rest. Both are valid until
// the next call, and both are empty if it found no JPEG data.
func (c *Coder) split(content []byte, hints []Hint) (rest, coefficients []byte) {
	c.recorder.Start(content)
	c.blocks, c.images, c.coefficients, c.blockCount = c.blocks[:0], c.images[:0], c.coefficients[:0], 0
	for scan := range Find(content, hints) {
		c.splitScan(content, scan)
	}
	if c.flushGroup(); len(c.coefficients) == 0 {
		return nil, nil
	}
	c.scratch = c.recorder.AppendRest(c.scratch[:0])
	return c.scratch, c.coefficients
}

// splitScan makes spans of scan data, which may begin anywhere in a scan. Huffman codes fall
// into step by themselves, so after an error it simply reads on.
func (c *Coder) splitScan(content []byte, scan Scan) {
	if cap(c.blocks) < GroupBlocks {
		c.blocks = make([]coef.Block, 0, GroupBlocks)
	}
	size := scan.MCUBlocks()
	for c.reader.start(content[:scan.End], scan.Start, scan.Layout); c.reader.more() && c.recorder.spans < MaxSpans; {
		// A span that fills the last of a group must still be long enough to keep.
		if len(c.blocks)+blocksPerByte*minSpanSize+2*size > GroupBlocks {
			c.flushGroup()
		}
		room := min(GroupBlocks-len(c.blocks), blocksPerByte*len(content)-c.blockCount)
		if room < size {
			return
		}
		s, blocks := Span{Header: scan.Header}, c.blocks[len(c.blocks):][:room]
		if broken := c.reader.read(&s, blocks); s.MCUs == 0 || !WorthKeeping(c.reader.offset()-s.Start, broken) {
			continue
		}
		var ok bool
		c.scratch, ok = c.writer.append(c.scratch[:0], &s, blocks[:s.Blocks()], scan.End-s.Start)
		if s.Size = len(c.scratch); ok && bytes.HasPrefix(content[s.Start:], c.scratch) && c.recorder.Keep(&s) {
			c.addImage(&s)
			c.blockCount += s.Blocks()
		}
	}
}

// flushGroup compresses the blocks so far.
func (c *Coder) flushGroup() {
	if len(c.images) == 0 {
		return
	}
	c.scratch = c.coef.Append(c.scratch[:0], c.images)
	c.coefficients = append(AppendGroupStart(c.coefficients, len(c.images), len(c.scratch)), c.scratch...)
	c.blocks, c.images = c.blocks[:0], c.images[:0]
}
