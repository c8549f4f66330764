//go:build !amd64 || purego

package rans

func encodeSymbolsFast(dst, symbols []byte, states *[lanes]uint32, table *symbolTable) int {
	return encodeSymbols(dst, symbols, states, table)
}

func decodeSymbolsFast(symbols, words []byte, states *[lanes]uint32, table *slotTable) int {
	return decodeSymbols(symbols, words, states, table)
}
