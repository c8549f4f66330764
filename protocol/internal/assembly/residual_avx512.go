package main

import (
	"math"
	"slices"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"
)

// These are the slowest loops of residual.go and residual_rans.go again, sixteen values at a time.
func residualAVX512() {
	rank512()
	split512()
	encode512()
	decode512()
}

func wide(word uint32) VecVirtual {
	scalar, v := GP32(), ZMM()
	MOVL(U32(word), scalar)
	VPBROADCASTD(scalar, v)
	return v
}

func wideFormatWord(i int) VecVirtual {
	v := ZMM()
	VPBROADCASTD(Mem{Base: argument("f"), Disp: 4 * i}, v)
	return v
}

func rank512() {
	TEXT("rankAVX512", NOSPLIT, "func(ranks *uint32, marks *uint64, eights int, inversions *[4]uint64)")
	ranks, marks := argument("ranks"), argument("marks")
	inversions, evens, odds, zero, last, total := ZMM(), ZMM(), ZMM(), wide(0), wide(14), wide(0)
	VBROADCASTI64X4(Mem{Base: argument("inversions")}, inversions)
	VPMOVZXDQ(constants("evenWords", 0, 2, 4, 6, 8, 10, 12, 14), evens)
	VPMOVZXDQ(constants("oddWords", 1, 3, 5, 7, 9, 11, 13, 15), odds)
	andPairs := func(low, high VecVirtual) VecVirtual {
		even := ZMM()
		VMOVDQA64(low, even)
		VPERMT2Q(high, evens, even)
		VPERMT2Q(high, odds, low)
		VPANDQ(even, low, low)
		return low
	}
	repeat("eight", argument("eights"), func() {
		v := [4]VecVirtual{ZMM(), ZMM(), ZMM(), ZMM()}
		for i := range v {
			VPXORQ(Mem{Base: marks, Disp: 64 * i}, inversions, v[i])
		}
		counts, earlier := andPairs(andPairs(v[0], v[1]), andPairs(v[2], v[3])), ZMM()
		VPOPCNTQ(counts, counts)
		for _, step := range []int{1, 2, 4} {
			VALIGNQ(U8(8-step), zero, counts, earlier)
			VPADDD(earlier, counts, counts)
		}
		VPERMD(counts, last, earlier)
		VPADDD(total, counts, counts)
		VPADDD(earlier, total, total)
		VPMOVQD(counts, Mem{Base: ranks})
		ADDQ(U32(256), marks)
		ADDQ(U8(32), ranks)
	})
	VZEROUPPER()
	RET()
}

func split512() {
	TEXT("splitAVX512", NOSPLIT, "func(f *[5]uint32, count int, symbols *uint32, content, base *byte, floor int)")
	symbols, content, base, floor := argument("symbols"), argument("content"), argument("base"), ZMM()
	sign, spareBits := wideFormatWord(formatSign), wideFormatWord(formatSpareBits)
	mantissaBits, exponentMask := wideFormatWord(formatMantissaBits), wideFormatWord(formatExponentMask)
	one, lastContext, thirty := wide(1), wide(15), wide(30)
	VPBROADCASTD(argument("floor").(GPVirtual).As32(), floor)
	eachSize(16, func(size int) {
		distance, symbol, flip, down := ZMM(), ZMM(), ZMM(), ZMM()
		load := map[int]func(...Op){1: VPMOVZXBD, 2: VPMOVZXWD, 4: VMOVDQU32}[size]
		load(Mem{Base: content}, distance)
		load(Mem{Base: base}, symbol)
		VPXORD(symbol, distance, flip)
		VPANDD(sign, flip, flip)
		VPMINUD(one, flip, flip)
		VPSUBD(symbol, distance, distance)
		VPSLLVD(spareBits, distance, distance)
		VPSRLD(U8(31), distance, down)
		VPSRAVD(spareBits, distance, distance)
		VPABSD(distance, distance)

		n, top, cut := ZMM(), ZMM(), ZMM()
		VPLZCNTD(distance, n)
		VPSUBUSW(n, thirty, n)
		VPSRLVD(n, distance, top)
		VPSLLVD(n, top, cut)
		VPXORD(cut, distance, distance)
		VMOVDQU32(distance, Mem{Base: symbols, Disp: extrasOffset})

		VPSRLVD(mantissaBits, symbol, symbol)
		VPANDD(exponentMask, symbol, symbol)
		VPMAXSD(floor, symbol, symbol)
		VPSUBD(floor, symbol, symbol)
		VPMINSD(lastContext, symbol, symbol)
		VPSLLD(U8(5), symbol, symbol)
		VPADDD(n, symbol, symbol)
		for _, field := range []VecVirtual{top, down, flip} {
			VPADDD(symbol, symbol, symbol)
			VPADDD(field, symbol, symbol)
		}
		VMOVDQU32(symbol, Mem{Base: symbols})
		ADDQ(U8(16*size), content)
		ADDQ(U8(16*size), base)
		ADDQ(U8(64), symbols)
	})
}

