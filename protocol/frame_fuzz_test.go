package protocol

import (
	"bytes"
	"errors"
	"testing"

	"github.com/warp/warp/internal/sample"
)

// fuzzOpen seals what wrap makes of the fuzzer's input, as a hostile peer with the key could.
func fuzzOpen(f *testing.F, wrap func(length uint32, data []byte) []byte) {
	var c Coder
	dirty := [2]Frame{{Content: make([]byte, ChunkSize)}, {Content: make([]byte, ChunkSize)}}
	f.Fuzz(func(t *testing.T, length uint32, data []byte) {
		sealed := envelope(1, wrap(length, data))
		for i := range dirty {
			frame := &dirty[i]
			sample.Random(frame.Content[:min(length, ChunkSize)], uint64(i))
			frame.Sealed = bytes.Clone(sealed)
			if err := c.Open(frameKey, frame); errors.Is(err, ErrMalformed) || errors.Is(err, ErrForged) || errors.Is(err, ErrWrongBase) {
				return
			} else if err != nil {
				t.Fatalf("unclassified error: %v", err)
			}
		}
		if !bytes.Equal(dirty[0].Content, dirty[1].Content) {
			t.Fatal("the content depends on what its buffer held")
		}
	})
}

func FuzzPlaintext(f *testing.F) {
	for _, test := range plaintextCases() {
		if len(test.plaintext) < 1000 {
			f.Add(uint32(1000), test.plaintext)
		}
	}
	fuzzOpen(f, func(_ uint32, data []byte) []byte { return junkPadded(data) })
}

// addBlocks seeds a fuzzer with blocks whose kind travels in the top byte of their length.
func addBlocks(f *testing.F, codecs ...Codec) {
	var c blockCoder
	for _, content := range contents {
		for _, codec := range codecs {
			block, data := sampled(content.fill, 3001), make([]byte, 3000)
			kind, size := c.compress(data, block, codec)
			f.Add(uint32(kind<<24|len(block)), data[:size])
		}
	}
}

func FuzzPlanes(f *testing.F) {
	addBlocks(f, Huffman, RANS)
	fuzzOpen(f, func(length uint32, data []byte) []byte { return oneBlock(length%(1<<17), length>>24, data) })
}

func FuzzLZ4(f *testing.F) {
	addBlocks(f, LZ4)
	fuzzOpen(f, func(length uint32, data []byte) []byte { return oneBlock(length%(1<<17), blockLZ4, data) })
}

func FuzzZstd(f *testing.F) {
	var c zstdCoder
	for _, content := range contents {
		data := make([]byte, 3000)
		f.Add(uint32(len(data)), data[:c.pack(data, &Frame{Content: sampled(content.fill, len(data))})])
	}
	fuzzOpen(f, zstdPacked)
}
