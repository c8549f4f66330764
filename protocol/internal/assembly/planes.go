package main

import (
	"fmt"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"
)

func planes() {
	for _, count := range []int{2, 4} {
		split(count)
		join(count)
	}
}

// planeKernel opens a function that moves 32 bytes of each plane in a round.
func planeKernel(name string, count int) (block, rounds Register, planes []Register) {
	TEXT(fmt.Sprintf("%s%dAVX2", name, count), NOSPLIT, fmt.Sprintf("func(block *byte, planes *[%d][]byte, rounds int)", count))
	block, rounds = argument("block"), argument("rounds")
	slices := Dereference(Param("planes"))
	for p := range count {
		planes = append(planes, Load(slices.Index(p).Base(), GP64()))
	}
	return block, rounds, planes
}

func split(count int) {
	block, rounds, planes := planeKernel("split", count)
	lowBytes := broadcast(0x00ff00ff)
	repeat("round", rounds, func() {
		vectors := make([]VecVirtual, count)
		for i := range vectors {
			vectors[i] = YMM()
			VMOVDQU(Mem{Base: block, Disp: 32 * i}, vectors[i])
		}
		// Each pass puts the even bytes before the odd ones.
		for range count / 2 {
			var evens, odds []VecVirtual
			for i := 0; i < count; i += 2 {
				a, b, even, odd := vectors[i], vectors[i+1], YMM(), YMM()
				VPAND(lowBytes, a, even)
				VPAND(lowBytes, b, odd)
				VPACKUSWB(odd, even, even)
				VPSRLW(U8(8), a, a)
				VPSRLW(U8(8), b, b)
				VPACKUSWB(b, a, odd)
				VPERMQ(U8(0xd8), even, even)
				VPERMQ(U8(0xd8), odd, odd)
				evens, odds = append(evens, even), append(odds, odd)
			}
			vectors = append(evens, odds...)
		}
		for p, plane := range planes {
			VMOVDQU(vectors[p], Mem{Base: plane})
			ADDQ(U8(32), plane)
		}
		ADDQ(U32(32*count), block)
	})
	VZEROUPPER()
	RET()
}

func join(count int) {
	block, rounds, planes := planeKernel("join", count)
	repeat("round", rounds, func() {
		vectors := make([]VecVirtual, count)
		for p, plane := range planes {
			vectors[p] = YMM()
			VMOVDQU(Mem{Base: plane}, vectors[p])
			ADDQ(U8(32), plane)
		}
		// Each pass interleaves the first half of the bytes with the second.
		for range count / 2 {
			var joined []VecVirtual
			for i := range count / 2 {
				even, odd, low, high := vectors[i], vectors[i+count/2], YMM(), YMM()
				VPUNPCKLBW(odd, even, low)
				VPUNPCKHBW(odd, even, high)
				VINSERTI128(U8(1), high.AsX(), low, even)
				VPERM2I128(U8(0x31), high, low, odd)
				joined = append(joined, even, odd)
			}
			vectors = joined
		}
		for i, vector := range vectors {
			VMOVDQU(vector, Mem{Base: block, Disp: 32 * i})
		}
		ADDQ(U32(32*count), block)
	})
	VZEROUPPER()
	RET()
}
