// Package planes splits blocks into byte planes, joins them again, and tells
// from a sample which split is worth coding.
package planes

import "encoding/binary"

// Max is the most planes a block has.
const Max = 4

// Length returns the length of plane p when a block of that size has count planes.
func Length(size, count, p int) int {
	return (size - p + count - 1) / count
}

// Split deals block's bytes out to 2 or 4 planes, each of the right Length.
func Split(planes [][]byte, block []byte) {
	splitFrom(planes, block, splitFast(planes, block))
}

// Join undoes Split.
func Join(block []byte, planes [][]byte) {
	joinFrom(block, planes, joinFast(block, planes))
}

// splitFrom leaves out the first done bytes of each plane.
func splitFrom(planes [][]byte, block []byte, done int) {
	if len(planes) == 2 {
		for even, odd := planes[0], planes[1]; done+4 <= len(odd); done += 4 {
			x := swapBits(swapBits(binary.LittleEndian.Uint64(block[2*done:2*done+8]), innerBytes, 8), innerPairs, 16)
			binary.LittleEndian.PutUint32(even[done:done+4], uint32(x))
			binary.LittleEndian.PutUint32(odd[done:done+4], uint32(x>>32))
		}
	}
	for p, plane := range planes {
		for i := done; i < len(plane); i++ {
			plane[i] = block[i*len(planes)+p]
		}
	}
}

// joinFrom leaves out the first done bytes of each plane.
func joinFrom(block []byte, planes [][]byte, done int) {
	if len(planes) == 2 {
		for even, odd := planes[0], planes[1]; done+4 <= len(odd); done += 4 {
			x := uint64(binary.LittleEndian.Uint32(even[done:done+4])) | uint64(binary.LittleEndian.Uint32(odd[done:done+4]))<<32
			binary.LittleEndian.PutUint64(block[2*done:2*done+8], swapBits(swapBits(x, innerPairs, 16), innerBytes, 8))
		}
	}
	for p, plane := range planes {
		for i := done; i < len(plane); i++ {
			block[i*len(planes)+p] = plane[i]
		}
	}
}

// Swapping the inner bytes of each half of a word, and then the word's inner
// pairs, puts its even bytes before its odd ones.
const innerBytes, innerPairs = 0x0000_ff00_0000_ff00, 0xffff_0000

// swapBits exchanges the bits under mask with those that lie distance above them.
func swapBits(x, mask uint64, distance uint) uint64 {
	difference := (x ^ x>>distance) & mask
	return x ^ difference ^ difference<<distance
}

// Histogram counts each byte value in plane.
func Histogram(plane []byte) (counts [256]uint32) {
	// With one table, a run of equal bytes would wait for each store in turn.
	var tables [8][256]uint32
	for ; len(plane) >= 8; plane = plane[8:] {
		low, high := binary.LittleEndian.Uint32(plane), binary.LittleEndian.Uint32(plane[4:])
		tables[0][byte(low)]++
		tables[1][byte(low>>8)]++
		tables[2][byte(low>>16)]++
		tables[3][low>>24]++
		tables[4][byte(high)]++
		tables[5][byte(high>>8)]++
		tables[6][byte(high>>16)]++
		tables[7][high>>24]++
	}
	for s := range counts {
		counts[s] = tables[0][s] + tables[1][s] + tables[2][s] + tables[3][s] +
			tables[4][s] + tables[5][s] + tables[6][s] + tables[7][s]
	}
	for _, s := range plane {
		counts[s]++
	}
	return counts
}
