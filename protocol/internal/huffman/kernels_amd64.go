//go:build !purego

package huffman

import "golang.org/x/sys/cpu"

//go:noescape
func encodeStreamBMI2(dst *byte, symbols *[streamSymbols]byte, bits *[256]uint64, lengths *[256]uint8) int

//go:noescape
func decodeGroupBMI2(symbols *[groupStreams * streamSymbols]byte, src *byte, bits *[groupStreams]uint32, table *decodeTable)

func encodeStreamFast(dst, symbols []byte, t *codeTable) int {
	if !cpu.X86.HasBMI2 || len(symbols) < streamSymbols {
		return encodeStream(dst, symbols, t)
	}
	return encodeStreamBMI2(&dst[0], (*[streamSymbols]byte)(symbols), &t.bits, &t.lengths)
}

func decodeGroupFast(symbols, src []byte, bits *[groupStreams]uint32, table *decodeTable) {
	if !cpu.X86.HasBMI2 || len(symbols) < groupStreams*streamSymbols {
		decodeGroup(symbols, src, bits, table)
		return
	}
	decodeGroupBMI2((*[groupStreams * streamSymbols]byte)(symbols), &src[0], bits, table)
}
