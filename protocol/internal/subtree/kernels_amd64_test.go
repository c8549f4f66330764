//go:build !purego

package subtree

import (
	"testing"

	"golang.org/x/sys/cpu"
	"lukechampine.com/blake3/guts"

	"github.com/warp/warp/internal/sample"
)

func libraryNode(data []byte, counter uint64) guts.Node {
	if len(data) == guts.ChunkSize {
		return guts.CompressSlice(data, &guts.IV, counter, 0)
	}
	half := len(data) / 2
	left, right := libraryNode(data[:half], counter), libraryNode(data[half:], counter+uint64(half/guts.ChunkSize))
	return guts.ParentNode(guts.ChainingValue(left), guts.ChainingValue(right), &guts.IV, 0)
}

func TestEveryKernelEqualsTheLibrary(t *testing.T) {
	data := make([]byte, 1<<20+1)
	sample.Random(data, 1)
	for k, usable := range map[kernel]bool{avx2: cpu.X86.HasAVX2, avx512: cpu.X86.HasAVX512F} {
		for size := 32 << 10; usable && size < len(data); size *= 2 {
			for _, counter := range []uint64{0, 1<<32 - 1024, 5 << 32} {
				if unaligned := data[1:][:size]; k.node(unaligned, counter) != libraryNode(unaligned, counter) {
					t.Errorf("%d lanes, %d bytes from chunk %d: wrong node", k, size, counter)
				}
			}
		}
	}
}
