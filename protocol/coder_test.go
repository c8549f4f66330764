package protocol

import (
	"bytes"
	"fmt"
	"runtime/debug"
	"slices"
	"testing"

	"github.com/zeebo/blake3"
	"pgregory.net/rapid"

	"github.com/warp/warp/internal/sample"
	"github.com/warp/warp/protocol/internal/planetest"
)

var (
	frameKey  = &Key{1, 2, 3, 31: 32}
	allCodecs = []Codec{None, Huffman, RANS, LZ4, Zstd}
	contents  = []struct {
		name string
		fill func([]byte, uint64)
	}{
		{"weights", sample.Weights},
		{"text", sample.Text},
		{"random", sample.Random},
		{"zeros", func(dst []byte, _ uint64) { clear(dst) }},
	}
)

func sampled(fill func([]byte, uint64), size int) []byte {
	data := make([]byte, size)
	fill(data, uint64(size))
	return data
}

func wholeFrame(codec Codec, content []byte) *Frame {
	return &Frame{Number: 1<<40 + 7, Codec: codec, Content: content, Pieces: []Piece{{Entry: 3, Length: len(content), Whole: true}}}
}

// roundTrip seals f, checks that it opens to the same, and returns its sealed size.
func roundTrip(t rapid.TB, c *Coder, f *Frame) int {
	t.Helper()
	content := bytes.Clone(f.Content)
	c.Seal(frameKey, f)
	opened := Frame{Sealed: f.Sealed}
	if err := c.Open(frameKey, &opened); err != nil {
		t.Fatalf("%v, %d bytes: %v", f.Codec, len(content), err)
	}
	if !bytes.Equal(f.Content, content) || !bytes.Equal(opened.Content, content) {
		t.Fatalf("%v, %d bytes: the content changed", f.Codec, len(content))
	}
	if opened.Number != f.Number || !slices.Equal(opened.Pieces, f.Pieces) {
		t.Fatalf("opened frame %d with %v, want %d with %v", opened.Number, opened.Pieces, f.Number, f.Pieces)
	}
	return len(f.Sealed)
}

func boundarySizes() (sizes []int) {
	for _, size := range []int{1, 16, 32, 64, 256, 1 << 10, 2 << 10, 8 << 10, 16 << 10, BlockSize, BlockSize + 1<<10, 3 * BlockSize} {
		sizes = append(sizes, size-1, size, size+1, size+2, size+3)
	}
	return append(sizes, ChunkSize-1, ChunkSize)
}

func TestRoundTripAroundBoundaries(t *testing.T) {
	var c Coder
	for _, content := range contents {
		for _, codec := range allCodecs {
			t.Run(fmt.Sprint(content.name, "/", codec), func(t *testing.T) {
				var sealed []byte
				for _, size := range boundarySizes() {
					f := wholeFrame(codec, sampled(content.fill, size))
					f.Sealed = sealed
					roundTrip(t, &c, f)
					sealed = f.Sealed
					if f.Pieces[0].Hash != blake3.Sum256(f.Content) {
						t.Errorf("%d bytes: wrong hash", size)
					}
				}
			})
		}
	}
}

func TestRoundTripOfMixedPieces(t *testing.T) {
	var c Coder
	sealed := make([]byte, MaxFrameSize)
	planetest.Check(t, func(t *rapid.T) {
		f := Frame{Number: rapid.Uint64().Draw(t, "number"), Codec: rapid.SampledFrom(allCodecs).Draw(t, "codec"), Sealed: sealed}
		for range rapid.IntRange(1, 40).Draw(t, "pieces") {
			start := NextPieceOffset(len(f.Content))
			p := Piece{Entry: rapid.Uint64().Draw(t, "entry"), Length: rapid.IntRange(0, min(200_000, ChunkSize-start)).Draw(t, "length")}
			if p.Whole = p.Length == 0 || rapid.Bool().Draw(t, "whole"); !p.Whole {
				p.Chunk = rapid.Uint32().Draw(t, "chunk")
			}
			data := sampled(rapid.SampledFrom(contents).Draw(t, "content").fill, p.Length)
			p.Hash = HashPiece(p, data)
			f.Pieces = append(f.Pieces, p)
			f.Content = append(append(f.Content, make([]byte, start-len(f.Content))...), data...)
		}
		want := slices.Clone(f.Pieces)
		roundTrip(t, &c, &f)
		if !slices.Equal(f.Pieces, want) {
			t.Fatal("wrong hashes")
		}
	})
}

func TestLargestFrameStaysInItsBuffers(t *testing.T) {
	var c Coder
	for _, codec := range allCodecs {
		sealed := make([]byte, MaxFrameSize)
		f := Frame{Codec: codec, Content: sampled(sample.Random, ChunkSize), Sealed: sealed[:0]}
		f.Pieces = slices.Repeat([]Piece{{Length: ChunkSize / MaxPieces}}, MaxPieces)
		if size := roundTrip(t, &c, &f); size != MaxFrameSize || &f.Sealed[0] != &sealed[0] {
			t.Errorf("%v: sealed %d bytes, or in other memory", codec, size)
		}
	}
}

// Content that barely compresses fills a block's room to the last byte.
func TestRoundTripAtTheEdgeOfShrinking(t *testing.T) {
	var c Coder
	sealed := make([]byte, MaxFrameSize)
	for _, codec := range allCodecs {
		for _, content := range contents {
			for size := 1; size < 1500; size += 1 + size/200 {
				f := wholeFrame(codec, sampled(content.fill, size))
				f.Sealed = sealed
				if got := roundTrip(t, &c, f); got > MinFrameSize+16+paddedSize(size) {
					t.Errorf("%v: %d bytes of %s grew to %d", codec, size, content.name, got)
				}
			}
		}
	}
}

func TestCoderAllocatesNothing(t *testing.T) {
	if build, ok := debug.ReadBuildInfo(); ok && slices.Contains(build.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		t.Skip("the race detector empties the libraries' pools")
	}
	var c Coder
	c.prepareCipher(frameKey, new(Frame))
	tag := make([]byte, tagSize)
	// The cipher allocates a little where it has no assembly.
	ciphers := 2 * testing.AllocsPerRun(10, func() { c.aead.Seal(tag[:0], c.nonce[:], nil, nil) })
	for _, content := range contents {
		for _, codec := range allCodecs {
			f := wholeFrame(codec, sampled(content.fill, ChunkSize)[:4*BlockSize+100])
			allocations := testing.AllocsPerRun(10, func() {
				c.Seal(frameKey, f)
				if err := c.Open(frameKey, f); err != nil {
					t.Fatal(err)
				}
			})
			if allocations > ciphers {
				t.Errorf("%s/%v: %v allocations", content.name, codec, allocations)
			}
		}
	}
}
