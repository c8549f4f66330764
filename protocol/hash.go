package protocol

import (
	"encoding/binary"

	"lukechampine.com/blake3/guts"

	"github.com/warp/warp/protocol/internal/subtree"
)

// HashPiece returns the hash of data, which is the piece p: its BLAKE3 digest if
// p is whole, and otherwise the chaining value of its subtree.
func HashPiece(p Piece, data []byte) Hash {
	node := subtree.Node(data, uint64(p.Chunk)*(ChunkSize/guts.ChunkSize))
	if p.Whole {
		node.Flags |= guts.FlagRoot
	}
	return nodeHash(node)
}

func parentHash(left, right Hash, root bool) Hash {
	node := guts.Node{CV: guts.IV, BlockLen: guts.BlockSize, Flags: guts.FlagParent}
	for i := range 8 {
		node.Block[i] = binary.LittleEndian.Uint32(left[4*i:])
		node.Block[8+i] = binary.LittleEndian.Uint32(right[4*i:])
	}
	if root {
		node.Flags |= guts.FlagRoot
	}
	return nodeHash(node)
}

func nodeHash(node guts.Node) (hash Hash) {
	for i, word := range guts.ChainingValue(node) {
		binary.LittleEndian.PutUint32(hash[4*i:], word)
	}
	return hash
}
