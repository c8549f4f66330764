//go:build !purego

package planes

import "golang.org/x/sys/cpu"

const roundSize = 32 // of each plane

//go:noescape
func split2AVX2(block *byte, planes *[2][]byte, rounds int)

//go:noescape
func split4AVX2(block *byte, planes *[4][]byte, rounds int)

//go:noescape
func join2AVX2(block *byte, planes *[2][]byte, rounds int)

//go:noescape
func join4AVX2(block *byte, planes *[4][]byte, rounds int)

// splitFast starts a split, and returns how many bytes of each plane are done.
func splitFast(planes [][]byte, block []byte) int {
	rounds := len(block) / len(planes) / roundSize
	switch {
	case !cpu.X86.HasAVX2 || rounds == 0:
		return 0
	case len(planes) == 2:
		split2AVX2(&block[0], (*[2][]byte)(planes), rounds)
	default:
		split4AVX2(&block[0], (*[4][]byte)(planes), rounds)
	}
	return rounds * roundSize
}

// joinFast starts a join, and returns how many bytes of each plane are done.
func joinFast(block []byte, planes [][]byte) int {
	rounds := len(block) / len(planes) / roundSize
	switch {
	case !cpu.X86.HasAVX2 || rounds == 0:
		return 0
	case len(planes) == 2:
		join2AVX2(&block[0], (*[2][]byte)(planes), rounds)
	default:
		join4AVX2(&block[0], (*[4][]byte)(planes), rounds)
	}
	return rounds * roundSize
}
