package accel

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"slices"
	"testing"

	"github.com/warp/warp/accel/internal/cuda"
	"github.com/warp/warp/internal/gputest"
	"github.com/warp/warp/internal/sample"
	"github.com/warp/warp/internal/testtree"
	"github.com/warp/warp/protocol"
)

// zstdProgram runs the reference implementation, or skips the test.
func zstdProgram(t *testing.T, input []byte, args ...string) []byte {
	t.Helper()
	if _, err := exec.LookPath("zstd"); err != nil {
		t.Skip(err)
	}
	command := exec.CommandContext(t.Context(), "zstd", args...)
	command.Stdin, command.Stderr = bytes.NewReader(input), os.Stderr
	output, err := command.Output()
	if err != nil {
		t.Fatalf("zstd %v: %v", args, err)
	}
	return output
}

func table(dst []byte, seed uint64) {
	r := rand.New(rand.NewPCG(seed, 0))
	for i := 0; len(dst) > 0; i++ {
		site := []string{"north", "south", "harbour", "airfield"}[r.IntN(4)]
		dst = dst[copy(dst, fmt.Sprintf("%d,2024-03-01T%02d:%02d:00Z,%s,%.3f,OK\n", 1e6+i, i/60%24, i%60, site, 50+9*r.NormFloat64())):]
	}
}

// installLog has long lines that resemble many earlier ones, and equal only a few.
func installLog(dst []byte, seed uint64) {
	r := rand.New(rand.NewPCG(seed, 0))
	words := bytes.Fields(generate(sample.Text, 20_000))
	var packages [8]string
	for i := 0; len(dst) > 0; i++ {
		name := &packages[r.IntN(len(packages))]
		if *name == "" || r.IntN(6) == 0 {
			*name = fmt.Sprintf("lib%s:amd64 %d.%d-%d", words[r.IntN(len(words))], r.IntN(9), r.IntN(30), r.IntN(4))
		}
		state := []string{"unpacked", "half-installed", "half-configured", "installed"}[r.IntN(4)]
		dst = dst[copy(dst, fmt.Sprintf("2024-03-01 10:%02d:%02d status %s %s\n", i/3000%60, i/50%60, state, *name)):]
	}
}

// patchwork has literals and matches of every length, at every distance.
func patchwork(dst []byte, seed uint64) {
	r := rand.New(rand.NewPCG(seed, 0))
	kinds[r.IntN(len(kinds))](dst, seed)
	upTo := func(bits int) int { return r.IntN(1 << r.IntN(bits+1)) }
	longest, distances := 4+r.IntN(14), [4]int{1, 2, 3, 4}
	for i := upTo(longest); i < len(dst); i += upTo(longest) {
		distance := &distances[r.IntN(len(distances))]
		if r.IntN(3) == 0 {
			*distance = 1 + upTo(20)
		}
		for end := min(i+3+upTo(longest), len(dst)); i < end; i++ {
			dst[i] = dst[max(i-*distance, 0)]
		}
	}
}

func zstdContents() (contents [][]byte) {
	const blockLength = 16 << 10 // the GPU's
	count, longest := 40, 300_000
	if testing.Short() {
		count, longest = 4, 40_000
	}
	for _, size := range []int{5, 40, 300, blockLength - 1, blockLength, blockLength + 1, blockLength + 7, longest} {
		contents = append(contents, generate(table, size), generate(sample.Text, size), make([]byte, size))
	}
	for i := range count {
		contents = append(contents, generate(patchwork, 1+longest*i/count))
	}
	noise := generate(sample.Random, longest/2)
	contents = append(contents, slices.Concat(noise, generate(sample.Weights, longest/2), noise))
	if !testing.Short() {
		contents = append(contents, generate(patchwork, protocol.ChunkSize))
	}
	return contents
}

func TestZstdRoundTrips(t *testing.T) {
	var frames []protocol.Frame
	for _, content := range zstdContents() {
		frames = append(frames, whole(protocol.Zstd, content))
	}
	eachEngine(t, func(_ *testing.T, e engine) { e.roundTrips(frames) })
}

func TestZstdProgramReadsWhatIsSealed(t *testing.T) {
	contents := zstdContents()
	eachEngine(t, func(t *testing.T, e engine) {
		packed := make([][]byte, len(contents))
		e.each(len(contents), func(i int) error {
			f, err := e.seal(whole(protocol.Zstd, contents[i]))
			if err == nil {
				packed[i] = zstdIn(f.Sealed)
			}
			return err
		})
		var want []byte
		for i, content := range contents {
			if packed[i] != nil {
				want = append(want, content...)
			}
		}
		if got := zstdProgram(t, slices.Concat(packed...), "-d"); len(want) == 0 || !bytes.Equal(got, want) {
			t.Errorf("got %d bytes that differ from the %d sealed", len(got), len(want))
		}
	})
}

// The sealed frames, envelopes and all, against the program's one frame for the whole input.
func TestZstdOnGPUIsNearlyAsSmallAsLevel1(t *testing.T) {
	if testing.Short() {
		t.Skip("takes many megabytes")
	}
	inputs := map[string]func(*testing.T) []byte{
		"Go source": func(t *testing.T) []byte { return testtree.GoSource(t, 8) },
		"log":       func(*testing.T) []byte { return generate(installLog, protocol.ChunkSize) },
		"table":     func(*testing.T) []byte { return generate(table, protocol.ChunkSize) },
	}
	for _, name := range []string{"alice29.txt", "lcet10.txt", "kppkn.gtb"} {
		inputs[name] = func(t *testing.T) []byte { return testtree.RealData(t, "corpus/"+name) }
	}
	e := startEngine(t, Options{Mode: GPU})
	for name, input := range inputs {
		t.Run(name, func(t *testing.T) {
			data := input(t)
			peer := float64(len(data)) / float64(len(zstdProgram(t, data, "-1")))
			ratio := e.ratio(protocol.Zstd, data)
			t.Logf("ratio %.3f, zstd -1 %.3f: %.3f of its size", ratio, peer, peer/ratio)
			if peer/ratio > 1.1 {
				t.Error("want at most 1.1")
			}
		})
	}
}

// BenchmarkZstdHostToHost times itself: run it with -benchtime 1x. It opens what either engine
// sealed, since the CPU's blocks are larger.
func BenchmarkZstdHostToHost(b *testing.B) {
	gputest.Require(b)
	source := testtree.GoSource(b, 8)
	p, err := Start(Options{Mode: GPU})
	testtree.Must(b, err)
	defer p.Close()
	report := func(unit string) func(float64, error) {
		return func(rate float64, err error) {
			testtree.Must(b, err)
			b.ReportMetric(rate/1e9, unit)
		}
	}
	b.ReportMetric(0, "ns/op")
	report("seal-GB/s")(p.sealRate(source, protocol.Zstd))
	report("open-GB/s")(p.openRate(source, protocol.Zstd))

	chunk := make([]byte, protocol.ChunkSize)
	report("open-from-cpu-GB/s")(p.rate(func(i int, input []byte) ([]byte, error) {
		cuda.FillChunk(chunk, source, i)
		return append(input[:0], referenceSeal(whole(protocol.Zstd, chunk)).Sealed...), nil
	}, func(input, output []byte) (bool, error) {
		return p.Open(&testKey, &protocol.Frame{Sealed: input, Content: output})
	}))
}
