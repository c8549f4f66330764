package main

import (
	"fmt"
	"math"
	"slices"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"
)

// The words of a format.
const (
	formatSize = iota
	formatSign
	formatSpareBits
	formatMantissaBits
	formatExponentMask
)

// extrasOffset is the distance from a group's symbol to its extra bits.
const extrasOffset = 4 * 1024

func residual() {
	markChanges()
	markContexts()
	rank()
	measure()
	splitDifferences()
	findContexts()
	joinDifferences()
	encodeDifferences()
	decodeDifferences()
	residualAVX512()
}

var vectors = map[uint32]Mem{}

// vector is broadcast in memory, for when registers run out.
func vector(word uint32) Mem {
	if _, ok := vectors[word]; !ok {
		vectors[word] = constants(fmt.Sprintf("all%x", word), slices.Repeat([]uint32{word}, 8)...)
	}
	return vectors[word]
}

func formatWord(i int) VecVirtual {
	v := YMM()
	VPBROADCASTD(Mem{Base: argument("f"), Disp: 4 * i}, v)
	return v
}

// eachSize ends a function with a loop for each size of value, and then whatever comes
// last. The body takes step values.
func eachSize(step int, body func(size int), last ...func()) {
	format, count := argument("f"), argument("count")
	for _, size := range []int{1, 2, 4} {
		loop := fmt.Sprintf("size%d", size)
		CMPL(Mem{Base: format, Disp: 4 * formatSize}, U8(size))
		JNE(LabelRef(loop + "Done"))
		Label(loop)
		body(size)
		SUBQ(U8(step), count)
		JG(LabelRef(loop))
		Label(loop + "Done")
	}
	for _, f := range last {
		f()
	}
	VZEROUPPER()
	RET()
}

// widen reads eight values and moves past them.
func widen(from Register, size int) VecVirtual {
	v := YMM()
	map[int]func(...Op){1: VPMOVZXBD, 2: VPMOVZXWD, 4: func(ops ...Op) { VMOVDQU(ops[0], ops[1]) }}[size](Mem{Base: from}, v)
	ADDQ(U8(8*size), from)
	return v
}

// narrow undoes widen.
func narrow(v VecVirtual, to Register, size int) {
	packed := XMM()
	if size < 4 {
		VEXTRACTI128(U8(1), v, packed)
		VPACKUSDW(packed, v.AsX(), packed)
	}
	switch size {
	case 1:
		VPACKUSWB(packed, packed, packed)
		VMOVQ(packed, Mem{Base: to})
	case 2:
		VMOVDQU(packed, Mem{Base: to})
	default:
		VMOVDQU(v, Mem{Base: to})
	}
	ADDQ(U8(8*size), to)
}

// contextFinder returns a function that turns base values into their contexts.
func contextFinder() func(v VecVirtual) {
	mantissaBits, exponentMask, floor := formatWord(formatMantissaBits), formatWord(formatExponentMask), YMM()
	VMOVQ(argument("floor"), floor.AsX())
	VPBROADCASTD(floor.AsX(), floor)
	return func(v VecVirtual) {
		VPSRLVD(mantissaBits, v, v)
		VPAND(exponentMask, v, v)
		VPMAXSD(floor, v, v)
		VPSUBD(floor, v, v)
		VPMINSD(vector(15), v, v)
	}
}

func markChanges() {
	TEXT("markChangesAVX2", NOSPLIT, "func(f *[5]uint32, count int, changed *uint64, content, base *byte)")
	changed, content, base := argument("changed"), argument("content"), argument("base")
	eachSize(32, func(size int) {
		compare := map[int]func(...Op){1: VPCMPEQB, 2: VPCMPEQW, 4: VPCMPEQD}[size]
		equal, mask := make([]VecVirtual, size), GP32()
		for i := range equal {
			equal[i] = YMM()
			VMOVDQU(Mem{Base: content, Disp: 32 * i}, equal[i])
			compare(Mem{Base: base, Disp: 32 * i}, equal[i], equal[i])
		}
		switch size { // Packing works within halves, so the order needs restoring.
		case 2:
			VPACKSSWB(equal[1], equal[0], equal[0])
			VPERMQ(U8(0b11_01_10_00), equal[0], equal[0])
		case 4:
			VPACKSSDW(equal[1], equal[0], equal[0])
			VPACKSSDW(equal[3], equal[2], equal[2])
			VPACKSSWB(equal[2], equal[0], equal[0])
			VPERMQ(U8(0b11_01_10_00), equal[0], equal[0])
			VPSHUFD(U8(0b11_01_10_00), equal[0], equal[0])
		}
		VPMOVMSKB(equal[0], mask)
		NOTL(mask)
		MOVL(mask, Mem{Base: changed})
		ADDQ(U8(4), changed)
		ADDQ(U32(32*size), content)
		ADDQ(U32(32*size), base)
	})
}

