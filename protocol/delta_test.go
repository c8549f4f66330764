package protocol

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"slices"
	"testing"

	"github.com/warp/warp/internal/sample"
	"github.com/warp/warp/internal/testtree"
)

var dtypeSizes = map[string]int{"BF16": 2, "F16": 2, "F32": 4, "F8_E4M3": 1, "F8_E5M2": 1, "I8": 1}

func againstBase(content, base []byte, extents ...Extent) *Frame {
	return &Frame{Codec: RANS, Pieces: []Piece{{Length: len(content), Whole: true}}, Content: content, Base: base, Extents: extents}
}

func stepFrame(dtype string, size int, deviation float64) *Frame {
	base, content := sample.Step(dtype, size/dtypeSizes[dtype], deviation, 1)
	return againstBase(content, base, Extent{Length: size, Tensor: 5, DType: dtype})
}

// deltaRoundTrip returns the size of the sealed frame.
func deltaRoundTrip(t testing.TB, c *Coder, f *Frame) int {
	t.Helper()
	c.Seal(frameKey, f)
	preview, ok := Peek(frameKey, f.Sealed)
	got := &Frame{Sealed: bytes.Clone(f.Sealed), Base: f.Base}
	if err := c.Open(frameKey, got); err != nil || !bytes.Equal(got.Content, f.Content) || !slices.Equal(got.Pieces, f.Pieces) {
		t.Fatalf("the frame does not come back: %v", err)
	}
	if want := joinExtents(f.Extents, f.Pieces); !ok || !slices.Equal(preview.Extents, want) || !slices.Equal(got.Extents, want) {
		t.Fatalf("Peek finds the extents %v, Open %v, want %v", preview.Extents, got.Extents, want)
	}
	return len(f.Sealed)
}

func TestDifferencesOfRealCheckpoints(t *testing.T) {
	base := testtree.RealData(t, "checkpoints/base.safetensors")
	header := 8 + int(binary.LittleEndian.Uint64(base))
	for name, want := range map[string]float64{"rl-step": 290, "fine-tuned": 4.45, "pretrained-on": 2.41} {
		content, sent := testtree.RealData(t, "checkpoints/"+name+".safetensors"), 0
		for start := 0; start < len(content); start += ChunkSize {
			end := min(start+ChunkSize, len(content))
			f := againstBase(content[start:end], base[start:end], Extent{Length: end - start, Offset: int64(start), DType: "BF16"})
			if start == 0 {
				f.Extents = []Extent{{Length: header}, {Start: header, Length: end - header, Tensor: 1, DType: "BF16"}}
			}
			sent += deltaRoundTrip(t, new(Coder), f)
		}
		ratio := float64(len(content)) / float64(sent)
		if t.Logf("%s: %d bytes, %.3f to 1", name, sent, ratio); ratio < want {
			t.Errorf("%s: want %v to 1", name, want)
		}
	}
}

func TestTheSmallerOfDifferenceAndContentGoes(t *testing.T) {
	var c Coder
	weights, text := sampled(sample.Weights, ChunkSize), sampled(sample.Text, ChunkSize+1)
	for name, f := range map[string]*Frame{
		"unrelated weights": againstBase(weights, sampled(sample.Random, ChunkSize), Extent{Length: ChunkSize, DType: "BF16"}),
		"shifted text":      againstBase(text[1:], text[:ChunkSize], Extent{Length: ChunkSize}),
		"zeros":             againstBase(make([]byte, ChunkSize), weights, Extent{Length: ChunkSize, DType: "F32"}),
		"one byte":          againstBase([]byte{1}, []byte{1}, Extent{Length: 1}),
	} {
		for _, f.Codec = range []Codec{RANS, Zstd} {
			with, without := *f, *f
			without.Extents = nil
			if a, b := deltaRoundTrip(t, &c, &with), deltaRoundTrip(t, &c, &without); a > b {
				t.Errorf("%s, %v: %d bytes with a base, %d without", name, f.Codec, a, b)
			}
		}
	}
}

func TestEqualContentCostsNextToNothing(t *testing.T) {
	for _, dtype := range []string{"BF16", "F32", "I64", ""} {
		content := sampled(sample.Random, ChunkSize)
		if size := deltaRoundTrip(t, new(Coder), againstBase(content, content, Extent{Length: ChunkSize, DType: dtype})); size > 112 {
			t.Errorf("%q: %d bytes", dtype, size)
		}
	}
}