// wideStepBits returns stepBits for sixteen symbols in a register.
func wideStepBits() func(symbols VecVirtual, step int) VecVirtual {
	tokenMask, sixteen, before := wide(0xff), wide(16), [2]VecVirtual{wide(1), wide(17)}
	return func(symbols VecVirtual, step int) VecVirtual {
		n := ZMM()
		VPANDD(tokenMask, symbols, n)
		VPSRLD(U8(3), n, n)
		VPSUBUSW(before[step], n, n)
		VPMINUD(sixteen, n, n)
		return n
	}
}

// countLanes returns how many lanes a mask has.
func countLanes(mask OpmaskVirtual) GPVirtual {
	count := GP64()
	KMOVW(mask, count.As32())
	POPCNTL(count.As32(), count.As32())
	return count
}

func encode512() {
	TEXT("encodeAVX512", NOSPLIT, "func(words *byte, symbols *uint32, rounds, steps int, states *[32]uint32, table *[4096]uint32) int")
	words, symbols, rounds, steps, table := argument("words"), argument("symbols"), argument("rounds"), argument("steps"), argument("table")
	stepBits, lowHalf, scale, half, two := wideStepBits(), wide(0xffff), wide(1<<scaleBits), wide(math.Float32bits(0.5)), wide(math.Float32bits(2))
	lanes := ZMM()
	VMOVDQU32(constants("lanes", 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15), lanes)
	emit := func(x VecVirtual, full OpmaskVirtual) {
		Comment("The words are rotated to the end of a vector, which is stored whole.")
		packed, order, count := ZMM(), ZMM(), countLanes(full)
		VPCOMPRESSD_Z(x, full, packed)
		VPBROADCASTD(count.As32(), order)
		VPADDD(lanes, order, order)
		VPERMD(packed, order, packed)
		VPMOVDW(packed, packed.AsY())
		VMOVDQU32(packed.AsY(), Mem{Base: words, Disp: -31})
		SUBQ(count, words)
		SUBQ(count, words)
		VPSRLD(U8(16), x, full, x)
	}
	withStatesIn([]VecVirtual{ZMM(), ZMM()}, words, func(states []VecVirtual) {
		extraStep := func(step int) {
			for v, x := range slices.Backward(states) {
				symbol, kept, full := ZMM(), ZMM(), K()
				VMOVDQU32(Mem{Base: symbols, Disp: 64 * v}, symbol)
				n := stepBits(symbol, step)
				VPSLLVD(n, x, kept)
				VPSRLVD(n, kept, kept)
				VPCMPUD(U8(4), kept, x, full) // not equal
				emit(x, full)
				VPSLLVD(n, x, x)
				VPTERNLOGD(U8(0xf8), Mem{Base: symbols, Disp: extrasOffset + 64*v + 2*step}, lowHalf, x) // x | lowHalf & extras
			}
		}
		repeat("round", rounds, func() {
			ifTwoSteps(steps, func() { extraStep(1) })
			extraStep(0)
			for v, x := range slices.Backward(states) {
				symbol, frequency, top, full := ZMM(), ZMM(), ZMM(), K()
				VMOVDQU32(Mem{Base: symbols, Disp: 64 * v}, symbol)
				start := gather512(table, symbol)
				VPANDD(lowHalf, start, frequency)
				VPSRLD(U8(16), start, start)
				VPSRLD(U8(32-scaleBits), x, top)
				VPCMPUD(U8(5), frequency, top, full) // not less
				emit(x, full)
				divideInto(x, start, frequency, scale, half, two, ZMM)
			}
			ADDQ(I8(-128), symbols)
		})
	})
}

