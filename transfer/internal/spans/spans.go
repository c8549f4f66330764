// Package spans holds sets of numbers that mostly come in runs.
package spans

import (
	"slices"
	"sort"

	"github.com/warp/warp/protocol"
)

// A Set is sorted spans that neither touch nor overlap.
type Set []protocol.Span

// Below returns the set of the numbers from 0 up to, but not including, end.
func Below(end int64) Set {
	if end <= 0 {
		return nil
	}
	return Set{{End: end}}
}

// Valid reports whether spans from a peer are a Set within Below(end).
func (s Set) Valid(end int64) bool {
	previous := int64(-1)
	for _, span := range s {
		if span.Start <= previous || span.End <= span.Start {
			return false
		}
		previous = span.End
	}
	return previous <= end
}

// Has reports whether n is in the set.
func (s Set) Has(n int64) bool {
	i := sort.Search(len(s), func(i int) bool { return s[i].End > n })
	return i < len(s) && s[i].Start <= n
}

// Add adds n and reports whether it was new.
func (s *Set) Add(n int64) bool {
	if s.Has(n) {
		return false
	}
	s.AddSpan(protocol.Span{Start: n, End: n + 1})
	return true
}

// AddSpan adds every number in span.
func (s *Set) AddSpan(span protocol.Span) {
	set := *s
	first := sort.Search(len(set), func(i int) bool { return set[i].End >= span.Start })
	last := first
	for ; last < len(set) && set[last].Start <= span.End; last++ {
		span = protocol.Span{Start: min(span.Start, set[last].Start), End: max(span.End, set[last].End)}
	}
	*s = slices.Replace(set, first, last, span)
}

// TakeFirst removes and returns the lowest number of a set that is not empty.
func (s *Set) TakeFirst() int64 {
	first := &(*s)[0]
	if first.Start++; first.Start == first.End {
		*s = (*s)[1:]
	}
	return first.Start - 1
}

// Count returns how many numbers the set holds.
func (s Set) Count() (count int64) {
	for _, span := range s {
		count += span.End - span.Start
	}
	return count
}

// Missing returns the numbers below end that are not in the set.
func (s Set) Missing(end int64) (missing Set) {
	var next int64
	for _, span := range s {
		if span.Start > next {
			missing = append(missing, protocol.Span{Start: next, End: span.Start})
		}
		next = span.End
	}
	if next < end {
		missing = append(missing, protocol.Span{Start: next, End: end})
	}
	return missing
}

// All yields the numbers in order.
func (s Set) All(yield func(int64) bool) {
	for _, span := range s {
		for n := span.Start; n < span.End; n++ {
			if !yield(n) {
				return
			}
		}
	}
}
