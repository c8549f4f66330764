package main

import (
	"slices"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"
)

// stepBits returns how many extra bits of eight symbols go into a step.
func stepBits(symbols Mem, step int) VecVirtual {
	n := YMM()
	VMOVDQU(symbols, n)
	VPAND(vector(0xff), n, n)
	VPSRLD(U8(3), n, n)
	VPSUBUSW(vector(uint32(1+16*step)), n, n)
	VPMINUD(vector(16), n, n)
	return n
}

// ifTwoSteps runs body for values of four bytes.
func ifTwoSteps(steps Register, body func()) {
	CMPQ(steps, U8(2))
	JNE(LabelRef("oneStep"))
	body()
	Label("oneStep")
}

func encodeDifferences() {
	TEXT("encodeAVX2", NOSPLIT, "func(words *byte, symbols *uint32, rounds, steps int, states *[32]uint32, table *[4096]uint32, shuffles *[256][16]byte) int")
	words, symbols, rounds, steps := argument("words"), argument("symbols"), argument("rounds"), argument("steps")
	table, e := argument("table"), newEncoder(words)
	withStates(words, func(states []VecVirtual) {
		extraStep := func(step int) {
			for v, x := range slices.Backward(states) {
				n, fits, extra := stepBits(Mem{Base: symbols, Disp: 32 * v}, step), YMM(), YMM()
				VPSLLVD(n, x, fits)
				VPSRLVD(n, fits, fits)
				VPCMPEQD(x, fits, fits)
				e.emit(x, fits)
				VPSLLVD(n, x, x)
				VPAND(Mem{Base: symbols, Disp: extrasOffset + 32*v + 2*step}, e.lowHalf, extra)
				VPOR(extra, x, x)
			}
		}
		repeat("round", rounds, func() {
			ifTwoSteps(steps, func() { extraStep(1) })
			extraStep(0)
			for v, x := range slices.Backward(states) {
				start, frequency := lookUp(table, Mem{Base: symbols, Disp: 32 * v}, 4, MOVL), YMM()
				VPAND(e.lowHalf, start, frequency)
				VPSRLD(U8(16), start, start)
				e.encode(x, start, frequency)
			}
			ADDQ(I8(-128), symbols)
		})
	})
}

func decodeDifferences() {
	TEXT("decodeAVX2", NOSPLIT, "func(words *byte, symbols *uint32, rounds, steps int, states *[32]uint32, table *[65536]uint32, shuffles *[256][32]byte) int")
	words, symbols, rounds, steps := argument("words"), argument("symbols"), argument("rounds"), argument("steps")
	table, shuffles := argument("table"), argument("shuffles")
	slotMask, sixteen, zero := broadcast(1<<scaleBits-1), broadcast(16), broadcast(0)
	withStates(words, func(states []VecVirtual) {
		extraStep := func(step int) {
			for v, x := range states {
				n, rest, extra := stepBits(Mem{Base: symbols, Disp: 32 * v}, step), YMM(), YMM()
				extras := Mem{Base: symbols, Disp: extrasOffset + 32*v}
				VPSRLVD(n, x, rest)
				VPSLLVD(n, rest, extra)
				VPXOR(x, extra, extra)
				if step == 1 {
					VPSLLD(U8(16), extra, extra)
					VPOR(extras, extra, extra)
				}
				VMOVDQU(extra, extras)
				VMOVDQA(rest, x)
				refill(x, words, shuffles, zero, sixteen)
			}
		}
		repeat("round", rounds, func() {
			for v, x := range states {
				at, slot, entry := Mem{Base: symbols, Disp: 32 * v}, YMM(), YMM()
				VMOVDQU(at, entry)
				VPSLLD(U8(scaleBits-8), entry, entry)
				VPAND(slotMask, x, slot)
				VPOR(entry, slot, slot)
				product, distance := gatherSlots(table, slot, entry, slotMask, zero) // this table's frequencies are one too low
				VPSRLD(U8(scaleBits), x, x)
				VPMULLD(x, product, product)
				VPADDD(distance, x, x)
				VPADDD(product, x, x)
				VPAND(vector(0xff), entry, entry)
				VMOVDQU(entry, at)
				refill(x, words, shuffles, zero, sixteen)
			}
			extraStep(0)
			ifTwoSteps(steps, func() { extraStep(1) })
			SUBQ(I8(-128), symbols)
		})
	})
}
