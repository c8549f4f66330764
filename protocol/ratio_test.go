package protocol

import (
	"slices"
	"testing"

	"github.com/warp/warp/internal/sample"
	"github.com/warp/warp/internal/testtree"
)

func wantRatio(t *testing.T, data []byte, least float64, codecs ...Codec) {
	t.Helper()
	var c Coder
	for _, codec := range codecs {
		sealed := 0
		for chunk := range slices.Chunk(data, ChunkSize) {
			sealed += roundTrip(t, &c, wholeFrame(codec, chunk))
		}
		ratio := float64(len(data)) / float64(sealed)
		t.Logf("%v: %.4f", codec, ratio)
		if ratio < least {
			t.Errorf("%v: the ratio is under %v", codec, least)
		}
	}
}

func TestIncompressibleDataBarelyGrows(t *testing.T) {
	wantRatio(t, sampled(sample.Random, ChunkSize), 1/1.001, allCodecs...)
}

func TestWeightsShrinkAtAnyAlignment(t *testing.T) {
	for offset := range 4 {
		wantRatio(t, sampled(sample.Weights, ChunkSize)[offset:], 1.45, Huffman, RANS)
	}
	wantRatio(t, sampled(sample.Weights, ChunkSize), 1.25, Zstd)
}

func TestTextShrinks(t *testing.T) {
	text := sampled(sample.Text, ChunkSize)
	wantRatio(t, text, 1.6, Huffman, RANS, LZ4)
	wantRatio(t, text, 2.5, Zstd)
}

func TestRealDataShrinks(t *testing.T) {
	for name, least := range map[string]float64{
		"weights/rwkv5-bf16.safetensors":      1.45,
		"weights/rwkv7-bf16.safetensors":      1.38,
		"weights/rwkv5-fp16.safetensors":      1.10,
		"weights/rwkv5-fp32.safetensors":      1.15,
		"weights/silero-vad-fp32.safetensors": 1.15,
		"corpus/lcet10.txt":                   1.65,
		"corpus/fireworks.jpeg":               1 / 1.001,
	} {
		t.Run(name, func(t *testing.T) { wantRatio(t, testtree.RealData(t, name), least, Huffman, RANS) })
	}
}
