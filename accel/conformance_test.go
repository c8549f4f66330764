package accel

import (
	"bytes"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"sync/atomic"
	"testing"

	"github.com/zeebo/blake3"

	"github.com/warp/warp/internal/sample"
	"github.com/warp/warp/internal/testtree"
	"github.com/warp/warp/protocol"
)

func TestSizesAroundEveryBoundary(t *testing.T) {
	boundaries := []int{1, 16, 33, 64, 1 << 10, 2 << 10, 4 << 10, 32 << 10, protocol.BlockSize, 3 * protocol.BlockSize}
	if testing.Short() {
		boundaries = []int{1, 33, 1 << 10}
	}
	var frames []protocol.Frame
	add := func(fill func([]byte, uint64), size int) {
		content := generate(fill, size)
		for _, codec := range allCodecs {
			frames = append(frames, whole(codec, content))
		}
	}
	for _, fill := range kinds {
		for _, size := range boundaries {
			add(fill, size-1)
			add(fill, size)
			add(fill, size+1)
		}
		add(fill, protocol.BlockSize+5003)
	}
	add(sample.Weights, protocol.ChunkSize)
	if !testing.Short() {
		for _, fill := range kinds {
			add(fill, protocol.ChunkSize-1)
		}
	}
	eachEngine(t, func(_ *testing.T, e engine) { e.roundTrips(frames) })
}

// Splicing puts unlike data in one block, at any alignment, and brings some blocks and
// planes to the very edge of being worth coding.
func TestSplicedContent(t *testing.T) {
	var sources [][]byte
	for _, fill := range kinds {
		sources = append(sources, generate(fill, 2*protocol.BlockSize))
	}
	frames := make([]protocol.Frame, 200)
	if testing.Short() {
		frames = frames[:4]
	}
	r := rand.New(rand.NewPCG(3, 4))
	for i := range frames {
		content := generate(kinds[r.IntN(3)], 1+r.IntN(protocol.ChunkSize))
		longest := 1 << (6 + r.IntN(11))
		for range 40 {
			copy(content[r.IntN(len(content)):], sources[r.IntN(len(sources))][r.IntN(protocol.BlockSize):][:r.IntN(longest)])
		}
		frames[i] = whole(blockCodecs[1+i%3], content)
	}
	eachEngine(t, func(_ *testing.T, e engine) { e.roundTrips(frames) })
}

func TestManyPieces(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	var frames []protocol.Frame
	for i, lengths := range []struct{ count, least, most int }{
		{2, 0, 0}, {33, 0, 40}, {31, 1000, 3100}, {7, 1, 100_000},
		{protocol.MaxPieces, 0, 0}, {protocol.MaxPieces, 1024, 1024}, {1008, 1025, 1025},
	} {
		f := protocol.Frame{Codec: blockCodecs[(i+3)%len(blockCodecs)]}
		for range lengths.count {
			p := protocol.Piece{Entry: r.Uint64(), Length: lengths.least + r.IntN(lengths.most-lengths.least+1)}
			if p.Whole = p.Length == 0 || r.IntN(2) == 0; !p.Whole {
				p.Chunk = r.Uint32()
			}
			f.Content = append(f.Content, make([]byte, -len(f.Content)&15)...)
			f.Content = append(f.Content, generate(kinds[r.IntN(3)], p.Length)...)
			f.Pieces = append(f.Pieces, p)
		}
		frames = append(frames, f)
	}
	eachEngine(t, func(_ *testing.T, e engine) { e.roundTrips(frames) })
}

func TestLargeOffsetsAndNumbers(t *testing.T) {
	eachEngine(t, func(_ *testing.T, e engine) {
		e.sealer.next.Store(1<<32 - 2)
		var frames []protocol.Frame
		for _, chunk := range []uint32{4095, 4096, 4097, 1<<22 - 1, 1 << 22, math.MaxUint32} {
			content := generate(sample.Weights, 5000)
			pieces := []protocol.Piece{{Entry: math.MaxUint64, Chunk: chunk, Length: len(content)}}
			frames = append(frames, protocol.Frame{Codec: protocol.Huffman, Content: content, Pieces: pieces})
		}
		e.roundTrips(frames)
	})
}

func TestCountsAroundABatch(t *testing.T) {
	test := func(_ *testing.T, e engine) {
		for _, count := range []int{23, 24, 25, 2*gpuWorkers + 1} {
			e.each(count, func(i int) error {
				_, err := e.roundTrip(whole(allCodecs[i%len(allCodecs)], generate(kinds[i%3], 3000+i)))
				return err
			})
		}
	}
	eachEngine(t, test)
	t.Run("two engines on one card", func(t *testing.T) { test(t, startEngine(t, Options{Mode: GPU, Devices: []int{0, 0}})) })
}

