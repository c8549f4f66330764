package coef

import "math/bits"

// maxNumberBits bounds the numbers in a header.
const maxNumberBits = 24

// A bitWriter appends Exp-Golomb numbers, from each byte's highest bit down.
type bitWriter struct {
	data []byte
	free int // bits in the last byte
}

func (w *bitWriter) bits(value, count int) {
	for count--; count >= 0; count-- {
		if w.free == 0 {
			w.data, w.free = append(w.data, 0), 8
		}
		w.free--
		w.data[len(w.data)-1] |= byte(value >> count & 1 << w.free)
	}
}

func (w *bitWriter) unsigned(value, order int) {
	value += 1 << order
	w.bits(value, 2*bits.Len(uint(value))-1-order)
}

func (w *bitWriter) signed(value, order int) { w.unsigned(int(fold(int32(value))), order) }

func (w *bitWriter) finish() []byte { return w.data }

// A bitReader reads what a bitWriter wrote. After a failure it gives zeros.
type bitReader struct {
	data   []byte
	at     int // in bits
	failed bool
}

func (r *bitReader) bit() int {
	if r.at >= 8*len(r.data) {
		r.failed = true
		return 0
	}
	bit := r.data[r.at/8] >> (7 - r.at%8) & 1
	r.at++
	return int(bit)
}

func (r *bitReader) unsigned(order int) int {
	length := order
	for !r.failed && r.bit() == 0 {
		if length++; length > maxNumberBits {
			r.failed = true
		}
	}
	value := 1
	for range length {
		value = value<<1 | r.bit()
	}
	if r.failed {
		return 0
	}
	return value - 1<<order
}

func (r *bitReader) signed(order int) int { return int(unfold(uint32(r.unsigned(order)))) }

// finish returns the bytes that follow the last bit read.
func (r *bitReader) finish() (rest []byte, ok bool) {
	return r.data[(r.at+7)/8:], !r.failed
}

// fold maps 0, -1, 1, -2 ... to 0, 1, 2, 3 ...
func fold(v int32) uint32 { return uint32(v<<1 ^ v>>31) }

func unfold(u uint32) int32 { return int32(u>>1) ^ -int32(u&1) }

func abs(v int32) int32 { return max(v, -v) }
