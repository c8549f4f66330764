package protocol

import (
	"encoding/binary"
	"slices"

	"github.com/warp/warp/internal/deltaplan"
	"github.com/warp/warp/protocol/internal/planes"
	"github.com/warp/warp/protocol/internal/residual"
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

// PlanDifference is for engines that code a frame's difference themselves. It returns the
// extents as they travel, or nil if there are too many, and the segments whose changes decide the rest.
func PlanDifference(f *Frame) (extents []byte, segments []deltaplan.Segment) {
	return packExtents(f), appendSegments(make([]deltaplan.Segment, 0, ChunkSize/deltaplan.SegmentValues), f)
}

func packExtents(f *Frame) []byte {
	var w wire
	if extents := joinExtents(f.Extents, f.Pieces); len(extents) <= MaxExtents {
		w.extents(&extents, len(f.Content))
	}
	return w.data
}

func (c *deltaCoder) plan(f *Frame) *deltaLayout {
	c.segments = appendSegments(c.segments[:0], f)
	for i, s := range c.segments {
		if !s.NoBase {
			c.segments[i].Changes = residual.Changes(s.Type, f.Content[s.Start:][:s.Length], f.Base[s.Start:][:s.Length])
		}
	}
	c.layout.Assign(c.segments)
	return &c.layout
}

func appendSegments(segments []deltaplan.Segment, f *Frame) []deltaplan.Segment {
	end := 0
	for _, e := range f.Extents {
		segments = appendExtent(appendGap(segments, end, e.Start), f.Content, e)
		end = e.Start + e.Length
	}
	return appendGap(segments, end, len(f.Content))
}

// appendGap adds content that has no counterpart. The padding between pieces equals the base's zeros.
func appendGap(segments []deltaplan.Segment, start, end int) []deltaplan.Segment {
	if end-start < 16 {
		return appendValues(segments, start, end, deltaplan.Int8, false)
	}
	return append(segments, deltaplan.Segment{Start: start, Length: end - start, NoBase: true})
}

func appendExtent(segments []deltaplan.Segment, content []byte, e Extent) []deltaplan.Segment {
	start, end := e.Start, e.Start+e.Length
	t, known := valueTypes[e.DType]
	if !known && e.Length >= deltaplan.SegmentValues*4 {
		// Arrays in files of other formats are mostly floats, aligned to their size.
		t = map[int]deltaplan.Type{2: deltaplan.BFloat16, 4: deltaplan.Float32}[planes.Choose(content[start:end]).Count]
		start += int(-e.Offset) & (t.Size() - 1)
	}
	if t == deltaplan.Float32 && isWidened(content[start:end]) {
		t = deltaplan.BFloat16 // whose zero halves cost next to nothing
	}
	whole := end - (end-start)%t.Size()
	segments = appendValues(segments, e.Start, start, deltaplan.Int8, false)
	segments = appendValues(segments, start, whole, t, known || t != deltaplan.Int8)
	return appendValues(segments, whole, end, deltaplan.Int8, false)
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

func appendValues(segments []deltaplan.Segment, start, end int, t deltaplan.Type, numbers bool) []deltaplan.Segment {
	for most := deltaplan.SegmentValues * t.Size(); start < end; start += most {
		segments = append(segments, deltaplan.Segment{Start: start, Length: min(end-start, most), Type: t, Numbers: numbers})
	}
	return segments
}
