package source

import (
	"fmt"
	"math"
	"path"
	"testing"

	"github.com/warp/warp/internal/testtree"
	"github.com/warp/warp/protocol"
)

func TestSampleIsAScaleModel(t *testing.T) {
	const small, smallSize, largeSize, perEntry = 2000, 1000, 6 << 20, 64
	dir := t.TempDir()
	for i := range small {
		testtree.Write(t, dir, fmt.Sprintf("%d/%d/small", i%7, i), make([]byte, smallSize))
	}
	testtree.Write(t, dir, "large", make([]byte, largeSize))
	tree, err := New([]string{dir}, Options{})
	testtree.Must(t, err)
	census := tree.Census(t.Context())
	if census.Files != small+1 || census.Bytes != small*smallSize+largeSize || census.Partial {
		t.Fatalf("counted %d files of %d bytes", census.Files, census.Bytes)
	}
	for _, share := range []float64{0.1, 0.5, 1} {
		for _, phase := range []float64{0, 0.5, 1} {
			sample := census.Sample(int64(share*float64(census.Weight(perEntry))), perEntry, phase)
			seen := map[string]bool{".": true}
			for e := range sample.Walk {
				if seen[e.Path] = true; !seen[path.Dir(e.Path)] {
					t.Fatalf("%s comes before its directory", e.Path)
				}
				for chunk := range protocol.Chunks(e.Size) {
					e.File.Retain()
					testtree.Must(t, e.File.ReadChunk(chunk, make([]byte, protocol.ChunkLength(e.Size, chunk))))
					e.File.Release()
				}
			}
			for _, got := range []float64{sample.Share, float64(sample.Files) / small, float64(sample.Bytes) / float64(census.Bytes)} {
				if math.Abs(got/share-1) > 0.15 {
					t.Errorf("a sample of %v at phase %v has a share of %v", share, phase, got)
				}
			}
		}
	}
}
