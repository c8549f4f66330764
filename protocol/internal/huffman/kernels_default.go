//go:build !amd64 || purego

package huffman

func encodeStreamFast(dst, symbols []byte, t *codeTable) int {
	return encodeStream(dst, symbols, t)
}

func decodeGroupFast(symbols, src []byte, bits *[groupStreams]uint32, table *decodeTable) {
	decodeGroup(symbols, src, bits, table)
}
