package protocol

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/zeebo/blake3"
	"golang.org/x/crypto/chacha20poly1305"

	"github.com/warp/warp/internal/sample"
	"github.com/warp/warp/internal/testtree"
)

const batchSize = 16 * ChunkSize

// A stage is one timed pass over a batch's frames.
type stage func(*Frame)

// fastest runs the stages in turn, and returns each one's best rate in MB/s, as zstd -b does.
func fastest(b *testing.B, data []byte, codec Codec, stages ...stage) (rates []float64, ratio float64) {
	var frames []*Frame
	for chunk := range slices.Chunk(data, ChunkSize) {
		frames = append(frames, wholeFrame(codec, chunk))
	}
	rates = make([]float64, len(stages))
	for b.Loop() {
		for i, run := range stages {
			start := time.Now()
			for _, f := range frames {
				run(f)
			}
			rates[i] = max(rates[i], float64(len(data))/1e6/time.Since(start).Seconds())
		}
	}
	sealed := 0
	for _, f := range frames {
		sealed += len(f.Sealed)
	}
	b.ReportMetric(0, "ns/op")
	return rates, float64(len(data)) / float64(sealed)
}

func sealAndOpen(b *testing.B) (seal, open stage) {
	c := new(Coder)
	return func(f *Frame) { c.Seal(frameKey, f) }, func(f *Frame) {
		if err := c.Open(frameKey, f); err != nil {
			b.Fatal(err)
		}
	}
}

// zstdCommand reports how the zstd program does on data at level 1.
func zstdCommand(b *testing.B, data []byte) {
	path := filepath.Join(b.TempDir(), "data")
	if err := os.WriteFile(path, data, 0o600); err != nil {
		b.Fatal(err)
	}
	output, err := exec.Command("zstd", "-q", "-b1", "-i1", path).CombinedOutput()
	figures := regexp.MustCompile(`\(x?([\d.]+)\) +([\d.]+) MB/s +([\d.]+) MB/s`).FindSubmatch(output)
	if err != nil || figures == nil {
		b.Fatalf("zstd -b1: %v\n%s", err, output)
	}
	for i, unit := range []string{"ratio", "compress-MB/s", "decompress-MB/s"} {
		figure, _ := strconv.ParseFloat(string(figures[i+1]), 64)
		b.ReportMetric(figure, unit)
	}
	b.ReportMetric(0, "ns/op")
}

func besideZstd(b *testing.B, data []byte, codecs ...Codec) {
	b.Run("peer:zstd-1", func(b *testing.B) { zstdCommand(b, data) })
	for _, codec := range codecs {
		b.Run(codec.String(), func(b *testing.B) {
			seal, open := sealAndOpen(b)
			rates, ratio := fastest(b, data, codec, seal, open)
			b.ReportMetric(rates[0], "seal-MB/s")
			b.ReportMetric(rates[1], "open-MB/s")
			b.ReportMetric(ratio, "ratio")
		})
	}
}

func BenchmarkPeerWeights(b *testing.B) {
	besideZstd(b, sampled(sample.Weights, batchSize), Huffman, RANS)
}

func BenchmarkPeerRWKV5(b *testing.B) {
	besideZstd(b, testtree.RealData(b, "weights/rwkv5-bf16.safetensors"), Huffman, RANS)
}

func BenchmarkPeerText(b *testing.B) {
	besideZstd(b, sampled(sample.Text, batchSize), Huffman, RANS, LZ4, Zstd)
}

// The peer is the hash and the cipher alone.
func BenchmarkPeerRandom(b *testing.B) {
	data := sampled(sample.Random, batchSize)
	aead, _ := chacha20poly1305.New(frameKey[:])
	nonce := make([]byte, aead.NonceSize())
	bareSeal := func(f *Frame) {
		blake3.Sum256(f.Content)
		f.Sealed = aead.Seal(f.Sealed[:0], nonce, f.Content, nil)
	}
	bareOpen := func(f *Frame) {
		if _, err := aead.Open(f.Content[:0], nonce, f.Sealed, nil); err != nil {
			b.Fatal(err)
		}
		blake3.Sum256(f.Content)
	}
	for _, codec := range allCodecs {
		b.Run(codec.String(), func(b *testing.B) {
			seal, open := sealAndOpen(b)
			rates, _ := fastest(b, data, codec, seal, open, bareSeal, bareOpen)
			for i, unit := range []string{"seal-MB/s", "open-MB/s", "peer-seal-MB/s", "peer-open-MB/s"} {
				b.ReportMetric(rates[i], unit)
			}
		})
	}
}

// The peer is zeebo/blake3.
func BenchmarkPeerHash(b *testing.B) {
	data := sampled(sample.Random, batchSize)
	for _, size := range []int{4 << 10, ChunkSize} {
		inPieces := func(hash func([]byte)) stage {
			return func(f *Frame) {
				for piece := range slices.Chunk(f.Content, size) {
					hash(piece)
				}
			}
		}
		b.Run(fmt.Sprint(size>>10, "KiB"), func(b *testing.B) {
			rates, _ := fastest(b, data, None,
				inPieces(func(piece []byte) { HashPiece(Piece{Whole: true}, piece) }),
				inPieces(func(piece []byte) { blake3.Sum256(piece) }))
			b.ReportMetric(rates[0], "MB/s")
			b.ReportMetric(rates[1], "peer-MB/s")
		})
	}
}
