package deltaplan

// SegmentValues is how many values are given one method together.
const SegmentValues = MaxChanges

const (
	// Sparse coding spends nothing on tables, but its time grows with the changes. It takes
	// all values of a type if few of them changed, and otherwise the segments that hardly did.
	fewChanges, sparseTypeShare, sparseSegmentShare = 2048, 40, 64
	// A sparse section takes no further segment beyond this many changes, since a GPU codes them in turn.
	sectionChanges = 2048
	// Bytes of no known type with more changes than one in this many have probably moved.
	unrelatedShare = 4
)

// A Segment is the next bytes of the content: up to SegmentValues of one type, or any number
// that have no base.
type Segment struct {
	Start, Length int
	Type          Type
	Numbers       bool // the type is known, or has been recognized
	NoBase        bool
	Changes       int // values that differ from the base, which the engine counts
}

// unrelated reports whether the base does not help. A few bytes are cheaper as changes than
// as a run of their own.
func (s Segment) unrelated() bool {
	return s.NoBase || !s.Numbers && s.Changes > max(s.Length/unrelatedShare, 16)
}

// Assign replaces the layout by one for the segments. Those that the base does not help are Stored.
func (l *Layout) Assign(segments []Segment) {
	var values, changes [Types]int
	for _, s := range segments {
		if !s.unrelated() {
			values[s.Type] += s.Length / s.Type.Size()
			changes[s.Type] += s.Changes
		}
	}
	type open struct{ index, changes int }
	var table [Stored + 1][Types]*open
	l.Sections, l.Runs = l.Sections[:0], l.Runs[:0]
	for _, s := range segments {
		kind := Section{Method: Dense, Type: s.Type}
		switch t := s.Type; {
		case s.unrelated():
			kind = Section{Method: Stored}
		case changes[t] <= max(fewChanges, values[t]/sparseTypeShare), s.Changes <= s.Length/t.Size()/sparseSegmentShare:
			kind.Method = Sparse
		}
		to := table[kind.Method][kind.Type]
		if to == nil || kind.Method == Sparse && to.changes+s.Changes > sectionChanges {
			to = &open{index: len(l.Sections)}
			table[kind.Method][kind.Type], l.Sections = to, append(l.Sections, kind)
		}
		to.changes += s.Changes
		l.add(to.index, s.Length)
	}
}

func (l *Layout) add(section, length int) {
	l.Sections[section].Length += length
	if last := len(l.Runs) - 1; last >= 0 && l.Runs[last].Section == section {
		l.Runs[last].Length += length
	} else {
		l.Runs = append(l.Runs, Run{section, length})
	}
}
