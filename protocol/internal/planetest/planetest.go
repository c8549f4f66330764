// Package planetest is the test suite that the coders of a byte plane share.
package planetest

import (
	"bytes"
	"flag"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/warp/warp/internal/sample"
	"github.com/warp/warp/protocol/internal/planes"
)

const maxPlane = 64 << 10

// A Coder is an entropy coder.
type Coder interface {
	Encode(dst, plane []byte, counts *[256]uint32) int
	Decode(plane, src []byte) error
}

// A Reference decodes a plane of that size as the specification says, or returns nil.
type Reference func(size int, src []byte) []byte

// Check runs a property, from a fixed seed unless -rapid.seed gives another.
func Check(t *testing.T, property func(*rapid.T)) {
	t.Helper()
	if seed := flag.Lookup("rapid.seed").Value; seed.String() == "0" {
		if err := seed.Set("1"); err != nil {
			t.Fatal(err)
		}
	}
	rapid.Check(t, property)
}

// Noise draws that many random bytes.
func Noise(t *rapid.T, size int) []byte {
	noise := make([]byte, size)
	sample.Random(noise, rapid.Uint64().Draw(t, "seed"))
	return noise
}

// Draw draws a plane with two or more symbols, from flat to all but constant.
func Draw(t *rapid.T) []byte {
	size := rapid.IntRange(0, 8).Draw(t, "groups")<<13 + rapid.IntRange(-1100, 1100).Draw(t, "more")
	plane := make([]byte, min(max(size, -size, 2), maxPlane))
	random := rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0))
	spread := math.Exp2(float64(rapid.IntRange(-4, 9).Draw(t, "spread")))
	symbols := random.Perm(256)
	for i := range plane {
		plane[i] = byte(symbols[byte(int(random.ExpFloat64()*spread))])
	}
	for _, s := range symbols[:rapid.IntRange(0, 256).Draw(t, "rarities")] {
		plane[random.IntN(len(plane))] = byte(s)
	}
	plane[0] = plane[1] + 1
	return plane
}

// Conform checks that c writes what reference reads, stays inside its buffers,
// and agrees with reference about damaged data.
func Conform(t *testing.T, c Coder, reference Reference) {
	Check(t, func(t *rapid.T) {
		plane := Draw(t)
		data := encode(c, plane)
		if !bytes.Equal(reference(len(plane), data), plane) {
			t.Fatal("the encoder breaks the specification")
		}
		agree(t, c, reference, len(plane), data)

		counts := planes.Histogram(plane)
		room := max(0, len(data)+rapid.IntRange(-2, 80).Draw(t, "room"))
		dst := make([]byte, room+64)
		if size := c.Encode(dst[:room:room], plane, &counts); size != 0 && !bytes.Equal(dst[:size], data) || slices.Max(dst[room:]) != 0 {
			t.Fatal("the encoder fails in a tight buffer")
		}

		data[rapid.IntRange(0, len(data)-1).Draw(t, "at")] ^= rapid.ByteMin(1).Draw(t, "flip")
		agree(t, c, reference, len(plane), data)
	})
}

// Fuzz checks that c and reference agree about any data.
func Fuzz(f *testing.F, c Coder, reference Reference) {
	for _, size := range []int{33, 1025, 9000} {
		f.Add(uint16(size-1), encode(c, exponents(size)))
	}
	f.Fuzz(func(t *testing.T, last uint16, data []byte) {
		agree(t, c, reference, int(last)+1, data)
	})
}

// Benchmark times c on the compressible plane of a block of weights.
func Benchmark(b *testing.B, c Coder) {
	plane := exponents(maxPlane / 2)
	data, counts, dst := encode(c, plane), planes.Histogram(plane), make([]byte, len(plane))
	b.Run("encode", func(b *testing.B) {
		b.SetBytes(int64(len(plane)))
		for b.Loop() {
			c.Encode(dst, plane, &counts)
		}
	})
	b.Run("decode", func(b *testing.B) {
		b.SetBytes(int64(len(plane)))
		for b.Loop() {
			if err := c.Decode(dst, data); err != nil {
				b.Fatal(err)
			}
		}
	})
}

func exponents(size int) []byte {
	weights, split := make([]byte, 2*size), [][]byte{make([]byte, size), make([]byte, size)}
	sample.Weights(weights, 1)
	planes.Split(split, weights)
	return split[1]
}

func encode(c Coder, plane []byte) []byte {
	counts, dst := planes.Histogram(plane), make([]byte, 2*len(plane)+1024)
	return dst[:c.Encode(dst, plane, &counts)]
}

func agree(t rapid.TB, c Coder, reference Reference, size int, data []byte) {
	t.Helper()
	plane := make([]byte, size+64)
	want, err := reference(size, data), c.Decode(plane[:size:size], data)
	switch {
	case slices.Max(plane[size:]) != 0:
		t.Fatal("the decoder wrote past the plane")
	case (err == nil) != (want != nil):
		t.Fatalf("the decoder says %v, but the data's validity is %v", err, want != nil)
	case err == nil && !bytes.Equal(plane[:size], want):
		t.Fatal("the decoder's plane differs from the specification's")
	}
}
