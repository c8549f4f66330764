package residual

import (
	"encoding/binary"
	"errors"
	"math"
	"math/bits"
)

// A stream is an adaptive binary arithmetic coder with a side channel of raw bits. It
// encodes or decodes, so that a layout is stated once: each method takes the value to
// encode, which decoding ignores, and returns the value.
type stream struct {
	decoding   bool
	low, high  uint32
	code       uint32 // the decoder's next four bytes
	coded, raw []byte
	codedAt    int // the decoder's positions, which may pass the end: it reads zeros there
	rawAt      int
	pending    uint64 // raw bits
	count      uint32 // of them

	buffers [2][]byte // the encoder's coded and raw, kept for their memory
}

var errStream = errors.New("an arithmetic stream is cut short, or longer than what it holds")

func (s *stream) beginEncoding() {
	*s = stream{high: math.MaxUint32, coded: s.buffers[0][:0], raw: s.buffers[1][:0]}
}

// appendTo ends the encoding.
func (s *stream) appendTo(dst []byte) []byte {
	s.coded = append(s.coded, byte(s.low>>24)+1)
	s.bits(0, 7)
	s.buffers = [2][]byte{s.coded, s.raw}
	dst = binary.AppendUvarint(dst, uint64(len(s.coded)))
	return append(append(dst, s.coded...), s.raw...)
}

func (s *stream) beginDecoding(src []byte) error {
	size, n := binary.Uvarint(src)
	if n <= 0 || size > uint64(len(src)-n) {
		return errStream
	}
	*s = stream{decoding: true, high: math.MaxUint32, coded: src[n:][:size], raw: src[n:][size:], buffers: s.buffers}
	for range 4 {
		s.code = s.code<<8 | next(s.coded, &s.codedAt)
	}
	return nil
}

// endDecoding returns what follows the stream.
func (s *stream) endDecoding() ([]byte, error) {
	if s.codedAt != len(s.coded)+3 || s.rawAt > len(s.raw) {
		return nil, errStream
	}
	return s.raw[s.rawAt:], nil
}

func next(data []byte, at *int) uint32 {
	if *at++; *at > len(data) {
		return 0
	}
	return uint32(data[*at-1])
}

// bits codes the low n bits of value, at most 32, as they are.
func (s *stream) bits(value, n uint32) uint32 {
	mask := uint64(1)<<n - 1
	if !s.decoding {
		s.pending |= uint64(value) & mask << s.count
		for s.count += n; s.count >= 8; s.count -= 8 {
			s.raw = append(s.raw, byte(s.pending))
			s.pending >>= 8
		}
		return value & uint32(mask)
	}
	for ; s.count < n; s.count += 8 {
		s.pending |= uint64(next(s.raw, &s.rawAt)) << s.count
	}
	value = uint32(s.pending & mask)
	s.pending, s.count = s.pending>>n, s.count-n
	return value
}

// A bitModel estimates the chance of a 1. The zero value says one half.
type bitModel struct {
	bias int16 // the chance in 65,536ths, less one half
	seen uint8
}

// steps holds 65,536 ÷ (seen + 2), which makes the estimate a running mean.
var steps = func() (s [256]int32) {
	for seen := range s {
		s[seen] = int32(65536 / (seen + 2))
	}
	return s
}()

func (s *stream) bit(m *bitModel, bit uint32) uint32 {
	middle := s.low + uint32(uint64(s.high-s.low)*uint64(int32(m.bias)+32768)>>16)
	if s.decoding {
		bit = uint32((uint64(middle)-uint64(s.code))>>63) ^ 1
	}
	// Without branches, since the bits are hard to predict.
	s.high ^= (s.high ^ middle) & -bit
	s.low ^= (s.low ^ (middle + 1)) & (bit - 1)
	target := int32(bit)*2*32767 - 32767
	m.bias += int16((target - int32(m.bias)) * steps[m.seen] >> 16)
	if m.seen < math.MaxUint8 {
		m.seen++
	}
	for (s.low^s.high)>>24 == 0 {
		if s.decoding {
			s.code = s.code<<8 | next(s.coded, &s.codedAt)
		} else {
			s.coded = append(s.coded, byte(s.low>>24))
		}
		s.low, s.high = s.low<<8, s.high<<8|0xff
	}
	return bit
}

// soften keeps the estimate, but lets the next bits change it quickly.
func (m *bitModel) soften() { m.seen = min(m.seen, 4) }

// A numberModel adapts an Elias gamma code: the unary length, and the first bit after it.
type numberModel struct {
	longer, first [32]bitModel
}

func (m *numberModel) soften() {
	for i := range m.longer {
		m.longer[i].soften()
		m.first[i].soften()
	}
}

// number codes a value below 2³² − 1.
func (s *stream) number(m *numberModel, value uint32) uint32 {
	value++
	wanted, length := uint32(bits.Len32(value>>1)), uint32(0)
	for length < 31 && s.bit(&m.longer[length], (length-wanted)>>31) == 1 {
		length++
	}
	if length == 0 {
		return 0
	}
	top := 2 | s.bit(&m.first[length], value>>(length-1)&1)
	return top<<(length-1) | s.bits(value, length-1) - 1
}

// signed codes 0, −1, 1, −2 and so on as the numbers 0, 1, 2, 3.
func (s *stream) signed(m *numberModel, value int32) int32 {
	folded := s.number(m, uint32(value<<1^value>>31))
	return int32(folded>>1) ^ -int32(folded&1)
}
