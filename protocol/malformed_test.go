package protocol

import (
	"bytes"
	"encoding/binary"
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"
	"golang.org/x/crypto/chacha20poly1305"
)

// The builders below write docs/frames.md by hand, without the Coder.

func fields(values ...uint32) []byte {
	b, _ := binary.Append(nil, binary.LittleEndian, values)
	return b
}

// junkPadded pads with bytes that are not zero, which a decoder must ignore.
func junkPadded(b []byte) []byte {
	return slices.Concat(b, bytes.Repeat([]byte{0xee}, -len(b)&15))
}

type described struct {
	kind uint32
	data []byte
}

func describe(tableSize int, parts ...described) []byte {
	table, data := make([]byte, tableSize), []byte(nil)
	for i, part := range parts {
		copy(table[4*i:], fields(part.kind<<24|uint32(len(part.data))))
		data = append(data, junkPadded(part.data)...)
	}
	return append(junkPadded(table), data...)
}

func oneBlock(length, kind uint32, data []byte) []byte {
	return slices.Concat(fields(length, 1, 0, 0), fields(9, 0, 0, 1<<31|length), describe(4, described{kind, data}))
}

func zstdPacked(length uint32, data []byte) []byte {
	return slices.Concat(fields(length, 1, 1, uint32(len(data))), fields(9, 0, 0, 1<<31|length), junkPadded(data))
}

func envelope(number uint64, plaintext []byte) []byte {
	header := fields(uint32(len(plaintext)+32), 0, uint32(number), uint32(number>>32))
	aead, _ := chacha20poly1305.New(frameKey[:])
	return aead.Seal(slices.Clone(header), append(fields(0), header[8:]...), plaintext, header)
}

// A plaintextCase holds either the content that it opens to or the cause for refusing it.
type plaintextCase struct {
	name      string
	plaintext []byte
	content   string
	cause     string
}

func headerCases() []plaintextCase {
	abc := describe(4, described{0, []byte("abc")})
	with := func(values ...uint32) []byte { return append(fields(values...), abc...) }
	const whole = 1 << 31
	return []plaintextCase{
		{"stored", with(3, 1, 0, 0, 9, 0, 0, whole|3), "abc", ""},
		{"last chunk", with(3, 1, 0, 0, 9, 0, 1<<32-1, 3), "abc", ""},
		{"empty", fields(0, 1, 0, 0, 9, 0, 0, whole), "", ""},
		{"empty piece first", with(3, 2, 0, 0, 8, 0, 0, whole, 9, 0, 0, whole|3), "abc", ""},
		{"long content", with(ChunkSize+1, 1, 0, 0, 9, 0, 0, ChunkSize+1), "", "over the limit"},
		{"no piece", with(3, 0, 0, 0), "", "piece count 0"},
		{"too many pieces", append(fields(0, 1025, 0, 0), bytes.Repeat(fields(9, 0, 0, whole), 1025)...), "", "piece count 1025"},
		{"missing piece", fields(0, 2, 0, 0, 9, 0, 0, whole), "", "2 pieces do not fit"},
		{"unknown packing", with(3, 1, 255, 0, 9, 0, 0, 3), "", "unknown packing 255"},
		{"zstd size with blocks", with(3, 1, 0, 32, 9, 0, 0, 3), "", "size 32 does not suit"},
		{"whole piece past chunk 0", with(3, 1, 0, 0, 9, 0, 1, whole|3), "", "chunk index 1"},
		{"empty chunk", fields(0, 1, 0, 0, 9, 0, 0, 0), "", "empty but not whole"},
		{"short pieces", with(3, 1, 0, 0, 9, 0, 0, 2), "", "cover 2"},
		{"long piece", with(3, 1, 0, 0, 9, 0, 0, whole-1), "", "ends past"},
		{"unpadded piece", with(3, 2, 0, 0, 8, 0, 0, 1, 9, 0, 0, 2), "", "piece 1 ends past"},
	}
}