func gather512(table Register, indexes VecVirtual) VecVirtual {
	entries, all := ZMM(), K()
	KXNORW(K0, K0, all)
	VPXORD(indexes, indexes, entries) // or the gather would wait for its old value
	VPGATHERDD(Mem{Base: table, Index: indexes, Scale: 4}, all, entries)
	return entries
}

func decode512() {
	TEXT("decodeAVX512", NOSPLIT, "func(words *byte, symbols *uint32, rounds, steps int, states *[32]uint32, table *[65536]uint32) int")
	words, symbols, rounds, steps, table := argument("words"), argument("symbols"), argument("rounds"), argument("steps"), argument("table")
	stepBits, slotMask, tokenMask, highHalf := wideStepBits(), wide(1<<scaleBits-1), wide(0xff), wide(0xffff0000)
	refill := func(x VecVirtual) {
		next, empty := ZMM(), K()
		VPTESTNMD(highHalf, x, empty)
		VPMOVZXWD(Mem{Base: words}, next)
		VPEXPANDD_Z(next, empty, next)
		LEAQ(Mem{Base: words, Index: countLanes(empty), Scale: 2}, words)
		VPSLLD(U8(16), x, empty, x)
		VPORD(next, x, x)
	}
	withStatesIn([]VecVirtual{ZMM(), ZMM()}, words, func(states []VecVirtual) {
		repeat("round", rounds, func() {
			var entries [2]VecVirtual
			for v, x := range states {
				slot := ZMM()
				VPSLLD(U8(scaleBits-8), Mem{Base: symbols, Disp: 64 * v}, slot)
				VPTERNLOGD(U8(0xf8), slotMask, x, slot) // slot | x & slotMask
				entries[v] = gather512(table, slot)
			}
			for v, x := range states {
				product, distance, token := ZMM(), ZMM(), ZMM()
				VPSRLD(U8(20), entries[v], product) // this table's frequencies are one too low
				VPSRLD(U8(8), entries[v], distance)
				VPANDD(slotMask, distance, distance)
				VPSRLD(U8(scaleBits), x, x)
				VPMULLD(x, product, product)
				VPADDD(distance, x, x)
				VPADDD(product, x, x)
				VPANDD(tokenMask, entries[v], token)
				VMOVDQU32(token, Mem{Base: symbols, Disp: 64 * v})
				refill(x)
			}
			extraStep := func(step int) {
				for v, x := range states {
					n, extra, rest := stepBits(entries[v], step), ZMM(), ZMM()
					extras := Mem{Base: symbols, Disp: extrasOffset + 64*v}
					VMOVDQA32(x, extra)
					VPSRLVD(n, x, x)
					VPSLLVD(n, x, rest)
					VPXORD(rest, extra, extra)
					if step == 1 {
						VPSLLD(U8(16), extra, extra)
						VPORD(extras, extra, extra)
					}
					VMOVDQU32(extra, extras)
					refill(x)
				}
			}
			extraStep(0)
			ifTwoSteps(steps, func() { extraStep(1) })
			SUBQ(I8(-128), symbols)
		})
	})
}
