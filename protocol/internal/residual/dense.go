package residual

import (
	"encoding/binary"
	"errors"
	"slices"

	"github.com/warp/warp/internal/deltaplan"
)

const (
	lanes     = 32
	minState  = 1 << 16
	groupSize = 1024 // values that share a floor
	// partGroups is how many groups share their rANS states. A GPU codes all parts at once.
	partGroups = 64

	// groupWords is the most bytes that a group's words take, and a vector beyond them.
	// With that much room, the inner loops need not watch for the end.
	groupWords = groupSize*3*2 + 32
)

// A group is the differences of some values, on their way to or from the rANS coder.
type group struct {
	symbols [groupSize]uint32 // context × 256 + token
	extras  [groupSize]uint32 // the low bits of the distance, which the token leaves open
	_       uint32            // the assembly reads two bytes past the extras
}

type denseScratch struct {
	floors []int32
	tables tables
	group  group
	words  []byte
}

// group returns where the values of group g start in bytes, and how many there are.
func (f *format) group(values []byte, g int) (start, count int) {
	return g * groupSize * int(f.size), min(groupSize, f.count(values)-g*groupSize)
}

// AppendDense appends the differences of all values to dst.
func (c *Coder) AppendDense(dst []byte, t deltaplan.Type, content, base []byte) []byte {
	f, x, s := &formats[t], &c.dense, &c.stream
	x.floors = chooseFloors(x.floors, f, content, base)
	x.tables.reset()
	for g, floor := range x.floors {
		start, count := f.group(base, g)
		splitFast(f, &x.group, count, content[start:], base[start:], floor)
		x.tables.tally(x.group.symbols[:count])
	}
	x.tables.fit()
	s.beginEncoding()
	_ = x.codeModel(s, f) // only decoding can fail
	dst = s.appendTo(dst)

	table := x.tables.bySymbol()
	for first := 0; first < len(x.floors); first += partGroups {
		// rANS is last in, first out. No value takes more than a word for its token and its own size.
		x.words = resize(x.words, partGroups*groupSize*(2+t.Size())+groupWords)
		at, states := len(x.words), initialStates()
		for g, floor := range slices.Backward(x.part(first)) {
			start, count := f.group(base, first+g)
			splitFast(f, &x.group, count, content[start:], base[start:], floor)
			at = encodeFast(f, &x.group, count, x.words[:at], &states, table)
		}
		if first+partGroups < len(x.floors) {
			dst = binary.AppendUvarint(dst, uint64(4*lanes+len(x.words)-at))
		}
		for _, state := range states {
			dst = binary.LittleEndian.AppendUint32(dst, state)
		}
		dst = append(dst, x.words[at:]...)
	}
	return dst
}

// part returns the floors of the part that starts with the given group.
func (x *denseScratch) part(first int) []int32 {
	return x.floors[first:min(first+partGroups, len(x.floors))]
}

func initialStates() (states [lanes]uint32) {
	for i := range states {
		states[i] = minState
	}
	return states
}

// codeModel codes the floors and the frequencies.
func (x *denseScratch) codeModel(s *stream, f *format) error {
	var m numberModel
	var floor int32
	for g := range x.floors {
		floor += s.signed(&m, x.floors[g]-floor)
		if err := checkFloor(floor); err != nil {
			return err
		}
		x.floors[g] = floor
	}
	return x.tables.code(s, f)
}

// DecodeDense fills content from base and all of src.
func (c *Coder) DecodeDense(t deltaplan.Type, content, base, src []byte) error {
	f, x, s := &formats[t], &c.dense, &c.stream
	x.floors = resize(x.floors, (f.count(base)+groupSize-1)/groupSize)
	if err := s.beginDecoding(src); err != nil {
		return err
	}
	if err := x.codeModel(s, f); err != nil {
		return err
	}
	src, err := s.endDecoding()
	if err != nil {
		return err
	}
	table := x.tables.bySlot()
	for first := 0; first < len(x.floors); first += partGroups {
		data := src
		if first+partGroups < len(x.floors) {
			size, n := binary.Uvarint(src)
			if n <= 0 || size > uint64(len(src)-n) {
				return errors.New("a part overruns its section")
			}
			data, src = src[n:][:size], src[n:][size:]
		}
		if err := x.decodePart(f, table, first, content, base, data); err != nil {
			return err
		}
	}
	return nil
}

func (x *denseScratch) decodePart(f *format, table *slotTable, first int, content, base, src []byte) error {
	var states [lanes]uint32
	if len(src) < 4*lanes || len(src)%2 != 0 {
		return errors.New("the rANS states or words are cut short")
	}
	for i := range states {
		if states[i] = binary.LittleEndian.Uint32(src[4*i:]); states[i] < minState {
			return errors.New("a rANS state is too low")
		}
	}
	src = src[4*lanes:]
	x.words = resize(x.words, len(src)+groupWords)
	copy(x.words, src)

	at := 0
	for g, floor := range x.part(first) {
		start, count := f.group(base, first+g)
		findContextsFast(f, &x.group, count, base[start:], floor)
		if at += decodeFast(f, &x.group, count, x.words[at:], &states, table); at > len(src) {
			return ErrWrongBase
		}
		joinFast(f, &x.group, count, content[start:], base[start:])
	}
	if at != len(src) || states != initialStates() {
		return ErrWrongBase
	}
	return nil
}
