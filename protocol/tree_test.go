package protocol

import (
	"math/rand/v2"
	"testing"

	"github.com/zeebo/blake3"

	"github.com/warp/warp/internal/sample"
)

func TestTreeEqualsBLAKE3(t *testing.T) {
	data := sampled(sample.Random, 13*ChunkSize)
	random := rand.New(rand.NewPCG(1, 2))
	for chunks := range 14 {
		for _, short := range []int{0, 1, ChunkSize - 1} {
			entry := data[:max(0, chunks*ChunkSize-short)]
			var tree Tree
			for _, i := range random.Perm(chunks) {
				p := Piece{Chunk: uint32(i), Whole: chunks == 1}
				tree.Add(p.Chunk, HashPiece(p, entry[i*ChunkSize:min((i+1)*ChunkSize, len(entry))]))
			}
			if sum, ok := tree.Sum(int64(chunks)); !ok || sum != blake3.Sum256(entry) {
				t.Errorf("%d bytes: sum %x, %v", len(entry), sum, ok)
			}
		}
	}
}

func TestTreeWantsExactlyItsChunks(t *testing.T) {
	for set := range 1 << 10 {
		var tree Tree
		for chunk := range uint32(10) {
			if set>>chunk&1 != 0 {
				tree.Add(chunk, Hash{byte(chunk)})
			}
		}
		for chunks := int64(-1); chunks < 12; chunks++ {
			if _, ok := tree.Sum(chunks); ok != (chunks >= 0 && set == 1<<chunks-1) {
				t.Errorf("chunks %010b: Sum(%d) says %v", set, chunks, ok)
			}
		}
	}
}

func TestTreeMemoryFollowsDisorder(t *testing.T) {
	const chunks, window = 50_000, 100
	random := rand.New(rand.NewPCG(1, 2))
	var ordered, shuffled Tree
	for start := 0; start < chunks; start += window {
		for i, j := range random.Perm(window) {
			ordered.Add(uint32(start+i), Hash{byte(i)})
			shuffled.Add(uint32(start+j), Hash{byte(j)})
			if len(ordered.others) > 16 || len(shuffled.others) > 16+window {
				t.Fatalf("%d and %d subtrees at chunk %d", len(ordered.others), len(shuffled.others), start)
			}
		}
	}
	want, _ := ordered.Sum(chunks)
	if sum, ok := shuffled.Sum(chunks); !ok || sum != want {
		t.Error("the order changed the sum")
	}
}

func TestTreeOfOneChunkAllocatesNothing(t *testing.T) {
	allocations := testing.AllocsPerRun(10, func() {
		var tree Tree
		tree.Add(0, Hash{1})
		tree.Sum(1)
	})
	if allocations != 0 {
		t.Errorf("%v allocations", allocations)
	}
}
