package protocol

import (
	"encoding/binary"
	"errors"
	"fmt"

	"github.com/warp/warp/internal/deltaplan"
	"github.com/warp/warp/protocol/internal/residual"
)

const (
	checkSize   = 8
	maxSections = 64
	maxRuns     = 8192
	// smallSection is the size up to which zstd is always tried: headers of files are text.
	smallSection = 64 << 10
)

// A deltaLayout reads and writes a layout, and finds its sections in the content.
type deltaLayout struct{ deltaplan.Layout }

func (l *deltaLayout) fields(w *wire, length int) {
	list(w, "section", &l.Sections, maxSections, func(s *deltaplan.Section) {
		number(w, "method", &s.Method, deltaplan.Zstd)
		number(w, "type", &s.Type, deltaplan.Types-1)
		number(w, "section's size", &s.Size, MaxFrameSize)
	})
	if len(l.Sections) == 0 {
		w.fail("no section")
	}
	list(w, "run", &l.Runs, maxRuns, func(r *deltaplan.Run) {
		number(w, "run's section", &r.Section, len(l.Sections)-1)
		number(w, "run's length", &r.Length, length)
		if length -= r.Length; w.decoding && w.err == nil {
			l.Sections[r.Section].Length += r.Length
		}
	})
	if length > 0 {
		w.fail("the runs leave out %d bytes", length)
	}
	for i, s := range l.Sections {
		if s.Length == 0 || s.Length%s.Type.Size() != 0 {
			w.fail("section %d has %d bytes for values of %d", i, s.Length, s.Type.Size())
		}
	}
}

// eachRun visits the parts of a frame's content, or of its base, that belong to a section.
func (l *deltaLayout) eachRun(section int, whole []byte, visit func(part []byte)) {
	for _, r := range l.Runs {
		if r.Section == section {
			visit(whole[:r.Length])
		}
		whole = whole[r.Length:]
	}
}

// view returns a section's bytes as one array, padded as its method needs. That is part of
// whole if it can be, and otherwise a copy in scratch.
func (l *deltaLayout) view(section int, whole []byte, scratch *[]byte) (array []byte, copied bool) {
	s := l.Sections[section]
	padding := s.Padding()
	*scratch = (*scratch)[:0]
	l.eachRun(section, whole, func(part []byte) {
		if len(part) == s.Length+padding {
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
	segments      []deltaplan.Segment
	layout        deltaLayout
	content, base []byte // of one section
	data          []byte // of all sections
	check         uint64 // that the last frame claimed
}

func (c *deltaCoder) pack(dst []byte, f *Frame) int {
	extents, layout := packExtents(f), c.plan(f)
	if extents == nil || len(layout.Sections) > maxSections || len(layout.Runs) > maxRuns {
		return 0
	}
	c.data = c.data[:0]
	for i := range layout.Sections {
		s, start := &layout.Sections[i], len(c.data)
		content, _ := layout.view(i, f.Content, &c.content)
		if s.Method.UsesBase() {
			base, _ := layout.view(i, f.Base, &c.base)
			c.appendDifference(s, content, base)
		} else {
			c.appendContent(s, content, f.Codec)
		}
		s.Size = len(c.data) - start
	}
	w := wire{data: append(binary.LittleEndian.AppendUint64(nil, contentCheck(f.Pieces)), extents...)}
	layout.fields(&w, len(f.Content))
	if len(w.data)+len(c.data) >= len(f.Content) {
		return 0
	}
	return copy(dst, w.data) + copy(dst[len(w.data):], c.data)
}

func (c *deltaCoder) appendDifference(s *deltaplan.Section, content, base []byte) {
	if s.Method == deltaplan.Sparse {
		c.data = c.residual.AppendSparse(c.data, s.Type, content, base)
	} else {
		c.data = c.residual.AppendDense(c.data, s.Type, content, base)
	}
}

// appendContent codes a section without the base, and picks its method.
func (c *deltaCoder) appendContent(s *deltaplan.Section, content []byte, codec Codec) {
	start := len(c.data)
	c.data = append(c.data, make([]byte, paddedSize(blockCount(content)*descriptorSize)+paddedSize(len(content)))...)
	dst := c.data[start:]
	var size int
	if codec == Zstd || len(content) <= smallSection {
		s.Method, size = deltaplan.Zstd, c.zstd.pack(dst, &Frame{Content: content})
	} else {
		s.Method, size = deltaplan.Blocks, c.blocks.pack(dst, content, codecs[codec].blocks)
	}
	if size == 0 || size >= len(content) {
		s.Method, size = deltaplan.Stored, copy(dst, content)
	}
	c.data = c.data[:start+size]
}

// readDeltaHeader reads the header from the start of a difference of the given size.
func readDeltaHeader(start []byte, size, length int) (h deltaplan.Header, extents []Extent, err error) {
	var layout deltaLayout
	w := wire{data: start, decoding: true}
	h.Check = binary.LittleEndian.Uint64(w.take(checkSize))
	w.extents(&extents, length)
	if layout.fields(&w, length); w.err != nil {
		return h, nil, fmt.Errorf("difference: %w", w.err)
	}
	h.Layout, h.Size = layout.Layout, len(start)-len(w.data)
	dataSize := 0
	for _, s := range h.Sections {
		dataSize += s.Size
	}
	if dataSize != size-h.Size {
		return h, nil, fmt.Errorf("sections of %d bytes are given %d", dataSize, size-h.Size)
	}
	return h, extents, nil
}

func (c *deltaCoder) unpack(f *Frame, packed []byte) error {
	h, extents, err := readDeltaHeader(packed, len(packed), len(f.Content))
	c.check, f.Extents = h.Check, extents
	layout, w := deltaLayout{h.Layout}, wire{data: packed[h.Size:]}
	switch {
	case err != nil:
		return err
	case len(f.Base) != len(f.Content):
		return ErrWrongBase
	}
	for i, s := range layout.Sections {
		content, copied := layout.view(i, f.Content, &c.content)
		switch err := c.decode(&layout, i, content, f.Base, w.take(s.Size)); {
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
	switch s := layout.Sections[i]; s.Method {
	case deltaplan.Sparse:
		base, _ := layout.view(i, wholeBase, &c.base)
		return c.residual.DecodeSparse(s.Type, content, base, data)
	case deltaplan.Dense:
		base, _ := layout.view(i, wholeBase, &c.base)
		return c.residual.DecodeDense(s.Type, content, base, data)
	case deltaplan.Blocks:
		return c.blocks.unpack(content, data)
	case deltaplan.Zstd:
		return c.zstd.unpack(&Frame{Content: content}, data)
	}
	if len(data) != len(content) {
		return fmt.Errorf("%d stored bytes stand for %d", len(data), len(content))
	}
	copy(content, data)
	return nil
}
