// Package deltaplan divides a frame's content among the sections of a difference, for every
// engine alike. docs/frames.md specifies what it describes.
package deltaplan

// MaxChanges is the most values that may differ in a sparse section. It bounds the work
// that a GPU must do on one thread.
const MaxChanges = 4096

// Multiple is the number of values to which sparse and dense sections are padded.
const Multiple = 64

// A Type is a format of little-endian numbers.
type Type uint8

// The types. Integers need no sign, since differences wrap around.
const (
	Int8 Type = iota
	Float8E4M3
	Float8E5M2
	Int16
	Float16
	BFloat16
	Float32
	Types // how many there are
)

var types = [Types]struct{ size, exponentBits int }{
	Int8: {1, 0}, Float8E4M3: {1, 4}, Float8E5M2: {1, 5}, Int16: {2, 0}, Float16: {2, 5}, BFloat16: {2, 8}, Float32: {4, 8},
}

// Size returns the bytes of one value.
func (t Type) Size() int { return types[t].size }

// ExponentBits returns 0 for an integer.
func (t Type) ExponentBits() int { return types[t].exponentBits }

// A Method is a way to code a section.
type Method uint8

// The methods. The last three do without the base.
const (
	Sparse Method = iota
	Dense
	Stored
	Blocks
	Zstd
)

// UsesBase reports whether the method codes values against their base.
func (m Method) UsesBase() bool { return m <= Dense }

// A Section is the runs of a frame's content that are coded together.
type Section struct {
	Method Method
	Type   Type
	Length int // of its runs together
	Size   int // of its data
}

// Padding returns the zeros that the section's method needs after its content.
func (s Section) Padding() int {
	if !s.Method.UsesBase() {
		return 0
	}
	return -s.Length & (Multiple*s.Type.Size() - 1)
}

// A Run is the next bytes of the content.
type Run struct {
	Section, Length int
}

// A Layout is what a difference says between its extents and its sections' data.
type Layout struct {
	Sections []Section
	Runs     []Run
}

// A Header is what an engine needs from the start of a difference.
type Header struct {
	Layout
	Check uint64
	Size  int // of the header itself, and so where the sections' data starts
}
