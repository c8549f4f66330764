package coef

import (
	"flag"
	"math/rand/v2"
	"os"
	"slices"
	"testing"
)

var update = flag.Bool("update", false, "write testdata/golden.coef, which only a new format may do")

// relatedImages have blocks that resemble their neighbours and the other components, so that
// every term of the model has a weight. They come from integers alone.
func relatedImages() (images []Image) {
	random := rand.New(rand.NewPCG(17, 0))
	for i, sampling := range [][][2]int{
		{{2, 2}, {1, 1}, {1, 1}}, {{1, 1}, {1, 1}, {1, 1}, {1, 1}}, {{2, 1}, {1, 1}, {1, 1}}, {{1, 2}, {1, 1}}, {{4, 1}, {1, 1}}, {{1, 1}},
	} {
		m := randomImage(random, []int{35, 9, 6, 5, 3, 2}[i], []int{35*10 - 4, 70, 20, 15, 6, 3}[i], 9, sampling...)
		var last Block
		for j := range m.Blocks {
			size := 1 << random.IntN(7+i*i/3) // the last image has the largest values
			for k := range last {
				if last[k] = last[k] * 3 / 4; random.IntN(4+k*k/4) < 2 {
					last[k] += int16(random.IntN(2*size+1)-size) / int16(1+k/4)
				}
			}
			m.Blocks[j] = last
		}
		images = append(images, m)
	}
	return images
}

// Slide bundles on disk and released peers depend on this format.
func TestStoredDataStillDecodes(t *testing.T) {
	const path = "testdata/golden.coef"
	want := relatedImages()
	if *update {
		if err := os.WriteFile(path, new(Coder).Append(nil, want), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	for _, plain := range []bool{false, true} {
		c, got := Coder{model: model{plain: plain}}, shapes(want)
		if err := c.Decode(got, data); err != nil {
			t.Fatal(err)
		}
		if !slices.EqualFunc(got, want, func(a, b Image) bool { return slices.Equal(a.Blocks, b.Blocks) }) {
			t.Errorf("with plain Go %v, the blocks differ", plain)
		}
	}
}
