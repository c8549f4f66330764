package main

import (
	"math"
	"slices"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"
)

const scaleBits = 12

func rans() {
	encodeRounds()
	decodeRounds()
}

// withStates holds the 32 states in four vectors while body runs, and then
// returns how far body moved words.
func withStates(words Register, body func(states []VecVirtual)) {
	withStatesIn([]VecVirtual{YMM(), YMM(), YMM(), YMM()}, words, body)
}

func withStatesIn(states []VecVirtual, words Register, body func(states []VecVirtual)) {
	memory, size := argument("states"), int(states[0].Size())
	move := map[int]func(from, to Op){32: VMOVDQU, 64: func(from, to Op) { VMOVDQU32(from, to) }}[size]
	for v, x := range states {
		move(Mem{Base: memory, Disp: size * v}, x)
	}
	body(states)
	for v, x := range states {
		move(x, Mem{Base: memory, Disp: size * v})
	}
	SUBQ(argument("words"), words)
	Store(words, ReturnIndex(0))
	VZEROUPPER()
	RET()
}

// lookUp loads table's words for eight symbols of the given size. With the indexes in memory
// already, this beats the gather instruction.
func lookUp(table Register, symbols Mem, size int, load func(from, to Op)) VecVirtual {
	entries := YMM()
	for lane := range 8 {
		symbol, entry := GP64(), YMM()
		load(symbols.Offset(size*lane), symbol.As32())
		if lane == 0 {
			VPBROADCASTD(Mem{Base: table, Index: symbol, Scale: 4}, entries)
			continue
		}
		VPBROADCASTD(Mem{Base: table, Index: symbol, Scale: 4}, entry)
		VPBLENDD(U8(1<<lane), entry, entries, entries)
	}
	return entries
}

// An encoder holds what a step of encoding needs.
type encoder struct {
	words, shuffles                    Register
	lowHalf, sixteen, scale, half, two VecVirtual
}

func newEncoder(words Register) encoder {
	return encoder{
		words, argument("shuffles"),
		broadcast(0xffff), broadcast(16), broadcast(1 << scaleBits), broadcast(math.Float32bits(0.5)), broadcast(math.Float32bits(2)),
	}
}

// emit uses up fits, the mask of the states that have room.
func (e encoder) emit(x, fits VecVirtual) {
	Comment("States that would overflow emit their low halves.")
	low, high, mask, kept := YMM(), XMM(), GP64(), GP64()
	VMOVMSKPS(fits, mask.As32())
	VPAND(e.lowHalf, x, low)
	VEXTRACTI128(U8(1), low, high)
	VPACKUSDW(high, low.AsX(), high)
	POPCNTL(mask.As32(), kept.As32())
	ADDL(mask.As32(), mask.As32())
	VPSHUFB(Mem{Base: e.shuffles, Index: mask, Scale: 8}, high, high)
	VMOVDQU(high, Mem{Base: e.words, Disp: -15})
	LEAQ(Mem{Base: e.words, Index: kept, Scale: 2, Disp: -16}, e.words)
	VPANDN(e.sixteen, fits, fits)
	VPSRLVD(fits, x, x)
}

// encode uses up frequency.
func (e encoder) encode(x, start, frequency VecVirtual) {
	fits := YMM()
	VPSRLD(U8(32-scaleBits), x, fits)
	VPCMPGTD(fits, frequency, fits)
	e.emit(x, fits)
	divideInto(x, start, frequency, e.scale, e.half, e.two, YMM)
}

// divideInto is the step of encoding that follows emitting, in vectors of either width.
func divideInto(x, start, frequency, scale, half, two VecVirtual, vector func() VecVirtual) {
	// The quotient q is under 2²⁰, and (x|1) ÷ frequency lies from q to q+1.
	// Four roundings move it by at most ¼, so the nearest integer is q or q+1.
	Comment("Divide in floating point.")
	quotient, inverse := vector(), vector()
	VCVTDQ2PS(frequency, inverse)
	VDIVPS(inverse, two, inverse)
	VPSRLD(U8(1), x, quotient) // the conversion is signed
	VCVTDQ2PS(quotient, quotient)
	VADDPS(half, quotient, quotient)
	VMULPS(inverse, quotient, quotient)
	VCVTPS2DQ(quotient, quotient)

	Comment("A negative remainder undoes a quotient that is one too large.")
	product, over := vector(), vector()
	VPMULLD(frequency, quotient, product)
	VPSUBD(product, x, x)
	VPSRAD(U8(31), x, over)
	VPSUBD(scale, frequency, frequency)
	if x.Size() == 64 {
		VPANDD(frequency, over, over)
	} else {
		VPAND(frequency, over, over)
	}
	VPSLLD(U8(scaleBits), quotient, quotient)
	VPADDD(start, quotient, quotient)
	VPADDD(quotient, x, x)
	VPADDD(over, x, x)
}

