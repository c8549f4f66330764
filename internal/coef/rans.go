package coef

import (
	"encoding/binary"
	"math"
	"math/bits"
	"slices"
)

const (
	// A number below directTokens is its own token. A larger one has a token for its
	// length and second bit, and its other bits follow as they are.
	directTokens = 16
	tokenCount   = directTokens + 2*(16-4)

	probabilityBits = 15
	wordSize        = 4
	maxCountSize    = 4       // bytes in a stream's count of words
	minState        = 1 << 31 // the state stays below minState << 32
)

// A symbol is a number of 16 bits with its context above it.
type symbol uint32

func newSymbol(context, number uint32) symbol { return symbol(context<<16 | number) }

// The encoder's tables have a row of this many tokens for each context, and a size that is a
// power of two, so that an index needs no check.
const (
	tokenRow  = 64
	entryMask = 512*tokenRow - 1
)

// split returns the index of the symbol's context and token, and the count of bits that follow the token.
func (s symbol) split() (index, extra uint32) {
	row, number := uint32(s>>16)*tokenRow, uint32(s&0xffff)
	if number < directTokens {
		return (row + number) & entryMask, 0
	}
	extra = uint32(bits.Len32(number)) - 2
	return (row + directTokens - 8 + 2*extra + number>>(extra&15)) & entryMask, extra & 15
}

// An encodeEntry adds one token to a state. It divides by multiplying, which is exact for
// states below 2⁶³ (Granlund and Montgomery).
type encodeEntry struct {
	reciprocal            uint64
	frequency, complement uint16
	bias, shift           uint16
}

func newEncodeEntry(start, frequency uint16) encodeEntry {
	e := encodeEntry{frequency: frequency, complement: 1<<probabilityBits - frequency, bias: start}
	if frequency < 2 { // the quotient comes out one short, which the bias makes up for
		e.reciprocal, e.bias = math.MaxUint64, start+e.complement
		return e
	}
	e.shift = uint16(bits.Len16(frequency-1)) - 1
	e.reciprocal, _ = bits.Div64(1<<e.shift, uint64(frequency-1), uint64(frequency))
	return e
}

// An encoder writes one stream. The decoder takes symbols and words in the opposite order. Two
// states take turns, so that a processor works on two symbols at once.
type encoder struct {
	state, other uint64
	words        []uint32
}

func (c *encoder) start() { *c = encoder{minState, minState, c.words[:0]} }

// add takes symbols that come before all those so far. rans_amd64.s is its twin.
func (c *encoder) add(symbols []symbol, t *tables) {
	state, other, count := c.state, c.other, len(c.words)
	words := slices.Grow(c.words, len(symbols)+2) // a symbol has under 32 bits
	words = words[:cap(words)]
	for i := len(symbols) - 1; i >= 0; i-- {
		state, other = other, state
		index, extra := symbols[i].split()
		if extra > 0 {
			if state >= 1<<63>>extra {
				words[count], count, state = uint32(state), count+1, state>>32
			}
			state = state<<extra | uint64(symbols[i])&(1<<extra-1)
		}
		e := &t.encode[index]
		// No branch, since it would be mispredicted for nearly every word.
		full := (uint64(e.frequency) - 1 - state>>(63-probabilityBits)) >> 63
		words[count], count, state = uint32(state), count+int(full), state>>(32*full&63)
		product, _ := bits.Mul64(state, e.reciprocal)
		state += uint64(e.bias) + product>>(e.shift&63)*uint64(e.complement)
	}
	*c = encoder{state, other, words[:count]}
}

// appendTo adds the stream's size, and the stream.
func (c *encoder) appendTo(dst []byte) []byte {
	c.words = append(c.words, uint32(c.other>>32), uint32(c.other), uint32(c.state>>32), uint32(c.state))
	dst = binary.AppendUvarint(dst, uint64(len(c.words)))
	for _, word := range slices.Backward(c.words) {
		dst = binary.LittleEndian.AppendUint32(dst, word)
	}
	return dst
}

// A decoder reads the stream that its data starts with. If that is malformed it reads on, zeros
// after the end of the data, until finished reports it.
type decoder struct {
	state, other uint64
	data         []byte
	at, size     int
	tables       *[contextCount]decodeTable
}

// start reads the stream's size and states, and returns what follows the stream.
func (d *decoder) start(data []byte, t *tables) (rest []byte, ok bool) {
	words, n := binary.Uvarint(data)
	if n <= 0 || n > maxCountSize || words > uint64(len(data)-n)/wordSize {
		return nil, false
	}
	*d = decoder{data: data[n:], size: int(words) * wordSize, tables: &t.decode}
	d.state = bits.RotateLeft64(d.refill(d.refill(0)), 32)
	d.other = bits.RotateLeft64(d.refill(d.refill(0)), 32)
	return d.data[d.size:], min(d.state, d.other) >= minState
}

func (d *decoder) refill(state uint64) uint64 {
	state <<= 32
	if d.at += wordSize; d.at <= len(d.data) {
		state |= uint64(binary.LittleEndian.Uint32(d.data[d.at-wordSize:]))
	}
	return state
}

func (d *decoder) number(context uint32) uint32 {
	t := &d.tables[context]
	slot := uint16(d.state) % (1 << probabilityBits)
	token := uint32(t.first[slot>>(probabilityBits-lookupBits)])
	for slot >= t.starts[token+1] {
		token++
	}
	start := t.starts[token]
	state := uint64(t.starts[token+1]-start)*(d.state>>probabilityBits) + uint64(slot-start)
	if state < minState {
		state = d.refill(state)
	}
	if token >= directTokens {
		extra := (token - directTokens + 6) / 2 % 16
		token, state = (2+token%2)<<extra|uint32(state)&(1<<extra-1), state>>extra
		if state < minState {
			state = d.refill(state)
		}
	}
	d.state, d.other = d.other, state
	return token
}

func (d *decoder) finished() bool {
	return d.at == d.size && d.state == minState && d.other == minState
}
