// Package huffman codes a byte plane with a canonical Huffman code, in
// independent streams. docs/frames.md specifies the layout.
package huffman

import (
	"math/bits"
	"slices"
)

const (
	maxLength     = 11
	tableSize     = 1 << maxLength
	lengthsSize   = 128
	streamSymbols = 1024
	// groupStreams are decoded together, since each symbol waits for the one before it.
	groupStreams = 8
	// streamReach bounds how far past its start any stream, valid or not, is read.
	streamReach = streamSymbols*maxLength/8 + 8
)

// A Coder holds the tables for one plane at a time. The zero value is ready.
type Coder struct {
	codes   codeTable
	table   decodeTable
	streams []byte
}

// A codeTable holds each symbol's code, in the order in which its bits are
// written, and its length.
type codeTable struct {
	bits    [256]uint64
	lengths [256]uint8
}

func streamCount(symbols int) int {
	return (symbols + streamSymbols - 1) / streamSymbols
}

// chooseLengths finds a complete code for two or more symbols.
func (t *codeTable) chooseLengths(counts *[256]uint32) {
	leaves := make([]uint32, 0, 256) // count and symbol, rarest first
	for s, count := range counts {
		if count > 0 {
			leaves = append(leaves, count<<8|uint32(s))
		}
	}
	slices.Sort(leaves)
	perLength := countDepths(leaves)

	// Cutting the tree at maxLength oversubscribed it. Each step moves one of the
	// longest codes beside the longest code that can still grow.
	excess := -tableSize
	for length, n := range perLength {
		excess += n << (maxLength - length)
	}
	for ; excess > 0; excess-- {
		length := maxLength - 1
		for perLength[length] == 0 {
			length--
		}
		perLength[maxLength]--
		perLength[length]--
		perLength[length+1] += 2
	}

	clear(t.lengths[:])
	length := maxLength
	for _, leaf := range leaves {
		for perLength[length] == 0 {
			length--
		}
		perLength[length]--
		t.lengths[byte(leaf)] = uint8(length)
	}
}

// countDepths builds Huffman's tree and counts its leaves by depth, deeper ones as maxLength.
func countDepths(leaves []uint32) (perLength [maxLength + 1]int) {
	// Inner nodes follow the leaves, and are made in order of weight too.
	var weight [2 * 256]uint32
	var parent, depth [2 * 256]uint16
	n := len(leaves)
	for i, leaf := range leaves {
		weight[i] = leaf >> 8
	}
	leaf, inner, root := 0, n, 2*n-2
	for node := n; node <= root; node++ {
		for range 2 {
			child := inner
			if leaf < n && (inner == node || weight[leaf] <= weight[inner]) {
				child = leaf
				leaf++
			} else {
				inner++
			}
			weight[node] += weight[child]
			parent[child] = uint16(node)
		}
	}
	for node := root - 1; node >= 0; node-- {
		depth[node] = depth[parent[node]] + 1
		if node < n {
			perLength[min(depth[node], maxLength)]++
		}
	}
	return perLength
}

// assignBits derives the canonical code from the lengths.
func (t *codeTable) assignBits() {
	var perLength, next [maxLength + 1]uint16
	for _, length := range &t.lengths {
		if length > 0 {
			perLength[length]++
		}
	}
	for length := 1; length <= maxLength; length++ {
		next[length] = (next[length-1] + perLength[length-1]) << 1
	}
	for s, length := range &t.lengths {
		if length > 0 {
			t.bits[s] = uint64(bits.Reverse16(next[length]) >> (16 - length))
			next[length]++
		}
	}
}