// gatherSlots loads eight entries of a decoding table, and splits off the two fields above their symbols.
func gatherSlots(table Register, slot, entry, slotMask, zero VecVirtual) (frequency, distance VecVirtual) {
	all, frequency, distance := YMM(), YMM(), YMM()
	VPCMPEQD(zero, zero, all)
	VPGATHERDD(all, Mem{Base: table, Index: slot, Scale: 4}, entry)
	VPSRLD(U8(20), entry, frequency)
	VPSRLD(U8(8), entry, distance)
	VPAND(slotMask, distance, distance)
	return frequency, distance
}

func refill(x VecVirtual, words, shuffles Register, zero, sixteen VecVirtual) {
	Comment("States that fell too low take the next words.")
	low, next, mask, taken := YMM(), YMM(), GP64(), GP64()
	VPSRLD(U8(16), x, low)
	VPCMPEQD(zero, low, low)
	VMOVMSKPS(low, mask.As32())
	POPCNTL(mask.As32(), taken.As32())
	SHLL(U8(5), mask.As32())
	VBROADCASTI128(Mem{Base: words}, next)
	VPSHUFB(Mem{Base: shuffles, Index: mask, Scale: 1}, next, next)
	LEAQ(Mem{Base: words, Index: taken, Scale: 2}, words)
	VPAND(sixteen, low, low)
	VPSLLVD(low, x, x)
	VPOR(next, x, x)
}

func encodeRounds() {
	TEXT("encodeRoundsAVX2", NOSPLIT, "func(words, symbols *byte, rounds int, states *[32]uint32, table *[256]uint32, shuffles *[256][16]byte) int")
	words, symbols, rounds := argument("words"), argument("symbols"), argument("rounds")
	table, e := argument("table"), newEncoder(words)
	withStates(words, func(states []VecVirtual) {
		repeat("round", rounds, func() {
			for v, x := range slices.Backward(states) {
				start, frequency := lookUp(table, Mem{Base: symbols, Disp: 8*v - 31}, 1, MOVBLZX), YMM()
				VPAND(e.lowHalf, start, frequency)
				VPSRLD(U8(16), start, start)

				e.encode(x, start, frequency)
			}
			SUBQ(U8(32), symbols)
		})
	})
}

func decodeRounds() {
	TEXT("decodeRoundsAVX2", NOSPLIT, "func(words, symbols *byte, rounds int, states *[32]uint32, table *[4096]uint32, shuffles *[256][32]byte) int")
	words, symbols, rounds := argument("words"), argument("symbols"), argument("rounds")
	table, shuffles := argument("table"), argument("shuffles")
	slotMask, symbolMask, sixteen, zero := broadcast(1<<scaleBits-1), broadcast(0xff), broadcast(16), broadcast(0)
	symbolOrder := YMM()
	VMOVDQU(constants("symbolOrder", 0, 4, 1, 5, 2, 6, 3, 7), symbolOrder)
	withStates(words, func(states []VecVirtual) {
		repeat("round", rounds, func() {
			var decoded []VecVirtual
			for v, x := range states {
				slot, entry := YMM(), YMM()
				VPAND(slotMask, x, slot)
				VMOVDQA(zero, entry) // or the gather would wait for its old value
				frequency, distance := gatherSlots(table, slot, entry, slotMask, zero)
				VPSRLD(U8(scaleBits), x, x)
				VPMULLD(frequency, x, x)
				VPADDD(distance, x, x)
				VPAND(symbolMask, entry, entry)
				decoded = append(decoded, entry)

				refill(x, words, shuffles, zero, sixteen)
				if v%2 == 1 {
					VPACKUSDW(entry, decoded[v-1], entry)
				}
			}
			VPACKUSWB(decoded[3], decoded[1], decoded[1])
			VPERMD(decoded[1], symbolOrder, decoded[1])
			VMOVDQU(decoded[1], Mem{Base: symbols})
			ADDQ(U8(32), symbols)
		})
	})
}
