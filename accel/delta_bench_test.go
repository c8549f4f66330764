package accel

import (
	"fmt"
	"testing"

	"github.com/warp/warp/internal/gputest"
	"github.com/warp/warp/protocol"
)

// BenchmarkDifferences times the GPU pipeline on bf16 steps, from host memory to host memory.
// An end also hashes each base, for which it reports the rate too.
func BenchmarkDifferences(b *testing.B) {
	gputest.Require(b)
	p, err := Start(Options{Mode: GPU})
	if err != nil {
		b.Fatal(err)
	}
	defer p.Close()
	base, err := p.Buffer(b.Context())
	if err != nil {
		b.Fatal(err)
	}
	defer p.Release(base)
	base = base[:protocol.ChunkSize]
	for _, deviation := range []float64{1e-6, 1.5e-5, 0.3} {
		b.Run(fmt.Sprint(deviation), func(b *testing.B) {
			f, sealer := step("BF16", protocol.ChunkSize/2, deviation), NewSealer(testKey)
			sealed, changed := referenceSeal(f).Sealed, 0
			for i := range copy(base, f.Base) / 2 {
				if [2]byte(f.Content[2*i:]) != [2]byte(base[2*i:]) {
					changed++
				}
			}
			report := func(way string, data []byte, work func(input, output []byte) (bool, error)) {
				rate, err := p.rate(func(_ int, input []byte) ([]byte, error) { return append(input[:0], data...), nil }, work)
				if err != nil {
					b.Fatal(err)
				}
				b.ReportMetric(rate/1e9, way+"-GB/s")
			}
			report("seal", f.Content, func(input, output []byte) (bool, error) {
				frame := chunkFrame(protocol.Huffman, nil, input, output)
				frame.Base, frame.Extents = base, f.Extents
				return p.Seal(sealer, frame)
			})
			report("open", sealed, func(input, output []byte) (bool, error) {
				return p.Open(&testKey, &protocol.Frame{Sealed: input, Content: output, Base: base})
			})
			report("hash", base, func(input, _ []byte) (bool, error) {
				_, onGPU, err := p.Hash(f.Pieces[0], input)
				return onGPU, err
			})
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(200*float64(changed)/protocol.ChunkSize, "changed-%")
			b.ReportMetric(protocol.ChunkSize/float64(len(sealed)), "ratio")
		})
	}
}
