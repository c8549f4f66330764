package residual

import (
	"fmt"
	"math/bits"
	"slices"

	"github.com/warp/warp/internal/deltaplan"
)

// contextBits holds the contexts of 64 values, one word for each bit of a context.
type contextBits [4]uint64

// members tells which of the values have the context.
func (w *contextBits) members(context int) uint64 {
	c := uint64(context)
	return (w[0] ^ (c&1 - 1)) & (w[1] ^ (c>>1&1 - 1)) & (w[2] ^ (c>>2&1 - 1)) & (w[3] ^ (c>>3&1 - 1))
}

// A change is a value that differs from its base.
type change struct {
	gap uint32 // unchanged values of the same context since the last change
	difference
}

type sparseScratch struct {
	changed  []uint64
	contexts []contextBits
	ranks    []uint32           // for each 64 values, how many up to their end have the present context
	indexes  [contexts][]uint32 // of the values that changed
	changes  []change
}

// A sparseModel carries its estimates from one context to the next. The chance of a change
// doubles with each, so shifted gaps keep their distribution.
type sparseModel struct {
	shift                                       uint32 // how many low bits of the gaps are raw
	count, shiftStep, shiftedGap, gap, distance numberModel
	down, flip                                  bitModel
}

// code codes the changes of one context.
func (m *sparseModel) code(s *stream, changes []change) {
	shift := (m.shift + uint32(s.signed(&m.shiftStep, int32(gapShift(changes)-m.shift)))) % 32
	m.shift = shift
	gaps := &m.shiftedGap
	if shift == 0 {
		gaps = &m.gap
	}
	m.gap.soften()
	m.distance.soften()
	m.flip.soften()
	for i := range changes {
		c := &changes[i]
		c.gap = s.number(gaps, c.gap>>shift)<<shift | s.bits(c.gap, shift)
		c.flip = s.bit(&m.flip, c.flip)
		least := 1 - c.flip
		c.distance = s.number(&m.distance, c.distance-least) + least
		c.down = s.bit(&m.down, c.down)
	}
}

// gapShift goes by the gaps' lengths in bits, which a few frozen tensors do not upset.
func gapShift(changes []change) uint32 {
	sum := 0
	for _, c := range changes {
		sum += bits.Len32(c.gap)
	}
	return uint32(max(sum/len(changes)-1, 0))
}

// AppendSparse appends the values that differ, at most deltaplan.MaxChanges, to dst.
func (c *Coder) AppendSparse(dst []byte, t deltaplan.Type, content, base []byte) []byte {
	f, x, s := &formats[t], &c.sparse, &c.stream
	x.changed = resize(x.changed, f.count(base)/Multiple)
	markChangesFast(f, x.changed, content, base)
	floor := x.sortChanges(f, base)
	x.classify(f, base, floor)

	var m sparseModel
	s.beginEncoding()
	s.signed(new(numberModel), floor)
	for context, indexes := range slices.Backward(x.indexes[:]) {
		if s.number(&m.count, uint32(len(indexes))) > 0 {
			m.code(s, x.collect(f, context, content, base))
		}
	}
	return s.appendTo(dst)
}

// sortChanges places the contexts at the exponents that change most, and lists the changes of each.
func (x *sparseScratch) sortChanges(f *format, base []byte) (floor int32) {
	var byExponent [256]int
	total := 0
	for i := range x.eachChanged {
		byExponent[f.exponent(f.load(base, i))]++
		total++
	}
	// The last context starts just above nearly all changes: most values are near there.
	top := int32(len(byExponent) - 1)
	for above := byExponent[top]; top > 0 && above <= total/256; above += byExponent[top] {
		top--
	}
	floor = top + 1 - (contexts - 1)
	for context := range x.indexes {
		x.indexes[context] = x.indexes[context][:0]
	}
	for i := range x.eachChanged {
		list := &x.indexes[f.context(f.load(base, i), floor)]
		*list = append(*list, uint32(i))
	}
	return floor
}

func (x *sparseScratch) eachChanged(yield func(int) bool) {
	for w, word := range x.changed {
		for ; word != 0; word &= word - 1 {
			if !yield(w*Multiple + bits.TrailingZeros64(word)) {
				return
			}
		}
	}
}

func (x *sparseScratch) classify(f *format, base []byte, floor int32) {
	x.contexts, x.ranks = resize(x.contexts, f.count(base)/Multiple), resize(x.ranks, f.count(base)/Multiple)
	markContextsFast(f, x.contexts, base, floor)
}

// collect returns the changes of one context.
func (x *sparseScratch) collect(f *format, context int, content, base []byte) []change {
	rankFast(x.ranks, x.contexts, context)
	x.changes = x.changes[:0]
	var next uint32 // the rank after the last change's
	for _, i := range x.indexes[context] {
		rank := x.ranks[i/Multiple] - uint32(bits.OnesCount64(x.contexts[i/Multiple].members(context)>>(i%Multiple)))
		x.changes = append(x.changes, change{rank - next, f.subtract(f.load(content, int(i)), f.load(base, int(i)))})
		next = rank + 1
	}
	return x.changes
}

// DecodeSparse fills content from base and all of src.
func (c *Coder) DecodeSparse(t deltaplan.Type, content, base, src []byte) error {
	f, x, s := &formats[t], &c.sparse, &c.stream
	if err := s.beginDecoding(src); err != nil {
		return err
	}
	floor := s.signed(new(numberModel), 0)
	if err := checkFloor(floor); err != nil {
		return err
	}
	x.classify(f, base, floor)
	copy(content, base)

	var m sparseModel
	fits, allowed := true, uint32(deltaplan.MaxChanges)
	for context := contexts - 1; context >= 0; context-- {
		count := s.number(&m.count, 0)
		if count > allowed {
			return fmt.Errorf("more than %d changes", deltaplan.MaxChanges)
		}
		if allowed -= count; count > 0 {
			x.changes = resize(x.changes, int(count))
			m.code(s, x.changes)
			fits = fits && x.apply(f, context, content, base)
		}
	}
	if rest, err := s.endDecoding(); err != nil || len(rest) > 0 {
		return errStream
	}
	if !fits {
		return ErrWrongBase
	}
	return nil
}

// apply makes the changes of one context, and reports whether base has values enough for them.
func (x *sparseScratch) apply(f *format, context int, content, base []byte) bool {
	rankFast(x.ranks, x.contexts, context)
	ranks, w, next := x.ranks, 0, uint32(0)
	for _, c := range x.changes {
		if c.gap >= ranks[len(ranks)-1]-next {
			return false
		}
		rank := next + c.gap
		for ranks[w] <= rank {
			w++
		}
		members := x.contexts[w].members(context)
		for range rank + uint32(bits.OnesCount64(members)) - ranks[w] {
			members &= members - 1
		}
		i := w*Multiple + bits.TrailingZeros64(members)
		f.store(content, i, f.add(f.load(base, i), c.difference))
		next = rank + 1
	}
	return true
}

func checkFloor(floor int32) error {
	if floor < -maxFloor || floor > maxFloor {
		return fmt.Errorf("floor %d is not from %d to %d", floor, -maxFloor, maxFloor)
	}
	return nil
}

// resize returns a slice of n arbitrary elements, in the memory of s if they fit.
func resize[T any](s []T, n int) []T {
	return slices.Grow(s[:0], n)[:n]
}
