package jpegpack

import "encoding/binary"

// A span must save more than its record takes. One that an error ended is likely to be bits
// that were read out of step, which only grow.
const (
	minSpanSize       = 16
	minBrokenSpanSize = 512
)

// WorthKeeping reports whether a span of that size is likely to save anything.
func WorthKeeping(size int, broken bool) bool {
	return size >= minBrokenSpanSize || size >= minSpanSize && !broken
}

// A Recorder makes the rest of a packing from its spans.
type Recorder struct {
	content           []byte
	done              int // bytes of content that are in spans or literals
	spans             int
	numbers           map[*Header]int // in the order of first use
	records, literals []byte
}

// Start begins with no spans.
func (r *Recorder) Start(content []byte) {
	*r = Recorder{content: content, numbers: map[*Header]int{}, records: r.records[:0], literals: r.literals[:0]}
}

// Keep adds a span. It refuses one that starts before the last one's end, or past MaxSpans.
func (r *Recorder) Keep(s *Span) bool {
	if s.Start < r.done || r.spans == MaxSpans {
		return false
	}
	number, used := r.numbers[s.Header]
	if !used {
		number = len(r.numbers)
		r.numbers[s.Header] = number
	}
	for _, field := range [...]int{s.Start - r.done, s.Size, s.MCUs, s.Skip, s.First, s.Marker, number} {
		r.records = binary.AppendUvarint(r.records, uint64(field))
	}
	if !used {
		r.records = append(binary.AppendUvarint(r.records, uint64(len(s.text))), s.text...)
	}
	r.literals = append(r.literals, r.content[r.done:s.Start]...)
	r.done, r.spans = s.Start+s.Size, r.spans+1
	return true
}

// AppendRest adds the records and the literals to dst.
func (r *Recorder) AppendRest(dst []byte) []byte {
	dst = append(binary.AppendUvarint(dst, uint64(r.spans)), r.records...)
	return append(append(dst, r.literals...), r.content[r.done:]...)
}

// AppendGroupStart adds what comes before a group's data to dst.
func AppendGroupStart(dst []byte, spans, size int) []byte {
	return binary.AppendUvarint(binary.AppendUvarint(dst, uint64(spans)), uint64(size))
}
