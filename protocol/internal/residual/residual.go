// Package residual codes an array of numbers as its difference from a base array of the
// same length, exactly for every bit pattern. docs/frames.md specifies the layouts.
//
// A small weight moves by more units in the last place than a large one, so the base's
// exponent selects the statistics, the context, of each difference. There are two methods:
// sparse (sparse.go) lists the values that changed, and dense (dense.go) codes them all.
package residual

import (
	"encoding/binary"
	"errors"
	"math/bits"

	"github.com/warp/warp/internal/deltaplan"
)

// Multiple is what the number of values in an array must be a multiple of.
const Multiple = deltaplan.Multiple

const (
	contexts = 16
	// maxFloor bounds, in both directions, the exponent at which contexts start.
	maxFloor = 512
)

// ErrWrongBase reports data that cannot have been coded against the given base.
var ErrWrongBase = errors.New("the difference does not fit the base")

// A format gives the fields of a type. The assembly reads it.
type format struct {
	size         uint32 // in bytes
	sign         uint32 // mask of the sign bit
	spareBits    uint32 // of 32, those above the magnitude
	mantissaBits uint32
	exponentMask uint32 // after the mantissa is shifted out
}

var formats = func() (all [deltaplan.Types]format) {
	for t := range deltaplan.Types {
		size, exponentBits := uint32(t.Size()), uint32(t.ExponentBits())
		all[t] = format{size: size, spareBits: 32 - 8*size}
		if magnitudeBits := 8*size - 1; exponentBits > 0 {
			all[t] = format{size, 1 << magnitudeBits, 32 - magnitudeBits, magnitudeBits - exponentBits, 1<<exponentBits - 1}
		}
	}
	return all
}()

func (f *format) count(values []byte) int { return len(values) / int(f.size) }

// from returns values from the i-th on.
func (f *format) from(values []byte, i int) []byte { return values[i*int(f.size):] }

func (f *format) load(values []byte, i int) uint32 {
	switch f.size {
	case 1:
		return uint32(values[i])
	case 2:
		return uint32(binary.LittleEndian.Uint16(values[2*i:]))
	}
	return binary.LittleEndian.Uint32(values[4*i:])
}

func (f *format) store(values []byte, i int, value uint32) {
	switch f.size {
	case 1:
		values[i] = byte(value)
	case 2:
		binary.LittleEndian.PutUint16(values[2*i:], uint16(value))
	default:
		binary.LittleEndian.PutUint32(values[4*i:], value)
	}
}

func (f *format) exponent(value uint32) int32 {
	return int32(value >> f.mantissaBits & f.exponentMask)
}

func (f *format) context(base uint32, floor int32) uint32 {
	return uint32(min(max(f.exponent(base)-floor, 0), contexts-1))
}

// A difference turns a base value into another value.
type difference struct {
	distance uint32 // between the magnitudes, in units of the last place
	down     uint32 // 1 if the magnitude falls
	flip     uint32 // 1 if the sign changes
}

func (f *format) subtract(value, base uint32) difference {
	d := int32((value-base)<<f.spareBits) >> f.spareBits
	return difference{uint32(max(d, -d)), uint32(d) >> 31, min((value^base)&f.sign, 1)}
}

func (f *format) add(base uint32, d difference) uint32 {
	magnitude := base + (d.distance ^ -d.down) + d.down
	return magnitude<<f.spareBits>>f.spareBits | (base^-d.flip)&f.sign
}

// A Coder holds the scratch memory for one array at a time. The zero value is ready.
type Coder struct {
	stream stream
	sparse sparseScratch
	dense  denseScratch
}

// Changes returns how many values differ. The arrays may have any number of them.
func Changes(t deltaplan.Type, content, base []byte) (count int) {
	f := &formats[t]
	var changed [64]uint64
	for f.count(content) >= Multiple {
		words := changed[:min(len(changed), f.count(content)/Multiple)]
		markChangesFast(f, words, content, base)
		for _, word := range words {
			count += bits.OnesCount64(word)
		}
		content, base = f.from(content, len(words)*Multiple), f.from(base, len(words)*Multiple)
	}
	for i := range f.count(content) {
		if f.load(content, i) != f.load(base, i) {
			count++
		}
	}
	return count
}
