package accel

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync/atomic"
	"testing"

	"github.com/warp/warp/internal/sample"
	"github.com/warp/warp/protocol"
)

// Offsets in the plaintext of a frame with one piece and up to four blocks.
const (
	atPieceCount      = 4
	atPacking         = 8
	atChunk           = 24
	atPieceLength     = 28
	atBlockDescriptor = 32
	atBlock           = 48
	atFirstPlane      = 64
)

// expectRefusals checks that each frame is refused, and that a sound one beside it is not.
func (e engine) expectRefusals(want error, frames map[string][]byte) {
	sound := referenceSeal(whole(protocol.RANS, generate(sample.Weights, 4000)))
	var names []string
	for name := range frames {
		names = append(names, name)
	}
	e.each(2*len(names), func(i int) error {
		if i%2 == 0 {
			got, err := e.open(sound.Sealed)
			return errors.Join(err, same(got, sound))
		}
		if _, err := e.open(frames[names[i/2]]); !errors.Is(err, want) {
			return fmt.Errorf("%s: got error %q, want %q", names[i/2], fmt.Sprint(err), want.Error())
		}
		return nil
	})
}

func TestDamagedFramesAreRefused(t *testing.T) {
	sealed := referenceSeal(whole(protocol.Huffman, generate(sample.Weights, 2*protocol.BlockSize))).Sealed
	frames := map[string][]byte{"empty": nil, "cut short": sealed[:len(sealed)-16], "only a header": sealed[:16]}
	for _, at := range []int{0, 7, 8, 15, 16, 20, 24, 32, 100, protocol.BlockSize + 16, len(sealed) - 17, len(sealed) - 16, len(sealed) - 1} {
		damaged := bytes.Clone(sealed)
		damaged[at] ^= 1 << (at % 8)
		frames[fmt.Sprint("a flipped bit in byte ", at)] = damaged
	}
	eachEngine(t, func(_ *testing.T, e engine) { e.expectRefusals(protocol.ErrForged, frames) })
}

func plaintextOf(codec protocol.Codec, content []byte) []byte {
	return decipher(referenceSeal(whole(codec, content)).Sealed)
}

func TestMalformedFramesAreRefused(t *testing.T) {
	text := generate(sample.Text, 8000)
	frames := map[string][]byte{}
	add := func(name string, codec protocol.Codec, at int, change func(uint32) uint32) {
		plaintext := plaintextOf(codec, text)
		binary.LittleEndian.PutUint32(plaintext[at:], change(binary.LittleEndian.Uint32(plaintext[at:])))
		frames[name] = encipher(plaintext, 0)
	}
	set := func(value uint32) func(uint32) uint32 { return func(uint32) uint32 { return value } }
	plus := func(value uint32) func(uint32) uint32 { return func(old uint32) uint32 { return old + value } }
	add("content too long", protocol.None, 0, set(protocol.ChunkSize+1))
	add("content longer than its pieces", protocol.None, 0, plus(1))
	add("no pieces", protocol.None, atPieceCount, set(0))
	add("more pieces than fit", protocol.None, atPieceCount, set(protocol.MaxPieces))
	add("a count that overflows", protocol.None, atPieceCount, set(1<<28+1))
	add("unknown packing", protocol.None, atPacking, set(255))
	add("a zstd size for blocks", protocol.None, atPacking+4, set(1))
	add("a whole piece with an index", protocol.None, atChunk, set(1))
	add("a huge piece", protocol.None, atPieceLength, set(1<<32-1))
	add("unknown block kind", protocol.Huffman, atBlockDescriptor, plus(3<<24))
	add("a block past the end", protocol.Huffman, atBlockDescriptor, plus(1<<23))
	add("a short stored block", protocol.None, atBlockDescriptor, set(7999))
	add("unknown plane kind", protocol.Huffman, atBlock, plus(2<<24))
	add("a plane past the end", protocol.Huffman, atBlock, plus(1024))
	add("a descriptor for no plane", protocol.Huffman, atBlock+12, set(1<<24|1))
	add("too many codes", protocol.Huffman, atFirstPlane, set(0x11111111))
	add("a code too long", protocol.Huffman, atFirstPlane, set(12))
	add("an incomplete code", protocol.Huffman, atFirstPlane+'e'/2, set(0))
	add("streams past the end", protocol.Huffman, atFirstPlane+128, set(1<<32-1))
	add("a stream's end moved", protocol.Huffman, atFirstPlane+128, plus(1<<16-1))
	add("a wrong sum of frequencies", protocol.RANS, atFirstPlane+32, plus(1))
	add("a frequency of zero", protocol.RANS, atFirstPlane+32, func(two uint32) uint32 { return two>>16 + two&0xffff })
	add("a changed word", protocol.RANS, atFirstPlane+1000, plus(1))
	add("a match before the block", protocol.LZ4, atBlock, set(0xffff00))
	add("a match at distance zero", protocol.LZ4, atBlock, set(0x4110))
	add("literals past the end", protocol.LZ4, atBlock, set(1<<32-1))
	frames["bytes after the last block"] = encipher(append(plaintextOf(protocol.None, text), make([]byte, 16)...), 0)
	eachEngine(t, func(_ *testing.T, e engine) { e.expectRefusals(protocol.ErrMalformed, frames) })
}

