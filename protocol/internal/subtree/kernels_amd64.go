//go:build !purego

package subtree

import (
	"golang.org/x/sys/cpu"
	"lukechampine.com/blake3/guts"
)

const (
	lanes     = 8
	valueSize = 32
)

// A row is the chaining values of eight subtrees that lie side by side.
type row = [lanes * valueSize]byte

// hashEightAVX2 hashes eight consecutive nodes of that many blocks each.
//
//go:noescape
func hashEightAVX2(out *row, in *byte, blocks int, counters *[2][lanes]uint32, flags, lastFlags uint32)

// nodeFast hashes a perfect subtree with all lanes busy at every level, where
// the library would narrow each 16 KiB down to one value. The library's AVX-512
// code is faster still.
func nodeFast(data []byte, counter uint64) (guts.Node, bool) {
	if !cpu.X86.HasAVX2 || cpu.X86.HasAVX512VL || len(data)&(len(data)-1) != 0 {
		return guts.Node{}, false
	}
	var values [2]row
	hashRow(&values[0], data, counter)
	mergeRows(&values[0], &values)
	mergeRows(&values[0], &values)
	return guts.Node{CV: guts.IV, Block: guts.PadBlock(values[0][:2*valueSize]), BlockLen: guts.BlockSize, Flags: guts.FlagParent}, true
}

// hashRow hashes each eighth of data.
func hashRow(out *row, data []byte, counter uint64) {
	if len(data) == lanes*guts.ChunkSize {
		var counters [2][lanes]uint32
		for i := range uint64(lanes) {
			counters[0][i], counters[1][i] = uint32(counter+i), uint32((counter+i)>>32)
		}
		hashEightAVX2(out, &data[0], guts.ChunkSize/guts.BlockSize, &counters, guts.FlagChunkStart, guts.FlagChunkEnd)
		return
	}
	var children [2]row
	half := len(data) / 2
	hashRow(&children[0], data[:half], counter)
	hashRow(&children[1], data[half:], counter+uint64(half/guts.ChunkSize))
	mergeRows(out, &children)
}

func mergeRows(parents *row, children *[2]row) {
	hashEightAVX2(parents, &children[0][0], 1, new([2][lanes]uint32), guts.FlagParent, 0)
}
