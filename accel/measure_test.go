package accel

import (
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/warp/warp/accel/internal/cuda"
	"github.com/warp/warp/internal/gputest"
	"github.com/warp/warp/internal/sample"
	"github.com/warp/warp/protocol"
)

func TestProbe(t *testing.T) {
	if _, err := Probe(99); err == nil {
		t.Error("device 99 passed")
	}
	gputest.Require(t)
	d, err := Probe(0)
	if err != nil || d.Name == "" || d.Memory == 0 {
		t.Errorf("got %+v, %v", d, err)
	}
	if version, devices, err := Driver(); err != nil || version == "" || devices < 1 {
		t.Errorf("got %q, %d, %v", version, devices, err)
	}
	t.Logf("%+v", d)
}

func TestMeasure(t *testing.T) {
	if _, err := Measure(0, nil, protocol.Huffman); err == nil {
		t.Error("an empty sample was measured")
	}
	gputest.Require(t)
	if testing.Short() {
		t.Skip("takes seconds")
	}
	r, err := Measure(0, generate(sample.Weights, 3_000_001), protocol.Huffman)
	if err != nil || min(r.Upload, r.Download, r.BothWays, r.Hash, r.Encode, r.Encrypt, r.Decrypt, r.Decode, r.Seal, r.Open) <= 0 {
		t.Errorf("error %v, or a rate is missing", err)
	}
	t.Logf("%+v", r)
}

// The benchmarks time themselves: run them with -benchtime 1x.

// BenchmarkHostToHost compares the pipeline with a bare pinned copy running both ways.
func BenchmarkHostToHost(b *testing.B) {
	gputest.Require(b)
	meter, err := cuda.NewMeter(0, 256, 60*time.Millisecond)
	if err != nil {
		b.Fatal(err)
	}
	defer meter.Close()
	p, err := Start(Options{Mode: GPU})
	if err != nil {
		b.Fatal(err)
	}
	defer p.Close()
	for i, name := range []string{"weights", "text", "random"} {
		data := generate(kinds[i], 16<<20)
		for _, codec := range []protocol.Codec{protocol.Huffman, protocol.RANS} {
			b.Run(fmt.Sprintf("%s/%v", name, codec), func(b *testing.B) {
				bus, err := meter.Bus()
				if err != nil {
					b.Fatal(err)
				}
				seal, sealErr := p.sealRate(data, codec)
				open, openErr := p.openRate(data, codec)
				if err := errors.Join(sealErr, openErr); err != nil {
					b.Fatal(err)
				}
				b.ReportMetric(0, "ns/op")
				b.ReportMetric(bus.BothWays/1e9, "copy-GB/s")
				b.ReportMetric(seal/1e9, "seal-GB/s")
				b.ReportMetric(open/1e9, "open-GB/s")
				b.ReportMetric(float64(p.Stats().Allocated)/1e6, "host-MB")
			})
		}
	}
}

// BenchmarkCrossover finds how much the CPU engine seals while a GPU warms: the size below
// which a job is over before the GPU can help. It must be the first in its process to use CUDA.
func BenchmarkCrossover(b *testing.B) {
	data := generate(sample.Weights, 16<<20)
	onCPU, _ := Start(Options{Mode: CPU})
	defer onCPU.Close()
	seal, err := onCPU.sealRate(data, protocol.Huffman)
	if err != nil {
		b.Fatal(err)
	}
	start := time.Now()
	onGPU, err := Start(Options{Mode: GPU})
	if err != nil {
		gputest.Require(b)
		b.Fatal(err)
	}
	warm := time.Since(start).Seconds()
	onGPU.Close()
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(warm, "warm-s")
	b.ReportMetric(time.Since(start).Seconds()-warm, "close-s")
	b.ReportMetric(seal/1e9, "cpu-seal-GB/s")
	b.ReportMetric(warm*seal/1e9, "crossover-GB")
}
