package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"
)

const (
	streamSymbols = 1024
	groupStreams  = 8
	// Five codes of 11 bits fit in a register beside the 7 bits of a started byte.
	roundSymbols = 5
)

func huffman() {
	encodeStream()
	decodeGroup()
}

// eachRound covers a whole stream, advancing symbols.
func eachRound(symbols Register, round func(count int)) {
	rounds := GP64()
	MOVQ(U32(streamSymbols/roundSymbols), rounds)
	repeat("round", rounds, func() {
		round(roundSymbols)
		ADDQ(U8(roundSymbols), symbols)
	})
	round(streamSymbols % roundSymbols)
}

func encodeStream() {
	TEXT("encodeStreamBMI2", NOSPLIT, "func(dst *byte, symbols *[1024]byte, bits *[256]uint64, lengths *[256]uint8) int")
	dst, symbols, bits, lengths := argument("dst"), argument("symbols"), argument("bits"), argument("lengths")
	pending, count := GP64(), GP64()
	XORL(pending.As32(), pending.As32())
	XORL(count.As32(), count.As32())
	eachRound(symbols, func(n int) {
		for i := range n {
			symbol, code := GP64(), GP64()
			MOVBLZX(Mem{Base: symbols, Disp: i}, symbol.As32())
			SHLXQ(count, Mem{Base: bits, Index: symbol, Scale: 8}, code)
			ADDB(Mem{Base: lengths, Index: symbol, Scale: 1}, count.As8())
			ORQ(code, pending)
		}
		whole := GP64()
		MOVQ(pending, Mem{Base: dst})
		MOVL(count.As32(), whole.As32())
		ANDL(U8(7), count.As32())
		ANDL(U8(56), whole.As32())
		SHRXQ(whole, pending, pending)
		SHRL(U8(3), whole.As32())
		ADDQ(whole, dst)
	})
	Comment("The last store already holds the started byte.")
	ADDQ(U8(7), count)
	SHRQ(U8(3), count)
	ADDQ(count, dst)
	SUBQ(argument("dst"), dst)
	Store(dst, ReturnIndex(0))
	RET()
}

// decodeGroup interleaves the streams, since each symbol waits for the one before it.
func decodeGroup() {
	TEXT("decodeGroupBMI2", NOSPLIT, "func(symbols *[8192]byte, src *byte, bits *[8]uint32, table *[2048]uint16)")
	// Storing an entry's second byte straight from AH takes these very registers.
	entry, symbols := RAX, Load(Param("symbols"), RDI)
	src, bits, table, unusedBits := argument("src"), argument("bits"), argument("table"), GP32()
	MOVL(U32(0xffff_f800), unusedBits)
	eachRound(symbols, func(n int) {
		var windows [groupStreams]GPVirtual
		for s := range windows {
			window, bit := GP64(), entry
			MOVL(Mem{Base: bits, Disp: 4 * s}, bit.As32())
			MOVL(bit.As32(), window.As32())
			SHRL(U8(3), window.As32())
			ANDL(U8(7), bit.As32())
			SHRXQ(bit, Mem{Base: src, Index: window, Scale: 1}, window)
			BTSQ(U8(63), window) // how far this bit has moved counts the bits used
			windows[s] = window
		}
		for i := range n {
			for s, window := range windows {
				ANDNL(window.As32(), unusedBits, entry.As32())
				MOVWLZX(Mem{Base: table, Index: entry, Scale: 2}, entry.As32())
				SHRXQ(entry, window, window)
				MOVB(AH, Mem{Base: symbols, Disp: s*streamSymbols + i})
			}
		}
		for s, window := range windows {
			LZCNTQ(window, window)
			ADDL(window.As32(), Mem{Base: bits, Disp: 4 * s})
		}
	})
	RET()
}
