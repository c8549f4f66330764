package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"
)

// hashSixteen keeps the state and the message of sixteen nodes in the 32 registers of AVX-512.
func hashSixteen(iv Mem) {
	TEXT("hashSixteenAVX512", 0, "func(out *byte, in *byte, blocks int, counters *[2][16]uint32, flags, lastFlags uint32)")
	in, blocks, counters := argument("in"), argument("blocks"), argument("counters")
	var v [16]VecVirtual
	for i := range v {
		v[i] = ZMM()
	}
	for i := range 8 {
		VPBROADCASTD(iv.Offset(4*i), v[i])
	}
	nodes, next := newSixteenNodes(in, blocks), GP64()
	LEAQ(Mem{Base: in, Disp: 16 << 10}, next)
	flags := Load(Param("flags"), GP32())
	repeat("block", blocks, func() {
		message := nodes.loadMessage()
		Comment("Fetch a part of the next sixteen chunks.")
		for line := range 16 {
			PREFETCHT1(Mem{Base: next, Disp: 64 * line})
		}
		ADDQ(U32(1024), next)
		CMPQ(blocks, U8(1))
		JNE(LabelRef("flagged"))
		ORL(Load(Param("lastFlags"), GP32()), flags)
		Label("flagged")
		for i := range 4 {
			VPBROADCASTD(iv.Offset(4*i), v[8+i])
		}
		VMOVDQU32(Mem{Base: counters}, v[12])
		VMOVDQU32(Mem{Base: counters, Disp: 64}, v[13])
		VPBROADCASTD(iv.Offset(32), v[14])
		VPBROADCASTD(flags, v[15])
		compressSixteen(v, message)
		XORL(flags, flags)
	})

	out := argument("out")
	for half := range 2 {
		for i, words := range transpose(v[4*half:], ZMM) {
			for quarter := range 4 {
				VEXTRACTI32X4(U8(quarter), words, Mem{Base: out, Disp: 32*(i+4*quarter) + 16*half})
			}
		}
	}
	VZEROUPPER()
	RET()
}

// sixteenNodes addresses the next block of each node, with a register for every fourth.
type sixteenNodes struct {
	bases          [4]Register
	stride, triple Register
}

func newSixteenNodes(in, blocks Register) sixteenNodes {
	n := sixteenNodes{[4]Register{in, GP64(), GP64(), GP64()}, GP64(), GP64()}
	IMUL3Q(U8(64), blocks, n.stride)
	LEAQ(Mem{Base: n.stride, Index: n.stride, Scale: 2}, n.triple)
	for i := range 3 {
		LEAQ(Mem{Base: n.bases[i], Index: n.stride, Scale: 4}, n.bases[i+1])
	}
	return n
}

func (n sixteenNodes) block(node int) Mem {
	m := [4]Mem{{}, {Index: n.stride, Scale: 1}, {Index: n.stride, Scale: 2}, {Index: n.triple, Scale: 1}}[node%4]
	m.Base = n.bases[node/4]
	return m
}

// loadMessage returns each word of the next blocks in a vector, and moves on.
func (n sixteenNodes) loadMessage() (message [16]VecVirtual) {
	for half := range 2 {
		var rows [2][]VecVirtual // for each quarter of this half of the blocks
		for i := range 4 {
			var pairs [2]VecVirtual
			for j := range pairs {
				pairs[j] = ZMM()
				VBROADCASTI64X4(n.block(i+8*j).Offset(32*half), pairs[j])
				VINSERTI64X4(U8(1), n.block(i+8*j+4).Offset(32*half), pairs[j], pairs[j])
			}
			for quarter, choice := range []uint8{0x88, 0xdd} {
				rows[quarter] = append(rows[quarter], ZMM())
				VSHUFI32X4(U8(choice), pairs[1], pairs[0], rows[quarter][i])
			}
		}
		for quarter := range rows {
			copy(message[8*half+4*quarter:], transpose(rows[quarter], ZMM))
		}
	}
	for _, base := range n.bases {
		ADDQ(U8(64), base)
	}
	return message
}

func compressSixteen(v, message [16]VecVirtual) {
	for range 7 {
		for diagonal := range 2 {
			each := func(step func(i int, a, b, c, d VecVirtual)) {
				for i := range 4 {
					step(i, v[i], v[4+(i+diagonal)%4], v[8+(i+2*diagonal)%4], v[12+(i+3*diagonal)%4])
				}
			}
			for half, rotations := range [2][2]uint8{{16, 12}, {8, 7}} {
				each(func(i int, a, _, _, _ VecVirtual) { VPADDD(message[8*diagonal+2*i+half], a, a) })
				each(func(_ int, a, b, _, _ VecVirtual) { VPADDD(b, a, a) })
				each(func(_ int, a, _, _, d VecVirtual) { VPXORD(a, d, d) })
				each(func(_ int, _, _, _, d VecVirtual) { VPRORD(U8(rotations[0]), d, d) })
				each(func(_ int, _, _, c, d VecVirtual) { VPADDD(d, c, c) })
				each(func(_ int, _, b, c, _ VecVirtual) { VPXORD(c, b, b) })
				each(func(_ int, _, b, _, _ VecVirtual) { VPRORD(U8(rotations[1]), b, b) })
			}
		}
		previous := message
		for i, from := range blake3Permutation {
			message[i] = previous[from]
		}
	}
	for i := range 8 {
		VPXORD(v[8+i], v[i], v[i])
	}
}