// No encoder mixes the two coders in one block, but the format allows it.
func TestBlockWithBothCoders(t *testing.T) {
	content := generate(kinds[5], protocol.BlockSize)
	huffman, rans := plaintextOf(protocol.Huffman, content), plaintextOf(protocol.RANS, content)
	secondPlane := func(p []byte) int {
		return atFirstPlane + protocol.NextPieceOffset(int(binary.LittleEndian.Uint16(p[atBlock:])))
	}
	mixed := slices.Concat(huffman[:secondPlane(huffman)], rans[secondPlane(rans):])
	copy(mixed[atBlock+4:], rans[atBlock+4:atBlock+8])
	binary.LittleEndian.PutUint32(mixed[atBlockDescriptor:], 3<<24|uint32(len(mixed)-atBlock))
	eachEngine(t, func(t *testing.T, e engine) {
		if f, err := e.open(encipher(mixed, 0)); err != nil || !bytes.Equal(f.Content, content) {
			t.Errorf("wrong content, or %v", err)
		}
	})
}

// mutate favours the start, where the tables are, and the end, where the streams run out.
func mutate(plaintext []byte, r *rand.Rand) []byte {
	plaintext = bytes.Clone(plaintext)
	for range 1 + r.IntN(2) {
		at := r.IntN(min(len(plaintext), []int{atFirstPlane, 400, 24, len(plaintext)}[r.IntN(4)]))
		if r.IntN(4) == 0 {
			at = len(plaintext) - 1 - at
		}
		plaintext[at] = []byte{0, 0xff, plaintext[at] + 1, plaintext[at] - 1, byte(r.Int())}[r.IntN(5)]
	}
	return plaintext
}

func TestGPUAgreesWithCPUOnMutatedFrames(t *testing.T) {
	e := startEngine(t, Options{Mode: GPU})
	var plaintexts [][]byte
	for i, fill := range kinds {
		for _, codec := range blockCodecs[1:] {
			plaintexts = append(plaintexts, plaintextOf(codec, generate(fill, 1500+701*i)))
		}
	}
	plaintexts = append(plaintexts, plaintextOf(protocol.Huffman, generate(sample.Text, protocol.BlockSize+99)))
	count := 20_000
	if testing.Short() {
		count = 1000
	}
	var refused atomic.Int64
	e.each(count, func(i int) error {
		sealed := encipher(mutate(plaintexts[i%len(plaintexts)], rand.New(rand.NewPCG(uint64(i), 0))), uint64(i))
		want, wantErr := referenceOpen(sealed)
		got, err := e.open(sealed)
		if wantErr != nil && errors.Is(err, protocol.ErrMalformed) {
			refused.Add(1)
			return nil
		}
		if err := errors.Join(err, wantErr, same(got, want)); err != nil {
			return fmt.Errorf("mutation %d: %w", i, err)
		}
		return nil
	})
	if share := float64(refused.Load()) / float64(count); share < 0.2 || share > 0.9 {
		t.Errorf("%.0f%% of the mutations were refused, so one outcome is hardly tested", 100*share)
	}
}
