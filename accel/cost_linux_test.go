package accel

import (
	"fmt"
	"syscall"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/warp/warp/internal/gputest"
	"github.com/warp/warp/internal/sample"
	"github.com/warp/warp/protocol"
)

func processSeconds(b *testing.B) float64 {
	var usage syscall.Rusage
	if err := syscall.Getrusage(syscall.RUSAGE_SELF, &usage); err != nil {
		b.Fatal(err)
	}
	return float64(usage.Utime.Nano()+usage.Stime.Nano()) / 1e9
}

// BenchmarkCPUCost finds the CPU time that sealing and then opening weights takes. One
// caller is a GPU's worst case, since every batch is then a single frame.
func BenchmarkCPUCost(b *testing.B) {
	gputest.Require(b)
	const frames = 10 * gpuWorkers
	weights := generate(sample.Weights, protocol.ChunkSize)
	for _, mode := range []Mode{CPU, GPU} {
		for _, callers := range []int{1, gpuWorkers} {
			b.Run(fmt.Sprintf("%v/callers=%d", mode, callers), func(b *testing.B) {
				p, err := Start(Options{Mode: mode})
				if err != nil {
					b.Fatal(err)
				}
				defer p.Close()
				sealer := NewSealer(testKey)
				buffer := func() []byte {
					memory, err := p.Buffer(b.Context())
					if err != nil {
						b.Fatal(err)
					}
					b.Cleanup(func() { p.Release(memory) })
					copy(memory, weights)
					return memory
				}
				var own []*protocol.Frame
				for range callers {
					own = append(own, chunkFrame(protocol.Huffman, nil, buffer(), buffer()))
				}
				var seconds float64
				for range 2 { // the first round pins the buffers
					start := processSeconds(b)
					var group errgroup.Group
					for _, f := range own {
						group.Go(func() (err error) {
							for i := 0; i < frames/callers && err == nil; i++ {
								if _, err = p.Seal(sealer, f); err == nil {
									_, err = p.Open(&testKey, f)
								}
							}
							return err
						})
					}
					if err := group.Wait(); err != nil {
						b.Fatal(err)
					}
					seconds = processSeconds(b) - start
				}
				b.ReportMetric(0, "ns/op")
				b.ReportMetric(seconds*1e9/(frames*protocol.ChunkSize), "CPU-s/GB")
			})
		}
	}
}
