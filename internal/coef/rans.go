package coef

import (
	"encoding/binary"
	"math/bits"
)

const (
	// A number below directTokens is its own token. A larger one has a token for its
	// length and second bit, and its other bits follow as they are.
	directTokens = 16
	tokenCount   = directTokens + 2*(16-4)

	probabilityBits = 15
	wordSize        = 4
	stateSize       = 8
	minState        = 1 << 31 // the state stays below minState << 32
)

// A symbol is a number of 16 bits with its context above it.
type symbol uint32

func newSymbol(context, number uint32) symbol { return symbol(context<<16 | number) }

// split returns the symbol's context, its token and the count of bits that follow the token.
func (s symbol) split() (context, token, extra uint32) {
	number := uint32(s & 0xffff)
	if number < directTokens {
		return uint32(s >> 16), number, 0
	}
	extra = uint32(bits.Len32(number)) - 2
	return uint32(s >> 16), directTokens - 8 + 2*extra + number>>extra, extra
}

func maxStreamSize(symbols int) int { return 2*stateSize + wordSize*symbols }

// encodeStream writes the symbols backwards from the end of buffer, and returns that part.
// Two states take turns, so that a CPU works on two symbols at once.
func encodeStream(buffer []byte, symbols []symbol, t *tables) []byte {
	state, other, at := uint64(minState), uint64(minState), len(buffer)
	for i := len(symbols) - 1; i >= 0; i-- {
		context, token, extra := symbols[i].split()
		state, other = other, state
		if extra > 0 {
			if state >= 1<<63>>extra {
				at -= wordSize
				binary.LittleEndian.PutUint32(buffer[at:], uint32(state))
				state >>= 32
			}
			state = state<<extra | uint64(symbols[i])&(1<<extra-1)
		}
		e := &t.encode[context][token]
		frequency := uint64(e.frequency)
		if state >= frequency<<(63-probabilityBits) {
			at -= wordSize
			binary.LittleEndian.PutUint32(buffer[at:], uint32(state))
			state >>= 32
		}
		quotient, _ := bits.Mul64(state, e.reciprocal)
		if state-quotient*frequency >= frequency {
			quotient++
		}
		state += quotient*(1<<probabilityBits-frequency) + uint64(e.start)
	}
	at -= 2 * stateSize
	binary.LittleEndian.PutUint64(buffer[at+stateSize:], other)
	binary.LittleEndian.PutUint64(buffer[at:], state)
	return buffer[at:]
}

// A decoder reads the stream that its data starts with. If that is malformed it reads on, zeros
// after the end of the data, until finished reports it.
type decoder struct {
	state, other uint64
	data         []byte
	at           int
	tables       *[contextCount]decodeTable
}

func (d *decoder) start(data []byte, t *tables) {
	*d = decoder{data: data, tables: &t.decode}
	d.state = bits.RotateLeft64(d.refill(d.refill(0)), 32)
	d.other = bits.RotateLeft64(d.refill(d.refill(0)), 32)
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

func (d *decoder) finished(size int) bool {
	return d.at == size && d.state == minState && d.other == minState
}
