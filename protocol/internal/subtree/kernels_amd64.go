//go:build !purego

package subtree

import (
	"golang.org/x/sys/cpu"
	"lukechampine.com/blake3/guts"
)

const (
	maxLanes  = 16
	valueSize = 32
)

// A kernel hashes as many consecutive nodes at once as it has lanes.
type kernel int

const (
	avx2   kernel = 8
	avx512 kernel = 16
)

// A pair has room for two rows, each the chaining values of one subtree for every lane.
type pair = [2 * maxLanes * valueSize]byte

// counters are the low and the high words of each lane's counter.
type counters = [2][maxLanes]uint32

//go:noescape
func hashEightAVX2(out *byte, in *byte, blocks int, counters *counters, flags, lastFlags uint32)

//go:noescape
func hashSixteenAVX512(out *byte, in *byte, blocks int, counters *counters, flags, lastFlags uint32)

// nodeFast hashes a perfect subtree with all lanes busy at every level, where
// the library would narrow each 16 KiB down to one value.
func nodeFast(data []byte, counter uint64) (guts.Node, bool) {
	switch {
	case len(data)&(len(data)-1) != 0:
	case cpu.X86.HasAVX512F:
		return avx512.node(data, counter), true
	case cpu.X86.HasAVX2:
		return avx2.node(data, counter), true
	}
	return guts.Node{}, false
}

func (k kernel) node(data []byte, counter uint64) guts.Node {
	var values pair
	k.hashRow(&values[0], data, counter)
	for count := k; count > 2; count /= 2 {
		k.mergeRows(&values[0], &values)
	}
	return guts.Node{CV: guts.IV, Block: guts.PadBlock(values[:2*valueSize]), BlockLen: guts.BlockSize, Flags: guts.FlagParent}
}

// hashRow divides data among the lanes.
func (k kernel) hashRow(out *byte, data []byte, counter uint64) {
	if len(data) == int(k)*guts.ChunkSize {
		var c counters
		for i := range uint64(k) {
			c[0][i], c[1][i] = uint32(counter+i), uint32((counter+i)>>32)
		}
		k.hash(out, &data[0], guts.ChunkSize/guts.BlockSize, &c, guts.FlagChunkStart, guts.FlagChunkEnd)
		return
	}
	var children pair
	half := len(data) / 2
	k.hashRow(&children[0], data[:half], counter)
	k.hashRow(&children[k*valueSize], data[half:], counter+uint64(half/guts.ChunkSize))
	k.mergeRows(out, &children)
}

var noCounters counters

func (k kernel) mergeRows(parents *byte, children *pair) {
	k.hash(parents, &children[0], 1, &noCounters, guts.FlagParent, 0)
}

// hash writes a row for nodes of that many blocks each.
func (k kernel) hash(out, in *byte, blocks int, c *counters, flags, lastFlags uint32) {
	if k == avx512 {
		hashSixteenAVX512(out, in, blocks, c, flags, lastFlags)
	} else {
		hashEightAVX2(out, in, blocks, c, flags, lastFlags)
	}
}
