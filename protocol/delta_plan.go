package protocol

import (
	"encoding/binary"
	"slices"

	"github.com/warp/warp/protocol/internal/planes"
	"github.com/warp/warp/protocol/internal/residual"
)

const (
	// segmentValues is how many values are given one method together.
	segmentValues = 4096
	// Sparse coding spends nothing on tables, but its time grows with the changes. It takes
	// all values of a type if few of them changed, and otherwise the segments that hardly did.
	fewChanges, sparseTypeShare, sparseSegmentShare = 2048, 40, 64
	// Bytes of no known type with more changes than one in this many have probably moved.
	unrelatedShare = 4
)

// packSmaller writes the content as a difference or as f.Codec says, whichever is smaller.
func (c *Coder) packSmaller(dst []byte, f *Frame) (packing uint32, size, padded int) {
	if len(f.Extents) == 0 {
		return c.pack(dst, f)
	}
	c.difference = slices.Grow(c.difference[:0], len(f.Content))[:len(f.Content)]
	difference := c.difference[:c.packer(delta).pack(c.difference, f)]
	if len(difference) == 0 || !c.clearlySmaller(len(difference), dst, f) {
		if packing, size, padded = c.pack(dst, f); len(difference) == 0 || padded <= len(difference) {
			f.Extents = nil
			return packing, size, padded
		}
	}
	return packingDelta, copy(dst, difference), writePadding(dst, len(difference))
}

// clearlySmaller reports whether f.Codec need not be tried against a difference of this size.
func (c *Coder) clearlySmaller(size int, scratch []byte, f *Frame) bool {
	const sampleParts, partSize = 4, 8 << 10
	switch {
	case len(f.Content) < 4*sampleParts*partSize:
		return false
	case size < len(f.Content)/64:
		return true
	}
	c.sample = c.sample[:0]
	for i := range sampleParts {
		c.sample = append(c.sample, f.Content[i*len(f.Content)/sampleParts&^15:][:partSize]...)
	}
	_, _, sampled := c.pack(scratch, &Frame{Codec: f.Codec, Content: c.sample})
	// Matches over a long range, and JPEG data without its header, can hide from a sample.
	margin := 0.95
	if f.Codec == Zstd || f.Codec == LZ4 || f.Codec == JPEG {
		margin = 0.6
	}
	return float64(size)/float64(len(f.Content)) < margin*float64(sampled)/float64(len(c.sample))
}

// A segment is the next bytes of the content, up to segmentValues of one type.
type segment struct {
	length    int
	valueType residual.Type
	changes   int
	unrelated bool // the base does not help
}

// A deltaPlan divides a frame's content among sections. The decoder knows nothing of it.
type deltaPlan struct {
	segments        []segment
	values, changes [residual.Types]int
	layout          deltaLayout
}

func (p *deltaPlan) make(f *Frame) *deltaLayout {
	*p = deltaPlan{segments: p.segments[:0], layout: deltaLayout{p.layout.sections[:0], p.layout.runs[:0]}}
	end := 0
	for _, e := range f.Extents {
		p.addGap(f, end, e.Start)
		p.addExtent(f, e)
		end = e.Start + e.Length
	}
	p.addGap(f, end, len(f.Content))
	p.assign()
	return &p.layout
}

// addGap adds content that has no counterpart. The padding between pieces equals the base's zeros.
func (p *deltaPlan) addGap(f *Frame, start, end int) {
	if end-start < 16 {
		p.addValues(f, start, end, residual.Int8, false)
	} else {
		p.segments = append(p.segments, segment{length: end - start, unrelated: true})
	}
}

func (p *deltaPlan) addExtent(f *Frame, e Extent) {
	start, end := e.Start, e.Start+e.Length
	t, known := valueTypes[e.DType]
	if !known && e.Length >= segmentValues*4 {
		// Arrays in files of other formats are mostly floats, aligned to their size.
		t = map[int]residual.Type{2: residual.BFloat16, 4: residual.Float32}[planes.Choose(f.Content[start:end]).Count]
		start += int(-e.Offset) & (t.Size() - 1)
	}
	if t == residual.Float32 && isWidened(f.Content[start:end]) {
		t = residual.BFloat16 // whose zero halves cost next to nothing
	}
	whole := end - (end-start)%t.Size()
	p.addValues(f, e.Start, start, residual.Int8, false)
	p.addValues(f, start, whole, t, known || t != residual.Int8)
	p.addValues(f, whole, end, residual.Int8, false)
}

// isWidened reports whether some fp32 values, not all zero, look like bf16 ones that were converted.
func isWidened(values []byte) bool {
	const samples = 64
	var bits uint32
	for i := 0; i+4 <= len(values); i += max(len(values)/samples&^3, 4) {
		bits |= binary.LittleEndian.Uint32(values[i:])
	}
	return bits != 0 && bits&0xffff == 0
}

func (p *deltaPlan) addValues(f *Frame, start, end int, t residual.Type, numbers bool) {
	for start < end {
		s := segment{length: min(end-start, segmentValues*t.Size()), valueType: t}
		s.changes = residual.Changes(t, f.Content[start:][:s.length], f.Base[start:][:s.length])
		// A few bytes are cheaper as changes than as a run of their own.
		if s.unrelated = !numbers && s.changes > max(s.length/unrelatedShare, 16); !s.unrelated {
			p.values[t] += s.length / t.Size()
			p.changes[t] += s.changes
		}
		p.segments, start = append(p.segments, s), start+s.length
	}
}

func (p *deltaPlan) kind(s segment) section {
	t := s.valueType
	switch {
	case s.unrelated:
		return section{method: methodStored}
	case p.changes[t] <= max(fewChanges, p.values[t]/sparseTypeShare), s.changes <= s.length/t.Size()/sparseSegmentShare:
		return section{method: methodSparse, valueType: t}
	}
	return section{method: methodDense, valueType: t}
}

// assign gives each segment to the open section of its kind.
func (p *deltaPlan) assign() {
	type open struct{ index, changes int }
	var table [methodStored + 1][residual.Types]*open
	l := &p.layout
	for _, s := range p.segments {
		kind := p.kind(s)
		to := table[kind.method][kind.valueType]
		if to == nil || kind.method == methodSparse && to.changes+s.changes > residual.MaxChanges {
			to = &open{index: len(l.sections)}
			table[kind.method][kind.valueType], l.sections = to, append(l.sections, kind)
		}
		to.changes += s.changes
		l.sections[to.index].length += s.length
		if last := len(l.runs) - 1; last >= 0 && l.runs[last].section == to.index {
			l.runs[last].length += s.length
		} else {
			l.runs = append(l.runs, run{to.index, s.length})
		}
	}
}
