// Package subtree hashes a part of a BLAKE3 tree.
package subtree

import (
	"math/bits"

	"lukechampine.com/blake3/guts"
)

// Node returns the top node of the subtree over data, whose first BLAKE3 chunk
// has that counter. The counter is a multiple of the subtree's width.
func Node(data []byte, counter uint64) guts.Node {
	if len(data) <= guts.MaxSIMD*guts.ChunkSize {
		return guts.CompressSlice(data, &guts.IV, counter, 0)
	}
	if node, ok := nodeFast(data, counter); ok {
		return node
	}
	half := 1 << (bits.Len(uint(len(data)-1)) - 1)
	left := guts.ChainingValue(Node(data[:half], counter))
	right := guts.ChainingValue(Node(data[half:], counter+uint64(half/guts.ChunkSize)))
	return guts.ParentNode(left, right, &guts.IV, 0)
}
