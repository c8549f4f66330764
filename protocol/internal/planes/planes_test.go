package planes

import (
	"bytes"
	"fmt"
	"testing"

	"github.com/warp/warp/internal/sample"
)

const blockSize = 64 << 10

func sampled(fill func([]byte, uint64), size int, seed uint64) []byte {
	block := make([]byte, size)
	fill(block, seed)
	return block
}

func emptyPlanes(size, count int) (planes [][]byte) {
	for p := range count {
		planes = append(planes, make([]byte, Length(size, count, p)))
	}
	return planes
}

// floats makes fp32 values whose high halves are sample weights.
func floats(dst []byte, seed uint64) {
	sample.Weights(dst, seed)
	low := sampled(sample.Random, len(dst), ^seed)
	for i := 0; i+4 <= len(dst); i += 4 {
		copy(dst[i:i+2], low[i:])
	}
}

func TestSplitAndJoin(t *testing.T) {
	for _, count := range []int{2, 4} {
		for size := range 400 {
			block := sampled(sample.Random, size, 1)
			want := make([][]byte, count)
			for i, b := range block {
				want[i%count] = append(want[i%count], b)
			}
			planes, joined := emptyPlanes(size, count), make([]byte, size)
			Split(planes, block)
			Join(joined, planes)
			if fmt.Sprint(planes) != fmt.Sprint(want) || !bytes.Equal(joined, block) {
				t.Fatalf("%d planes of %d bytes are wrong", count, size)
			}
		}
	}
}

func TestHistogram(t *testing.T) {
	zeros := func([]byte, uint64) {}
	for _, fill := range []func([]byte, uint64){sample.Weights, sample.Text, sample.Random, zeros} {
		for _, size := range []int{0, 1, 7, 8, 9, 31, 32, 33, 1000, blockSize - 1, blockSize} {
			plane := sampled(fill, size, 1)
			var want [256]uint32
			for _, s := range plane {
				want[s]++
			}
			if Histogram(plane) != want {
				t.Errorf("wrong counts for %d bytes", size)
			}
		}
	}
}

func TestChooseAtAnyAlignment(t *testing.T) {
	for _, test := range []struct {
		name          string
		fill          func([]byte, uint64)
		count, skewed int
	}{
		{"random", sample.Random, 0, 0},
		{"text", sample.Text, 1, 0},
		{"bf16", sample.Weights, 2, 1},
		{"fp32", floats, 4, 3},
	} {
		// A sample can mislead, which costs a little time or size.
		const trials = 200
		misses := 0
		for seed := range trials {
			offset := seed % Max
			want := Plan{Count: test.count}
			if test.count > 0 {
				want.Skewed[(test.skewed+Max-offset)%test.count] = true
			}
			if Choose(sampled(test.fill, offset+blockSize, uint64(seed))[offset:]) != want {
				misses++
			}
		}
		if misses > trials/20 {
			t.Errorf("%s: %d wrong plans in %d", test.name, misses, trials)
		}
	}
}

func BenchmarkBlock(b *testing.B) {
	weights, random := sampled(sample.Weights, blockSize, 1), sampled(sample.Random, blockSize, 1)
	two, four := emptyPlanes(blockSize, 2), emptyPlanes(blockSize, 4)
	for _, bench := range []struct {
		name string
		run  func()
	}{
		{"choose/random", func() { Choose(random) }},
		{"choose/weights", func() { Choose(weights) }},
		{"split/2", func() { Split(two, weights) }},
		{"split/4", func() { Split(four, weights) }},
		{"join/2", func() { Join(weights, two) }},
		{"join/4", func() { Join(weights, four) }},
		{"histogram", func() { Histogram(two[0]); Histogram(two[1]) }},
	} {
		b.Run(bench.name, func(b *testing.B) {
			b.SetBytes(blockSize)
			for b.Loop() {
				bench.run()
			}
		})
	}
}
