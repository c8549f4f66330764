package protocol

import (
	"bytes"
	"fmt"
	"testing"
)

func eachFrame(b *testing.B, run func(*testing.B, *Coder, *Frame)) {
	for _, content := range contents {
		for _, codec := range allCodecs {
			b.Run(fmt.Sprint(content.name, "/", codec), func(b *testing.B) {
				c, f := new(Coder), wholeFrame(codec, sampled(content.fill, ChunkSize))
				size := roundTrip(b, c, f)
				b.SetBytes(ChunkSize)
				b.ReportAllocs()
				run(b, c, f)
				b.ReportMetric(ChunkSize/float64(size), "ratio")
			})
		}
	}
}

func BenchmarkSeal(b *testing.B) {
	eachFrame(b, func(b *testing.B, c *Coder, f *Frame) {
		for b.Loop() {
			c.Seal(frameKey, f)
		}
	})
}

func BenchmarkOpen(b *testing.B) {
	eachFrame(b, func(b *testing.B, c *Coder, f *Frame) {
		c.Seal(frameKey, f)
		sealed := bytes.Clone(f.Sealed)
		for b.Loop() {
			copy(f.Sealed, sealed)
			if err := c.Open(frameKey, f); err != nil {
				b.Fatal(err)
			}
		}
	})
}
