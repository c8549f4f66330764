package cuda

import (
	"bytes"
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/warp/warp/internal/cudadriver"
	"github.com/warp/warp/internal/gputest"
	"github.com/warp/warp/internal/sample"
	"github.com/warp/warp/kernels/bench"
	"github.com/warp/warp/protocol"
)

// The benchmarks time themselves, on data that is on the device: run them with -benchtime 1x.

const (
	largeBatch = 256
	smallBatch = 16
)

type input struct {
	name string
	data []byte
}

// Blocks are coded independently, so repeating a sample makes them no easier.
func generated(name string, fill func([]byte, uint64)) input {
	data := make([]byte, 16<<20)
	fill(data, 1)
	return input{name, data}
}

func startMeter(b *testing.B) *Meter {
	gputest.Require(b)
	m, err := NewMeter(0, largeBatch, 30*time.Millisecond)
	if err != nil {
		b.Fatal(err)
	}
	b.Cleanup(m.Close)
	return m
}

func (m *Meter) report(b *testing.B, name string, rate float64) {
	if m.err != nil {
		b.Fatal(m.err)
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(rate/1e9, name+"-GB/s")
}

func BenchmarkCoders(b *testing.B) {
	m := startMeter(b)
	inputs := []input{generated("weights", sample.Weights), generated("text", sample.Text)}
	if book, err := os.ReadFile(filepath.Join(os.Getenv("WARP_TESTDATA"), "corpus/lcet10.txt")); err == nil {
		inputs = append(inputs, input{"lcet10", book})
	}
	for _, in := range inputs {
		for _, codec := range []protocol.Codec{protocol.Huffman, protocol.RANS, protocol.LZ4} {
			b.Run(fmt.Sprintf("%s/%v", in.name, codec), func(b *testing.B) {
				b.ReportMetric(m.load(in.data, codec), "size")
				m.report(b, "encode", m.stageRate(m.module, largeBatch, encode(codec)))
				m.report(b, "encode16", m.stageRate(m.module, smallBatch, encode(codec)))
				m.process(m.open)
				m.report(b, "decode", m.stageRate(m.module, largeBatch, decode))
				m.report(b, "decode16", m.stageRate(m.module, smallBatch, decode))
			})
		}
		b.Run(in.name+"/nvcomp", func(b *testing.B) { runPeer(b, in.data, "ans", "lz4") })
	}
}

// runPeer reports the figures of kernels/peers/nvcomp.cu, if WARP_NVCOMP names a build of it.
func runPeer(b *testing.B, data []byte, codecs ...string) {
	program := os.Getenv("WARP_NVCOMP")
	if program == "" {
		b.Skip("WARP_NVCOMP is not set")
	}
	chunks := make([]byte, largeBatch*protocol.ChunkSize)
	FillChunk(chunks, data, 0)
	peer := exec.Command(program, codecs...)
	peer.Stdin, peer.Stderr = bytes.NewReader(chunks), os.Stderr
	output, err := peer.Output()
	if err != nil {
		b.Fatal(err)
	}
	b.ReportMetric(0, "ns/op")
	for line := range strings.Lines(string(output)) {
		var value float64
		var unit string
		if _, err := fmt.Sscan(line, &value, &unit); err != nil {
			b.Fatal(err)
		}
		b.ReportMetric(value, unit)
	}
}

// A profile times kernels one by one, from whichever of the two modules has them.
type profile struct {
	*Meter
	variants *cudadriver.Module
}

func startProfile(b *testing.B) profile {
	m := startMeter(b)
	variants, err := m.device.Load(bench.Variants)
	if err != nil {
		b.Fatal(err)
	}
	return profile{m, variants}
}

func (p profile) time(b *testing.B, stages ...stage) {
	for _, s := range stages {
		for _, k := range s {
			module := p.module
			if strings.Contains(bench.Variants, ".entry "+k.name+"(") {
				module = p.variants
			}
			for _, count := range []int{largeBatch, smallBatch} {
				seconds := float64(count*protocol.ChunkSize) / p.stageRate(module, count, stage{k})
				b.ReportMetric(seconds*1e6, fmt.Sprintf("%s-µs/%dMiB", k.name, count))
			}
		}
	}
	if p.err != nil {
		b.Fatal(p.err)
	}
	b.ReportMetric(0, "ns/op")
}

func BenchmarkHashAndCipher(b *testing.B) {
	p := startProfile(b)
	s, err := p.Stages(generated("random", sample.Random).data, protocol.None)
	if err != nil {
		b.Fatal(err)
	}
	p.report(b, "hash", s.Hash)
	p.report(b, "encrypt", s.Encrypt)
	p.report(b, "decrypt", s.Decrypt)
	p.time(b, hash, encrypt, stage{{"cipher_only", tiles, 128}, {"mac_only", tiles, 128}})
}

func BenchmarkHistograms(b *testing.B) {
	p := startProfile(b)
	skewed := func(dst []byte, seed uint64) { // 31 bytes in 32 are zero
		sample.Random(dst, seed)
		for i, value := range dst {
			if value >= 8 {
				dst[i] = 0
			}
		}
	}
	for _, in := range []input{generated("uniform", sample.Random), generated("weights", sample.Weights), generated("skewed", skewed)} {
		b.Run(in.name, func(b *testing.B) {
			p.load(in.data, protocol.None)
			for _, name := range []string{"count_atomic", "count_aggregated"} {
				p.report(b, name, p.stageRate(p.variants, largeBatch, stage{{name, blocks, 256}}))
			}
		})
	}
}

// BenchmarkFusion times the coders' kernels beside those that divide the same work otherwise.
func BenchmarkFusion(b *testing.B) {
	p := startProfile(b)
	for _, in := range []input{generated("weights", sample.Weights), generated("text", sample.Text)} {
		for _, codec := range []protocol.Codec{protocol.Huffman, protocol.RANS} {
			b.Run(fmt.Sprintf("%s/%v/seal", in.name, codec), func(b *testing.B) {
				p.load(in.data, codec)
				p.time(b, hash[:1], stage{{"count_atomic", blocks, 256}, hashAndCount[0], {"plan_from_counts", blocks, 256}}, encode(codec))
				if codec == protocol.Huffman {
					p.time(b, stage{{"plan_and_encode_huffman", blocks, 256}})
				}
			})
			b.Run(fmt.Sprintf("%s/%v/open", in.name, codec), func(b *testing.B) {
				p.load(in.data, codec)
				p.process(p.open)
				p.time(b, decode, hash[:1], stage{{"decode_and_join", blocks, warp}, {"decode_join_and_hash", blocks, warp}})
			})
		}
	}
}

// reportKernels seals and opens one batch of a packing's size, whose frames fill completes,
// and reports the time of each kernel. That includes a wait, and the uploads before it.
func reportKernels(b *testing.B, p *packing, fill func(i int, f *protocol.Frame)) {
	gputest.Require(b)
	m, err := NewMeter(0, p.frames, 0)
	if err != nil {
		b.Fatal(err)
	}
	defer m.Close()
	m.loadFrames(fill) // warms up
	m.reopen()
	times, start := map[string]time.Duration{}, time.Now()
	m.launched = func(kernel string) {
		m.err = cmp.Or(m.err, m.stream.Wait())
		times[kernel] += time.Since(start)
		start = time.Now()
	}
	b.ReportMetric(m.loadFrames(func(i int, f *protocol.Frame) { fill(i, f); start = time.Now() }), "size")
	start = time.Now()
	m.reopen()
	if m.err != nil {
		b.Fatal(m.err)
	}
	b.ReportMetric(0, "ns/op")
	for kernel, elapsed := range times {
		b.ReportMetric(elapsed.Seconds()*1e6, fmt.Sprintf("%s-µs/%dMiB", kernel, p.frames))
	}
}

func BenchmarkBlockKernels(b *testing.B) {
	weights := generated("weights", sample.Weights)
	reportKernels(b, blocksPacking, func(i int, f *protocol.Frame) {
		f.Codec = protocol.RANS
		FillChunk(f.Content, weights.data, i)
	})
}