func blockCases() []plaintextCase {
	run := strings.Repeat("a", 100)
	lz4 := []byte("\x1fa\x01\x00\x4b\x50aaaaa")
	a, b := described{1, []byte("a")}, described{1, []byte("b")}
	planes := func(kind uint32, parts ...described) []byte { return oneBlock(100, kind, describe(16, parts...)) }
	return []plaintextCase{
		{"no block table", fields(3, 1, 0, 0, 9, 0, 0, 3), "", "block table"},
		{"missing block data", oneBlock(100, 0, []byte(run))[:64], "", "do not fit"},
		{"trailing data", append(oneBlock(100, 0, []byte(run)), make([]byte, 16)...), "", "follow the last block"},
		{"unknown block kind", oneBlock(100, 5, lz4), "", "unknown kind 5"},
		{"short stored block", oneBlock(101, 0, []byte(run)), "", "kind 0 cannot take"},
		{"long stored block", oneBlock(99, 0, []byte(run)), "", "kind 0 cannot take"},

		{"lz4", oneBlock(100, 1, lz4), run, ""},
		{"lz4 too short", oneBlock(101, 1, lz4), "", "LZ4"},
		{"lz4 too long", oneBlock(99, 1, lz4), "", "LZ4"},
		{"lz4 empty", oneBlock(100, 1, nil), "", "LZ4"},
		{"lz4 offset 0", oneBlock(100, 1, []byte("\x1fa\x00\x00\x4b\x50aaaaa")), "", "LZ4"},
		{"lz4 offset before the block", oneBlock(100, 1, []byte("\x1fa\x02\x00\x4b\x50aaaaa")), "", "LZ4"},
		{"lz4 not smaller", oneBlock(3, 1, []byte("\x30abc")), "", "kind 1 cannot take"},

		{"one plane", planes(2, a), run, ""},
		{"two planes", planes(3, b, described{0, []byte(run[:50])}), strings.Repeat("ba", 50), ""},
		{"four uneven planes", oneBlock(102, 4, describe(16, a, b, b, b)), strings.Repeat("abbb", 25) + "ab", ""},
		{"planes not smaller", oneBlock(32, 2, describe(16, a)), "", "kind 2 cannot take"},
		{"no plane table", oneBlock(100, 2, make([]byte, 15)), "", "plane table"},
		{"unused descriptor", planes(2, a, described{1, nil}), "", "unused plane 1"},
		{"unpadded plane", oneBlock(100, 2, describe(16, a)[:17]), "", "do not fit"},
		{"data after the planes", oneBlock(100, 2, append(describe(16, a), 0)), "", "follow the last plane"},
		{"unknown plane kind", planes(2, described{4, []byte("a")}), "", "plane 0: unknown kind 4"},
		{"short stored plane", planes(3, a, described{0, []byte(run[:49])}), "", "plane 1: kind 0 cannot take"},
		{"long stored plane", planes(3, a, described{0, []byte(run[:51])}), "", "plane 1: kind 0 cannot take"},
		{"empty constant", planes(2, described{1, nil}), "", "plane 0: kind 1 cannot take"},
		{"long constant", planes(2, described{1, []byte("aa")}), "", "plane 0: kind 1 cannot take"},
		{"huffman not smaller", planes(3, a, described{2, make([]byte, 50)}), "", "plane 1: kind 2 cannot take"},
		{"rans not smaller", planes(3, a, described{3, make([]byte, 50)}), "", "plane 1: kind 3 cannot take"},
		{"bad huffman", oneBlock(1000, 2, describe(16, described{2, make([]byte, 200)})), "", "Kraft"},
		{"bad rans", oneBlock(1000, 2, describe(16, described{3, make([]byte, 200)})), "", "sum to 0"},
	}
}

func zstdCases() []plaintextCase {
	const magic, skippable = "\x28\xb5\x2f\xfd", "\x50\x2a\x4d\x18\x00\x00\x00\x00"
	const window1MiB, lastRaw, run128KiB = "\x00\x50", "\x19\x00\x00abc", "\x02\x00\x10a"
	const abc = magic + window1MiB + lastRaw
	encoder, _ := zstd.NewWriter(nil, zstd.WithEncoderCRC(true), zstd.WithEncoderConcurrency(1))
	checked := encoder.EncodeAll([]byte("abc"), nil)
	packed := func(length uint32, data string) []byte { return zstdPacked(length, []byte(data)) }
	return []plaintextCase{
		{"zstd", packed(3, abc), "abc", ""},
		{"zstd with a checksum", zstdPacked(3, checked), "abc", ""},
		{"zstd with runs", packed(1<<17+3, magic+window1MiB+run128KiB+lastRaw), strings.Repeat("a", 1<<17) + "abc", ""},
		{"zstd wrong checksum", zstdPacked(3, bytes.Replace(checked, []byte("abc"), []byte("abd"), 1)), "", "CRC"},
		{"zstd empty", packed(0, ""), "", "zstd header"},
		{"zstd too short", packed(4, abc), "", "decodes to 3"},
		{"zstd too long", packed(2, abc), "", "decodes to 3"},
		{"zstd bomb", packed(3, magic+window1MiB+strings.Repeat(run128KiB, 100_000)+lastRaw), "", "exceeds"},
		{"zstd large window", packed(3, magic+"\x00\x51"+lastRaw), "", "window"},
		{"zstd dictionary", packed(3, magic+"\x01\x50\x07"+lastRaw), "", "dictionary"},
		{"zstd cut short", packed(3, abc[:len(abc)-1]), "", "one frame"},
		{"zstd twice", packed(6, abc+abc), "", "one frame"},
		{"zstd after a skippable frame", packed(3, skippable+abc), "", "one frame"},
		{"zstd before a skippable frame", packed(3, abc+skippable), "", "one frame"},
		{"zstd missing data", packed(3, abc)[:32], "", "size 12 does not suit"},
		{"zstd trailing data", append(packed(3, abc), make([]byte, 16)...), "", "size 12 does not suit"},
	}
}

func plaintextCases() []plaintextCase {
	return slices.Concat(headerCases(), blockCases(), zstdCases())
}

func TestOpenKeepsEachRule(t *testing.T) {
	var c Coder
	for _, test := range plaintextCases() {
		f := Frame{Sealed: envelope(5, test.plaintext)}
		switch err := c.Open(frameKey, &f); {
		case test.cause == "" && (err != nil || string(f.Content) != test.content):
			t.Errorf("%s: got %.50q, %v", test.name, f.Content, err)
		case test.cause != "" && (!errors.Is(err, ErrMalformed) || !strings.Contains(err.Error(), test.cause)):
			t.Errorf("%s: got %v, want an error about %q", test.name, err, test.cause)
		}
	}
}
