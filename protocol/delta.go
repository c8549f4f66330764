package protocol

import (
	"encoding/binary"
	"errors"
	"fmt"

	"github.com/warp/warp/protocol/internal/residual"
)

// The methods of coding a section. The last three do without the base.
const (
	methodSparse = iota
	methodDense
	methodStored
	methodBlocks
	methodZstd
)

const (
	checkSize   = 8
	maxSections = 64
	maxRuns     = 8192
	// maxExtentsSize is the most bytes that a frame's list of extents takes.
	maxExtentsSize = 2 + MaxExtents*(3+3+4+8)
	// smallSection is the size up to which zstd is always tried: headers of files are text.
	smallSection = 64 << 10
)

// A section is the runs of a frame's content that are coded together.
type section struct {
	method    int
	valueType residual.Type
	length    int // of its runs together
	size      int // of its data
}

// A run is the next bytes of the content.
type run struct {
	section, length int
}

// A deltaLayout is what a difference says between its extents and its sections' data.
type deltaLayout struct {
	sections []section
	runs     []run
}

func (l *deltaLayout) fields(w *wire, length int) {
	list(w, "section", &l.sections, maxSections, func(s *section) {
		number(w, "method", &s.method, methodZstd)
		number(w, "type", &s.valueType, residual.Types-1)
		number(w, "section's size", &s.size, MaxFrameSize)
	})
	if len(l.sections) == 0 {
		w.fail("no section")
	}
	list(w, "run", &l.runs, maxRuns, func(r *run) {
		number(w, "run's section", &r.section, len(l.sections)-1)
		number(w, "run's length", &r.length, length)
		if length -= r.length; w.decoding && w.err == nil {
			l.sections[r.section].length += r.length
		}
	})
	if length > 0 {
		w.fail("the runs leave out %d bytes", length)
	}
	for i, s := range l.sections {
		if s.length == 0 || s.length%s.valueType.Size() != 0 {
			w.fail("section %d has %d bytes for values of %d", i, s.length, s.valueType.Size())
		}
	}
}

// eachRun visits the parts of a frame's content, or of its base, that belong to a section.
func (l *deltaLayout) eachRun(section int, whole []byte, visit func(part []byte)) {
	for _, r := range l.runs {
		if r.section == section {
			visit(whole[:r.length])
		}
		whole = whole[r.length:]
	}
}

// view returns a section's bytes as one array, padded as its method needs. That is part of
// whole if it can be, and otherwise a copy in scratch.
func (l *deltaLayout) view(section int, whole []byte, scratch *[]byte) (array []byte, copied bool) {
	s, padding := l.sections[section], 0
	if s.method <= methodDense {
		padding = -s.length & (residual.Multiple*s.valueType.Size() - 1)
	}
	*scratch = (*scratch)[:0]
	l.eachRun(section, whole, func(part []byte) {
		if len(part) == s.length+padding {
			array = part
		} else {
			*scratch = append(*scratch, part...)
		}
	})
	if array != nil {
		return array, false
	}
	*scratch = append(*scratch, make([]byte, padding)...)
	return *scratch, true
}

// A deltaCoder packs content as a difference from its base.
type deltaCoder struct {
	residual      residual.Coder
	blocks        blockCoder
	zstd          zstdCoder
	plan          deltaPlan
	content, base []byte // of one section
	data          []byte // of all sections
	check         uint64 // that the last frame claimed
}

func (c *deltaCoder) pack(dst []byte, f *Frame) int {
	extents, layout := joinExtents(f.Extents, f.Pieces), c.plan.make(f)
	if len(extents) > MaxExtents || len(layout.sections) > maxSections || len(layout.runs) > maxRuns {
		return 0
	}
	c.data = c.data[:0]
	for i := range layout.sections {
		s, start := &layout.sections[i], len(c.data)
		content, _ := layout.view(i, f.Content, &c.content)
		if s.method <= methodDense {
			base, _ := layout.view(i, f.Base, &c.base)
			c.appendDifference(s, content, base)
		} else {
			c.appendContent(s, content, f.Codec)
		}
		s.size = len(c.data) - start
	}
	w := wire{data: binary.LittleEndian.AppendUint64(nil, contentCheck(f.Pieces))}
	w.extents(&extents, len(f.Content))
	layout.fields(&w, len(f.Content))
	if len(w.data)+len(c.data) >= len(f.Content) {
		return 0
	}
	return copy(dst, w.data) + copy(dst[len(w.data):], c.data)
}

func (c *deltaCoder) appendDifference(s *section, content, base []byte) {
	if s.method == methodSparse {
		c.data = c.residual.AppendSparse(c.data, s.valueType, content, base)
	} else {
		c.data = c.residual.AppendDense(c.data, s.valueType, content, base)
	}
}

// appendContent codes a section without the base, and picks its method.
func (c *deltaCoder) appendContent(s *section, content []byte, codec Codec) {
	start := len(c.data)
	c.data = append(c.data, make([]byte, paddedSize(blockCount(content)*descriptorSize)+paddedSize(len(content)))...)
	dst := c.data[start:]
	var size int
	if codec == Zstd || len(content) <= smallSection {
		s.method, size = methodZstd, c.zstd.pack(dst, &Frame{Content: content})
	} else {
		s.method, size = methodBlocks, c.blocks.pack(dst, content, codecs[codec].blocks)
	}
	if size == 0 || size >= len(content) {
		s.method, size = methodStored, copy(dst, content)
	}
	c.data = c.data[:start+size]
}

// readDeltaStart reads what Peek needs of a difference.
func readDeltaStart(w *wire, length int) (check uint64, extents []Extent) {
	check = binary.LittleEndian.Uint64(w.take(checkSize))
	w.extents(&extents, length)
	return check, extents
}

func (c *deltaCoder) unpack(f *Frame, packed []byte) error {
	var layout deltaLayout
	w := wire{data: packed, decoding: true}
	c.check, f.Extents = readDeltaStart(&w, len(f.Content))
	layout.fields(&w, len(f.Content))
	size := 0
	for _, s := range layout.sections {
		size += s.size
	}
	switch {
	case w.err != nil:
		return fmt.Errorf("difference: %w", w.err)
	case size != len(w.data):
		return fmt.Errorf("sections of %d bytes are given %d", size, len(w.data))
	case len(f.Base) != len(f.Content):
		return ErrWrongBase
	}
	for i, s := range layout.sections {
		content, copied := layout.view(i, f.Content, &c.content)
		switch err := c.decode(&layout, i, content, f.Base, w.take(s.size)); {
		case errors.Is(err, residual.ErrWrongBase):
			return ErrWrongBase
		case err != nil:
			return fmt.Errorf("section %d: %w", i, err)
		case copied:
			layout.eachRun(i, f.Content, func(part []byte) { content = content[copy(part, content):] })
		}
	}
	return nil
}

func (c *deltaCoder) decode(layout *deltaLayout, i int, content, wholeBase, data []byte) error {
	switch s := layout.sections[i]; s.method {
	case methodSparse:
		base, _ := layout.view(i, wholeBase, &c.base)
		return c.residual.DecodeSparse(s.valueType, content, base, data)
	case methodDense:
		base, _ := layout.view(i, wholeBase, &c.base)
		return c.residual.DecodeDense(s.valueType, content, base, data)
	case methodBlocks:
		return c.blocks.unpack(content, data)
	case methodZstd:
		return c.zstd.unpack(&Frame{Content: content}, data)
	}
	if len(data) != len(content) {
		return fmt.Errorf("%d stored bytes stand for %d", len(data), len(content))
	}
	copy(content, data)
	return nil
}