func TestKeysDifferWithinABatch(t *testing.T) {
	eachEngine(t, func(_ *testing.T, e engine) {
		e.each(64, func(i int) error {
			key := protocol.Key(generate(sample.Random, 32+i))
			_, err := e.inBuffers(whole(protocol.None, generate(sample.Text, 100)), func(f *protocol.Frame) error {
				if _, err := e.Seal(NewSealer(key), f); err != nil {
					return err
				}
				if err := new(protocol.Coder).Open(&key, &protocol.Frame{Sealed: bytes.Clone(f.Sealed)}); err != nil {
					return err
				}
				_, err := e.Open(&key, f)
				return err
			})
			return err
		})
	})
}

// With nothing left to choose, an engine's frame is x/crypto's byte for byte, padding included.
func TestStoredFramesEqualTheReference(t *testing.T) {
	eachEngine(t, func(_ *testing.T, e engine) {
		sizes := []int{0, 1, 15, 47, 8191, protocol.BlockSize - 48, protocol.BlockSize - 32, protocol.ChunkSize}
		e.each(2*len(sizes), func(i int) error {
			fill := []func([]byte, uint64){sample.Random, pattern(func(int, *rand.Rand) int { return 0xff })}[i%2]
			f, err := e.seal(whole(protocol.None, generate(fill, sizes[i/2])))
			if err == nil && !bytes.Equal(f.Sealed, encipher(decipher(referenceSeal(f).Sealed), f.Number)) {
				return fmt.Errorf("%s: the sealed bytes differ", describe(f))
			}
			return err
		})
	})
}

func TestHashesEqualBLAKE3(t *testing.T) {
	eachEngine(t, func(t *testing.T, e engine) {
		for _, size := range []int{0, 1, 1025, 7 << 10, protocol.ChunkSize} {
			content := generate(sample.Random, size)
			if f, err := e.seal(whole(protocol.None, content)); err != nil || f.Pieces[0].Hash != blake3.Sum256(content) {
				t.Errorf("%d bytes: wrong hash, or %v", size, err)
			}
		}
	})
}

func TestOfficialBLAKE3Vectors(t *testing.T) {
	var vectors struct {
		Cases []struct {
			Length int `json:"input_len"`
			Hash   string
		}
	}
	if err := json.Unmarshal(testtree.RealData(t, "vectors/blake3_test_vectors.json"), &vectors); err != nil || len(vectors.Cases) == 0 {
		t.Fatalf("no vectors: %v", err)
	}
	eachEngine(t, func(_ *testing.T, e engine) {
		e.each(len(vectors.Cases), func(i int) error {
			c := vectors.Cases[i]
			f, err := e.seal(whole(protocol.None, generate(pattern(func(i int, _ *rand.Rand) int { return i % 251 }), c.Length)))
			if got := hex.EncodeToString(f.Pieces[0].Hash[:]); err == nil && got != c.Hash[:64] {
				return fmt.Errorf("%d bytes hash to %s, want %s", c.Length, got, c.Hash[:64])
			}
			return err
		})
	})
}

func (e engine) ratio(codec protocol.Codec, data []byte) float64 {
	chunks := slices.Collect(slices.Chunk(data, protocol.ChunkSize))
	var sealed atomic.Int64
	e.each(len(chunks), func(i int) error {
		f, err := e.roundTrip(whole(codec, chunks[i]))
		sealed.Add(int64(len(f.Sealed)))
		return err
	})
	return float64(len(data)) / float64(sealed.Load())
}

func TestRatios(t *testing.T) {
	const size = 4 * protocol.BlockSize
	weights := generate(sample.Weights, size+1)
	entropy := []protocol.Codec{protocol.Huffman, protocol.RANS}
	eachEngine(t, func(t *testing.T, e engine) {
		for _, c := range []struct {
			name   string
			data   []byte
			codecs []protocol.Codec
			least  float64
		}{
			{"random", generate(sample.Random, size), allCodecs, 0.999},
			{"weights", weights[:size], entropy, 1.45},
			{"weights at an odd offset", weights[1:], entropy, 1.45},
			{"four planes", generate(kinds[4], size), entropy, 2.25},
			{"text", generate(sample.Text, size), allCodecs[1:], 1.4},
			{"zeros", make([]byte, size), allCodecs[1:], 200},
		} {
			for _, codec := range c.codecs {
				if ratio := e.ratio(codec, c.data); ratio < c.least {
					t.Errorf("%v on %s: ratio %.4f, want at least %v", codec, c.name, ratio, c.least)
				}
			}
		}
	})
}

func TestRatioOnRealWeights(t *testing.T) {
	weights := testtree.RealData(t, "weights/rwkv5-bf16.safetensors")
	eachEngine(t, func(t *testing.T, e engine) {
		for _, codec := range []protocol.Codec{protocol.Huffman, protocol.RANS} {
			ratio := e.ratio(codec, weights)
			t.Logf("%v: ratio %.4f", codec, ratio)
			if ratio < 1.45 {
				t.Error("want at least 1.45")
			}
		}
	})
}