func markContexts() {
	TEXT("markContextsAVX2", NOSPLIT, "func(f *[5]uint32, count int, marks *uint64, base *byte, floor int)")
	marks, base, findContext := argument("marks"), argument("base"), contextFinder()
	eachSize(64, func(size int) {
		for half := range 2 {
			var v [4]VecVirtual
			for i := range v {
				v[i] = widen(base, size)
				findContext(v[i])
			}
			VPACKUSDW(v[1], v[0], v[0])
			VPACKUSDW(v[3], v[2], v[2])
			VPACKUSWB(v[2], v[0], v[0])
			VPERMQ(U8(0b11_01_10_00), v[0], v[0])
			VPSHUFD(U8(0b11_01_10_00), v[0], v[0])
			for bit := range 4 {
				mask := GP32()
				VPSLLD(U8(7-bit), v[0], v[1])
				VPMOVMSKB(v[1], mask)
				MOVL(mask, Mem{Base: marks, Disp: 8*bit + 4*half})
			}
		}
		ADDQ(U8(32), marks)
	})
}

// rank is scalar, but Go would test for POPCNT in the loop.
func rank() {
	TEXT("rankPOPCNT", NOSPLIT, "func(ranks *uint32, marks *uint64, words int, context uint64)")
	ranks, marks, count := argument("ranks"), argument("marks"), GP64()
	var inversions [4]Register
	for bit := range inversions {
		inversions[bit] = argument("context")
		SHRQ(U8(bit), inversions[bit])
		ANDQ(U8(1), inversions[bit])
		DECQ(inversions[bit])
	}
	XORQ(count, count)
	repeat("word", argument("words"), func() {
		members := GP64()
		MOVQ(inversions[0], members)
		XORQ(Mem{Base: marks}, members)
		for bit := 1; bit < len(inversions); bit++ {
			plane := GP64()
			MOVQ(inversions[bit], plane)
			XORQ(Mem{Base: marks, Disp: 8 * bit}, plane)
			ANDQ(plane, members)
		}
		POPCNTQ(members, members)
		ADDQ(members, count)
		MOVL(count.As32(), Mem{Base: ranks})
		ADDQ(U8(32), marks)
		ADDQ(U8(4), ranks)
	})
	RET()
}

func measure() {
	TEXT("measureAVX2", NOSPLIT, "func(f *[5]uint32, count int, sums *float32, content, base *byte)")
	memory, content, base := argument("sums"), argument("content"), argument("base")
	spareBits, mantissaBits, exponentMask := formatWord(formatSpareBits), formatWord(formatMantissaBits), formatWord(formatExponentMask)
	sums := []VecVirtual{YMM(), YMM(), YMM()}
	for i, sum := range sums {
		VMOVUPS(Mem{Base: memory, Disp: 32 * i}, sum)
	}
	eachSize(8, func(size int) {
		distance, power, changed := widen(content, size), widen(base, size), YMM()
		VPSUBD(power, distance, distance)
		VPSLLVD(spareBits, distance, distance)
		VPSRAVD(spareBits, distance, distance)
		VPABSD(distance, distance)
		VCVTDQ2PS(distance, distance)
		VMINPS(vector(math.Float32bits(1)), distance, changed)
		VPSRLVD(mantissaBits, power, power)
		VPAND(exponentMask, power, power)
		VPMAXSD(vector(1), power, power)
		VPMINSD(vector(200), power, power)
		VPSLLD(U8(23), power, power)
		VMULPS(power, distance, distance)
		for i, term := range []VecVirtual{distance, power, changed} {
			VADDPS(term, sums[i], sums[i])
		}
	}, func() {
		for i, sum := range sums {
			VMOVUPS(sum, Mem{Base: memory, Disp: 32 * i})
		}
	})
}

