package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"
)

var (
	blake3IV          = []uint32{0x6a09e667, 0xbb67ae85, 0x3c6ef372, 0xa54ff53a, 0x510e527f, 0x9b05688c, 0x1f83d9ab, 0x5be0cd19}
	blake3Permutation = [16]int{2, 6, 3, 10, 7, 0, 4, 13, 1, 11, 12, 5, 9, 14, 15, 8}
)

// A compression is BLAKE3's state for eight nodes, one in each lane. It would
// fill every register, so word 8 waits in memory and lends its own to rotations.
type compression struct {
	v         [16]VecVirtual
	word8     Mem
	message   [16]Mem
	rotations map[int]Mem // the byte shuffles that rotate by 8 and 16 bits
}

func subtree() {
	iv := constants("iv", append(blake3IV, 64)...)
	hashEight(iv)
	hashSixteen(iv)
}

func hashEight(iv Mem) {
	TEXT("hashEightAVX2", 0, "func(out *byte, in *byte, blocks int, counters *[2][16]uint32, flags, lastFlags uint32)")
	in, blocks, counters := argument("in"), argument("blocks"), argument("counters")
	c := compression{rotations: map[int]Mem{8: byteRotation("rotate8", 1), 16: byteRotation("rotate16", 2)}}

	scratch := GP64()
	LEAQ(AllocLocal(18*32).Offset(31), scratch)
	ANDQ(I8(-32), scratch)
	c.word8 = Mem{Base: scratch, Disp: 16 * 32}
	for i := range c.v {
		c.v[i], c.message[i] = YMM(), Mem{Base: scratch, Disp: 32 * i}
	}
	for i := range 8 {
		VPBROADCASTD(iv.Offset(4*i), c.v[i])
	}
	nodes, stride := []Register{in}, GP64()
	IMUL3Q(U8(64), blocks, stride)
	for i := range 7 {
		nodes = append(nodes, GP64())
		LEAQ(Mem{Base: nodes[i], Index: stride, Scale: 1}, nodes[i+1])
	}
	flags, offset := Load(Param("flags"), GP32()), GP64()
	XORQ(offset, offset)
	repeat("block", blocks, func() {
		c.loadMessage(nodes, offset)
		CMPQ(blocks, U8(1))
		JNE(LabelRef("flagged"))
		ORL(Load(Param("lastFlags"), GP32()), flags)
		Label("flagged")
		for i := range 4 {
			VPBROADCASTD(iv.Offset(4*i), c.v[8+i])
		}
		VMOVDQU(Mem{Base: counters}, c.v[12])
		VMOVDQU(Mem{Base: counters, Disp: 64}, c.v[13])
		VPBROADCASTD(iv.Offset(32), c.v[14])
		scalar := XMM()
		VMOVD(flags, scalar)
		VPBROADCASTD(scalar, c.v[15])
		c.compress()
		XORL(flags, flags)
		ADDQ(U8(64), offset)
	})

	out := argument("out")
	for half := range 2 {
		for i, words := range transpose(c.v[4*half:], YMM) {
			VMOVDQU(words.AsX(), Mem{Base: out, Disp: 32*i + 16*half})
			VEXTRACTI128(U8(1), words, Mem{Base: out, Disp: 32*(i+4) + 16*half})
		}
	}
	VZEROUPPER()
	RET()
}

func byteRotation(name string, bytes uint32) Mem {
	words := make([]uint32, 8)
	for i := range uint32(32) {
		words[i/4] |= (i&12 + (i+bytes)%4) << (i % 4 * 8)
	}
	return constants(name, words...)
}

// transpose turns rows into columns in each 16 bytes of four vectors.
func transpose(rows []VecVirtual, vector func() VecVirtual) []VecVirtual {
	a, b, c, d := vector(), vector(), vector(), vector()
	VPUNPCKLDQ(rows[1], rows[0], a)
	VPUNPCKHDQ(rows[1], rows[0], b)
	VPUNPCKLDQ(rows[3], rows[2], c)
	VPUNPCKHDQ(rows[3], rows[2], d)
	columns := []VecVirtual{vector(), vector(), vector(), vector()}
	VPUNPCKLQDQ(c, a, columns[0])
	VPUNPCKHQDQ(c, a, columns[1])
	VPUNPCKLQDQ(d, b, columns[2])
	VPUNPCKHQDQ(d, b, columns[3])
	return columns
}

func (c *compression) loadMessage(nodes []Register, offset Register) {
	for quarter := range 4 {
		rows := []VecVirtual{YMM(), YMM(), YMM(), YMM()}
		for i, row := range rows {
			VBROADCASTI128(Mem{Base: nodes[i], Index: offset, Scale: 1, Disp: 16 * quarter}, row)
			VINSERTI128(U8(1), Mem{Base: nodes[i+4], Index: offset, Scale: 1, Disp: 16 * quarter}, row, row)
		}
		for i, words := range transpose(rows, YMM) {
			VMOVDQA(words, c.message[4*quarter+i])
		}
	}
	Comment("Fetch a part of the next eight chunks.")
	for line := range 8 {
		PREFETCHT0(Mem{Base: nodes[0], Index: offset, Scale: 8, Disp: 8<<10 + 64*line})
	}
}

func (c *compression) compress() {
	VMOVDQA(c.v[8], c.word8)
	for range 7 {
		for diagonal := range 2 {
			c.halfMix(diagonal, c.message[8*diagonal:], 16, 12)
			c.halfMix(diagonal, c.message[8*diagonal+1:], 8, 7)
		}
		previous := c.message
		for i, from := range blake3Permutation {
			c.message[i] = previous[from]
		}
	}
	VMOVDQA(c.word8, c.v[8])
	for i := range 8 {
		VPXOR(c.v[8+i], c.v[i], c.v[i])
	}
}

// halfMix does half of the function G, for four columns or diagonals at once.
func (c *compression) halfMix(diagonal int, message []Mem, byteRotation, bitRotation int) {
	each := func(step func(i int, a, b, c, d VecVirtual)) {
		for i := range 4 {
			step(i, c.v[i], c.v[4+(i+diagonal)%4], c.v[8+(i+2*diagonal)%4], c.v[12+(i+3*diagonal)%4])
		}
	}
	spare, word8, shuffle := c.v[8], c.word8, c.rotations[byteRotation]
	each(func(i int, a, _, _, _ VecVirtual) { VPADDD(message[2*i], a, a) })
	each(func(_ int, a, b, _, _ VecVirtual) { VPADDD(b, a, a) })
	each(func(_ int, a, _, _, d VecVirtual) { VPXOR(a, d, d) })
	VMOVDQU(shuffle, spare)
	each(func(_ int, _, _, _, d VecVirtual) { VPSHUFB(spare, d, d) })
	VMOVDQA(word8, spare)
	each(func(_ int, _, _, c, d VecVirtual) { VPADDD(d, c, c) })
	each(func(_ int, _, b, c, _ VecVirtual) { VPXOR(c, b, b) })
	VMOVDQA(spare, word8)
	each(func(_ int, _, b, _, _ VecVirtual) {
		VPSRLD(U8(bitRotation), b, spare)
		VPSLLD(U8(32-bitRotation), b, b)
		VPOR(spare, b, b)
	})
}
