package jpegcuda

import (
	"cmp"

	"github.com/warp/warp/internal/coef"
	"github.com/warp/warp/internal/jpegpack"
)

// A shareRange is some of a round's shares.
type shareRange struct{ from, to int }

// A spanJoiner joins a frame's shares into spans. A share continues a span if its MCUs start where
// the span's end, or just after the restart marker that is due there. Positions are in bits.
type spanJoiner struct {
	*Frame
	recorder *jpegpack.Recorder
	group    group

	span        jpegpack.Span // under way if it has any MCUs
	spanShares  shareRange
	interval    int // in which it ends
	end         int
	sinceMarker int // MCUs
	dc          [coef.MaxComponents]int16
}

// joinSpans sets the frame's groups from its shares, and writes the rest.
func (f *Frame) joinSpans(s *hostScratch) {
	s.recorder.Start(f.Content)
	j, next := spanJoiner{Frame: f, recorder: &s.recorder}, 0
	f.groups = nil
	for i := range f.intervals {
		for range f.intervals[i].shareCount() {
			j.add(i, next)
			next++
		}
	}
	j.endSpan(!j.atPadding())
	j.endGroup()
	if f.Size = 0; len(f.groups) > 0 {
		s.rest = s.recorder.AppendRest(s.rest[:0])
		f.Size = s.coder.Write(f.Packed[:f.limit], s.rest)
	}
	if f.Size == 0 {
		f.groups = nil
	}
}

// add takes one share of an interval, and turns its DC sums into the values before it.
func (j *spanJoiner) add(interval, number int) {
	v, s := &j.intervals[interval], &j.shares[number]
	start, mcus := int(s.start), int(s.count)
	if mcus == 0 || start < j.end {
		s.count = 0
		return
	}
	if blocks := mcus * v.header.MCUBlocks(); j.group.Blocks+j.spanBlocks()+blocks > jpegpack.GroupBlocks {
		j.endSpan(false)
		j.endGroup()
	}
	most := cmp.Or(v.header.Restart, jpegpack.GroupBlocks) // MCUs after a marker
	switch {
	case j.span.MCUs == 0:
	case interval == j.interval && start == j.end && (j.span.First == 0 || j.sinceMarker+mcus <= most):
	case interval == j.interval+1 && start == 8*v.start && mcus <= most && j.markerIsDue(v.marker):
		if j.span.First == 0 {
			j.span.First, j.span.Marker = j.span.MCUs, v.marker
		}
		j.sinceMarker, j.dc = 0, [coef.MaxComponents]int16{}
	default:
		j.endSpan(!j.atPadding())
	}
	if j.span.MCUs == 0 {
		j.span = jpegpack.Span{Header: v.header, Start: j.nextByte(start), Skip: start % 8}
		j.spanShares.from, j.sinceMarker, j.dc = j.firstShare+number, 0, [coef.MaxComponents]int16{}
	}
	j.span.MCUs, j.sinceMarker = j.span.MCUs+mcus, j.sinceMarker+mcus
	j.interval, j.end, j.spanShares.to = interval, int(s.end), j.firstShare+number+1
	for i, sum := range s.dc {
		s.dc[i], j.dc[i] = j.dc[i], j.dc[i]+sum
	}
}

func (j *spanJoiner) spanBlocks() int {
	if j.span.MCUs == 0 {
		return 0
	}
	return j.span.Blocks()
}

func (j *spanJoiner) markerIsDue(marker int) bool {
	return marker >= 0 && j.atPadding() &&
		(j.span.First == 0 || j.sinceMarker == j.span.Restart && marker == (j.intervals[j.interval].marker+1)%8)
}

// atPadding reports whether all that is left of the span's interval is the ones that fill its last byte.
func (j *spanJoiner) atPadding() bool {
	return j.span.MCUs > 0 && j.nextByte(j.end) == j.intervals[j.interval].end && (j.end%8 == 0 || ^j.Content[j.end/8]<<(j.end%8) == 0)
}

// nextByte returns the first byte of data that starts at the position or later.
func (j *spanJoiner) nextByte(position int) int {
	if position%8 != 0 && j.Content[position/8] == 0xff {
		return position/8 + 2
	}
	return (position + 7) / 8
}

func (j *spanJoiner) endSpan(broken bool) {
	s, g := &j.span, &j.group
	if s.Size = j.end/8 - s.Start; s.MCUs > 0 && jpegpack.WorthKeeping(s.Size, broken) && j.recorder.Keep(s) {
		g.Spans, g.shares, g.Blocks = append(g.Spans, *s), append(g.shares, j.spanShares), g.Blocks+s.Blocks()
	}
	s.MCUs = 0
}

func (j *spanJoiner) endGroup() {
	if j.group.Blocks > 0 {
		j.group.frame = j.Frame
		j.groups, j.group = append(j.groups, j.group), group{}
	}
}