func splitDifferences() {
	TEXT("splitAVX2", NOSPLIT, "func(f *[5]uint32, count int, symbols *uint32, content, base *byte, floor int)")
	symbols, content, base := argument("symbols"), argument("content"), argument("base")
	sign, spareBits, findContext := formatWord(formatSign), formatWord(formatSpareBits), contextFinder()
	eachSize(8, func(size int) {
		distance, symbol, flip, down := widen(content, size), widen(base, size), YMM(), YMM()
		VPXOR(symbol, distance, flip)
		VPAND(sign, flip, flip)
		VPMINUD(vector(1), flip, flip)
		VPSUBD(symbol, distance, distance)
		VPSLLVD(spareBits, distance, distance)
		VPSRLD(U8(31), distance, down)
		VPSRAVD(spareBits, distance, distance)
		VPABSD(distance, distance)

		Comment("A float's exponent gives the length. Without adjacent ones, it is not rounded up.")
		n, top, cut := YMM(), YMM(), YMM()
		VPSRLD(U8(1), distance, n)
		VPANDN(distance, n, n)
		VCVTDQ2PS(n, n)
		VPSRLD(U8(23), n, n)
		VPSUBUSW(vector(128), n, n)
		VPSRLVD(n, distance, top)
		VPSLLVD(n, top, cut)
		VPXOR(cut, distance, distance)
		VMOVDQU(distance, Mem{Base: symbols, Disp: extrasOffset})

		findContext(symbol)
		VPSLLD(U8(5), symbol, symbol)
		VPADDD(n, symbol, symbol)
		for _, field := range []VecVirtual{top, down, flip} {
			VPADDD(symbol, symbol, symbol)
			VPADDD(field, symbol, symbol)
		}
		VMOVDQU(symbol, Mem{Base: symbols})
		ADDQ(U8(32), symbols)
	})
}

func findContexts() {
	TEXT("findContextsAVX2", NOSPLIT, "func(f *[5]uint32, count int, symbols *uint32, base *byte, floor int)")
	symbols, base, findContext := argument("symbols"), argument("base"), contextFinder()
	eachSize(8, func(size int) {
		v := widen(base, size)
		findContext(v)
		VPSLLD(U8(8), v, v)
		VMOVDQU(v, Mem{Base: symbols})
		ADDQ(U8(32), symbols)
	})
}

func joinDifferences() {
	TEXT("joinAVX2", NOSPLIT, "func(f *[5]uint32, count int, symbols *uint32, content, base *byte)")
	symbols, content, base := argument("symbols"), argument("content"), argument("base")
	sign, spareBits := formatWord(formatSign), formatWord(formatSpareBits)
	eachSize(8, func(size int) {
		old, token, n, value, mask := widen(base, size), YMM(), YMM(), YMM(), YMM()
		VMOVDQU(Mem{Base: symbols}, token)
		VPSRLD(U8(3), token, n)
		VPSUBUSW(vector(1), n, n)
		VPSRLD(U8(2), token, value)
		VPSUBD(n, value, value)
		VPSUBD(n, value, value)
		VPSLLVD(n, value, value)
		VPOR(Mem{Base: symbols, Disp: extrasOffset}, value, value)

		Comment("Move the magnitude.")
		VPSLLD(U8(30), token, mask)
		VPSRAD(U8(31), mask, mask)
		VPXOR(mask, value, value)
		VPSUBD(mask, value, value)
		VPADDD(old, value, value)
		VPSLLVD(spareBits, value, value)
		VPSRLVD(spareBits, value, value)

		Comment("Keep or flip the sign.")
		VPSLLD(U8(31), token, mask)
		VPSRAD(U8(31), mask, mask)
		VPXOR(old, mask, mask)
		VPAND(sign, mask, mask)
		VPOR(mask, value, value)
		narrow(value, content, size)
		ADDQ(U8(32), symbols)
	})
}
