package cuda

import (
	"bytes"
	"cmp"
	"fmt"
	"syscall"
	"testing"
	"time"

	"github.com/warp/warp/internal/gputest"
	"github.com/warp/warp/internal/sample"
	"github.com/warp/warp/protocol"
)

// BenchmarkGraphs times one batch at a time, from host to host, with plain launches and with a CUDA graph
// of the same kernels. The copies stay outside the graph, since their buffers differ from batch to batch.
func BenchmarkGraphs(b *testing.B) {
	gputest.Require(b)
	weights := generated("weights", sample.Weights).data
	for _, frames := range []int{1, 4, blocksPacking.frames} {
		m, err := NewMeter(0, frames, 0)
		if err != nil {
			b.Fatal(err)
		}
		m.load(weights, protocol.Huffman)
		contents, sealed := m.contents(m.requests), m.sealed(m.requests)
		b.Run(fmt.Sprintf("seal/%d", frames), func(b *testing.B) {
			m.compareLaunches(b, []stage{beginSeal, hashAndCount, encode(protocol.Huffman), encrypt}, sealed[frames-1].Host, func(launch func()) {
				m.stream.UploadAll(contents)
				launch()
				m.err = cmp.Or(m.err, m.stream.Wait())
				m.stream.DownloadAll(sealed)
			})
		})
		m.reopen()
		b.Run(fmt.Sprintf("open/%d", frames), func(b *testing.B) {
			m.compareLaunches(b, []stage{beginOpen, decrypt, parse, decode, hash, finishOpen}, contents[frames-1].Host, func(launch func()) {
				m.stream.UploadAll(sealed)
				launch()
				m.stream.DownloadAll(contents)
			})
		})
		m.Close()
	}
}

// compareLaunches reports the wall and CPU time of a batch both ways, and checks that each restores output.
func (m *Meter) compareLaunches(b *testing.B, stages []stage, output []byte, batch func(launch func())) {
	const rounds, batches = 5, 50
	plain := func() { m.run(m.module, 0, len(m.jobs), stages...) }
	m.stream.Capture(plain) // warms up
	start := time.Now()
	graph := m.stream.Capture(plain)
	b.ReportMetric(float64(time.Since(start).Microseconds()), "capture-µs")

	want, totals := bytes.Clone(output), map[string]time.Duration{}
	for range rounds {
		for name, launch := range map[string]func(){"plain": plain, "graph": graph} {
			clear(output)
			start, startCPU := time.Now(), processTime(b)
			for range batches {
				batch(launch)
				m.err = cmp.Or(m.err, m.stream.Wait())
			}
			totals[name+"-µs"] += time.Since(start)
			totals[name+"-CPU-µs"] += processTime(b) - startCPU
			if m.err != nil || !bytes.Equal(output, want) {
				b.Fatalf("%s: the output differs: %v", name, m.err)
			}
		}
	}
	b.ReportMetric(0, "ns/op")
	for unit, total := range totals {
		b.ReportMetric(float64(total.Microseconds())/(rounds*batches), unit)
	}
}

func processTime(b *testing.B) time.Duration {
	var usage syscall.Rusage
	if err := syscall.Getrusage(syscall.RUSAGE_SELF, &usage); err != nil {
		b.Fatal(err)
	}
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}