func TestArraysOfUnknownTypeAreRecognized(t *testing.T) {
	for _, dtype := range []string{"BF16", "F32"} {
		typed, untyped := stepFrame(dtype, 1<<18, 1e-2), stepFrame(dtype, 1<<18, 1e-2)
		untyped.Extents[0].DType = ""
		if a, b := deltaRoundTrip(t, new(Coder), typed), deltaRoundTrip(t, new(Coder), untyped); b > a {
			t.Errorf("%s: %d bytes with its type, %d without", dtype, a, b)
		}
	}
}

func TestBF16ValuesSavedAsFP32CostLittleMore(t *testing.T) {
	widen := func(values []byte) (wide []byte) {
		for value := range slices.Chunk(values, 2) {
			wide = append(wide, 0, 0, value[0], value[1])
		}
		return wide
	}
	for _, deviation := range []float64{1e-5, 1e-2} {
		narrow := stepFrame("BF16", 1<<18, deviation)
		wide := againstBase(widen(narrow.Content), widen(narrow.Base), Extent{Length: 1 << 19, DType: "F32"})
		if a, b := deltaRoundTrip(t, new(Coder), narrow), deltaRoundTrip(t, new(Coder), wide); b > a*11/10 {
			t.Errorf("%d bytes as bf16, %d as fp32", a, b)
		}
	}
}

func TestExtentsJoinOnlyWithinAPiece(t *testing.T) {
	extents := []Extent{{Length: 8, DType: "F32"}, {Start: 8, Length: 8, Offset: 8}, {Start: 16, Length: 4, Offset: 16}}
	want := []Extent{{Length: 16}, extents[2]}
	if got := joinExtents(extents, []Piece{{Length: 16}, {Length: 4}}); !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func FuzzDelta(f *testing.F) {
	const size = 6000
	var c Coder
	for dtype := range dtypeSizes {
		for _, deviation := range []float64{1e-4, 0.3} {
			packed := make([]byte, size)
			f.Add(packed[:c.packer(delta).pack(packed, stepFrame(dtype, size, deviation))])
		}
	}
	base := stepFrame("BF16", size, 0).Base
	f.Fuzz(func(t *testing.T, packed []byte) {
		plaintext := slices.Concat(fields(size, 1, packingDelta, uint32(len(packed))), fields(0, 0, 0, 1<<31|size), junkPadded(packed))
		frame := &Frame{Sealed: envelope(1, plaintext), Base: base}
		Peek(frameKey, frame.Sealed)
		if err := c.Open(frameKey, frame); err != nil && !errors.Is(err, ErrMalformed) && !errors.Is(err, ErrWrongBase) {
			t.Fatalf("unclassified error: %v", err)
		}
	})
}

// BenchmarkDelta times all that an end does with a chunk: it hashes the base, and seals or opens.
func BenchmarkDelta(b *testing.B) {
	for _, step := range []struct {
		dtype     string
		deviation float64
	}{{"BF16", 2e-6}, {"BF16", 1.5e-5}, {"BF16", 5e-5}, {"BF16", 1e-2}, {"BF16", 0.1}, {"F16", 1e-2}, {"F32", 1e-4}, {"F8_E4M3", 1e-4}, {"F8_E4M3", 0.1}} {
		var c Coder
		f := stepFrame(step.dtype, ChunkSize, step.deviation)
		f.Cipher = AES // as between two CPUs
		size := deltaRoundTrip(b, &c, f)
		opened := &Frame{Base: f.Base}
		for way, work := range []func(){
			func() { c.Seal(frameKey, f) },
			func() { opened.Sealed = append(opened.Sealed[:0], f.Sealed...); _ = c.Open(frameKey, opened) },
		} {
			b.Run(fmt.Sprintf("%s/%g/%s", step.dtype, step.deviation, []string{"seal", "open"}[way]), func(b *testing.B) {
				b.SetBytes(ChunkSize)
				for b.Loop() {
					HashPiece(f.Pieces[0], f.Base)
					work()
				}
				b.ReportMetric(ChunkSize/float64(size), "ratio")
			})
		}
	}
}

// Every later release must open these frames, which hold a section of each type.
func TestStoredDifferencesOpen(t *testing.T) {
	for _, method := range []string{"sparse", "dense"} {
		sealed, err := os.ReadFile("testdata/v1/" + method + ".frame")
		testtree.Must(t, err)
		preview, _ := Peek(frameKey, sealed)
		// Open compares the content with the check in the frame.
		frame := &Frame{Sealed: sealed, Base: sampled(sample.Weights, preview.ContentLength)}
		if err := new(Coder).Open(frameKey, frame); err != nil || len(frame.Extents) != 7 {
			t.Errorf("%s: %d extents, %v", method, len(frame.Extents), err)
		}
	}
}
