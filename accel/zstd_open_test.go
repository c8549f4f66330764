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

	"github.com/klauspost/compress/zstd"

	"github.com/warp/warp/internal/sample"
	"github.com/warp/warp/protocol"
)

// atPacked is the offset of the packed content in the plaintext of a frame with one piece.
const atPacked = 32

// A zstdFrame is Zstandard data, and the length that its envelope claims for it.
type zstdFrame struct {
	name   string
	length int
	packed []byte
}

func (z zstdFrame) sealed() []byte {
	var plaintext []byte
	for _, field := range []uint32{uint32(z.length), 1, 1, uint32(len(z.packed)), 0, 0, 0, 1<<31 | uint32(z.length)} {
		plaintext = binary.LittleEndian.AppendUint32(plaintext, field)
	}
	return encipher(slices.Concat(plaintext, z.packed, make([]byte, -len(z.packed)&15)), 0)
}

// zstdIn returns the Zstandard data in a frame of one piece, or nil if it has blocks.
func zstdIn(sealed []byte) []byte {
	plaintext := decipher(sealed)
	if plaintext[atPacking] == 0 {
		return nil
	}
	return plaintext[atPacked:][:binary.LittleEndian.Uint32(plaintext[atPacking+4:])]
}

// An outcome is what became of a frame on the GPU engine.
type outcome int

const (
	decoded  outcome = iota
	declined         // and opened by the CPU
	refused
)

func (o outcome) String() string { return [...]string{"decoded", "declined", "refused"}[o] }

// openZstd fails unless the engine does as the reference does.
func (e engine) openZstd(z zstdFrame) (outcome, error) {
	sealed, result := z.sealed(), declined
	want, wantErr := referenceOpen(sealed)
	got, err := e.inBuffers(protocol.Frame{Sealed: sealed}, func(f *protocol.Frame) error {
		onGPU, err := e.Open(&testKey, f)
		if onGPU {
			result = decoded
		}
		return err
	})
	if wantErr != nil && errors.Is(err, protocol.ErrMalformed) {
		return refused, nil
	}
	if err := errors.Join(err, wantErr, same(got, want)); err != nil {
		return result, fmt.Errorf("%s was %v: %w", z.name, result, err)
	}
	return result, nil
}

func expectZstd(t *testing.T, want outcome, frames []zstdFrame) {
	eachEngine(t, func(_ *testing.T, e engine) {
		e.each(len(frames), func(i int) error {
			got, err := e.openZstd(frames[i])
			if err == nil && got != want && (e.options.Mode == GPU || got == refused || want == refused) {
				return fmt.Errorf("%s was %v, want %v", frames[i].name, got, want)
			}
			return err
		})
	})
}

func fromLibrary(t *testing.T, contents [][]byte, options ...zstd.EOption) (frames []zstdFrame) {
	defaults := []zstd.EOption{zstd.WithEncoderConcurrency(1), zstd.WithEncoderCRC(false), zstd.WithWindowSize(protocol.ChunkSize)}
	encoder, err := zstd.NewWriter(nil, append(defaults, options...)...)
	if err != nil {
		t.Fatal(err)
	}
	for i, content := range contents {
		frames = append(frames, zstdFrame{fmt.Sprint("content ", i), len(content), encoder.EncodeAll(content, nil)})
	}
	return frames
}

func TestZstdFromTheLibrary(t *testing.T) {
	expectZstd(t, decoded, fromLibrary(t, zstdContents(), zstd.WithEncoderLevel(zstd.SpeedBetterCompression)))
}

func TestZstdFromTheProgram(t *testing.T) {
	settings := [][]string{{"--fast=3"}, {"-1"}, {"-3"}, {"-9"}, {"-19"}, {"-7", "--zstd=wlog=10"}, {"-19", "--target-compressed-block-size=1400"}}
	var frames []zstdFrame
	for i, content := range zstdContents() {
		args := append([]string{"--no-check", "--zstd=wlog=20"}, settings[i%len(settings)]...)
		if i%2 == 0 {
			args = append(args, fmt.Sprint("--stream-size=", len(content)))
		}
		frames = append(frames, zstdFrame{fmt.Sprint("content ", i, args), len(content), zstdProgram(t, content, args...)})
	}
	expectZstd(t, decoded, frames)
}

// The kinds of block, and the descriptors of the smallest and the largest window.
const (
	rawBlock, runBlock, codedBlock = 0, 1, 2
	window1K, window1M             = 0, 10 << 3
)

func zstdBlock(kind, size int, data ...byte) []byte {
	return append(binary.LittleEndian.AppendUint32(nil, uint32(size<<3|kind<<1))[:3], data...)
}

// sequenceBlock has a run of literals, and sequences that all have the given symbols. Only the
// extra bits are left for the stream, which must fit its last byte.
func sequenceBlock(literals, count int, literalLength, offset, matchLength, stream byte) []byte {
	data := []byte{byte(literals<<4 | 0b1101), byte(literals >> 4), byte(literals >> 12), 'x'}
	if count < 0x7f00 {
		data = append(data, byte(128+count>>8), byte(count))
	} else {
		data = binary.LittleEndian.AppendUint16(append(data, 255), uint16(count-0x7f00))
	}
	data = append(data, 0b01_01_01_00, literalLength, offset, matchLength, stream)
	return zstdBlock(codedBlock, len(data), data...)
}

func assemble(name string, length int, window byte, blocks ...[]byte) zstdFrame {
	packed := slices.Concat([]byte{0x28, 0xb5, 0x2f, 0xfd, 0, window}, slices.Concat(blocks...))
	packed[len(packed)-len(blocks[len(blocks)-1])] |= 1
	return zstdFrame{name, length, packed}
}

// These are what encoders seldom or never write.
func TestZstdAtTheFormatsEdges(t *testing.T) {
	start, empty := zstdBlock(rawBlock, 16, []byte("0123456789abcdef")...), zstdBlock(rawBlock, 0)
	third, oneLess := sequenceBlock(1, 1, 1, 1, 2, 0b11), sequenceBlock(0, 2, 0, 1, 2, 0b111)
	densest := slices.Repeat([][]byte{sequenceBlock(0, 43690, 0, 0, 0, 1)}, 8)
	far := zstdBlock(codedBlock, 8, 0, 1, 0b01_01_01_00, 0, 10, 0, 4, 0b100) // 1,025 back
	kibibyte := zstdBlock(runBlock, 1024, 'r')
	expectZstd(t, decoded, []zstdFrame{
		assemble("no content", 0, window1K, empty),
		assemble("empty blocks", 16, window1K, empty, start, zstdBlock(runBlock, 0, 1), zstdBlock(codedBlock, 2, 0, 0)),
		assemble("distances through blocks", 16+6+10+1024+10+6, window1K, start, third, oneLess, kibibyte, oneLess, third),
		assemble("the most sequences", protocol.ChunkSize, window1M, append([][]byte{start}, densest...)...),
		assemble("a far match", 16+1024+3, window1K+1, start, kibibyte, far),
		assemble("the most blocks", 16, window1K, append(slices.Repeat([][]byte{empty}, 1023), start)...),
	})
	expectZstd(t, declined, append(fromLibrary(t, [][]byte{generate(table, 999)}, zstd.WithEncoderCRC(true)),
		assemble("very many blocks", 16, window1K, append(slices.Repeat([][]byte{empty}, 1024), start)...)))
	sound := assemble("", 16, window1K, start).packed
	expectZstd(t, refused, []zstdFrame{
		{"no data", 0, nil},
		{"two frames", 32, slices.Concat(sound, sound)},
		{"a frame cut short", 16, sound[:len(sound)-1]},
		assemble("too little content", 17, window1K, start),
		assemble("too much content", 15, window1K, start),
		assemble("a window too large", 16, window1M+1, start),
		assemble("a block larger than the window", 1025, window1K, zstdBlock(runBlock, 1025, 0)),
		assemble("a match before the content", 6, window1K, third),
		assemble("too few literals", 16+6, window1K, start, sequenceBlock(0, 1, 1, 1, 2, 0b11)),
		assemble("bits left over", 16+6, window1K, start, sequenceBlock(1, 1, 1, 1, 2, 0b110)),
		assemble("too few bits", 16+3*999, window1M, start, sequenceBlock(0, 999, 0, 3, 0, 1)),
		assemble("too many sequences", protocol.ChunkSize, window1M, slices.Concat([][]byte{start}, densest, densest)...),
		assemble("no table to repeat", 16+3, window1K, start, zstdBlock(codedBlock, 4, 0, 1, 0b11_11_11_00, 1)),
		assemble("no tree to repeat", 1, window1K, zstdBlock(codedBlock, 5, 0x13, 0x40, 0, 2, 0)),
	})
}

func TestGPUAgreesWithCPUOnMutatedZstd(t *testing.T) {
	e := startEngine(t, Options{Mode: GPU})
	contents := [][]byte{generate(table, 200), generate(table, 3500), generate(sample.Text, 4000), generate(kinds[6], 2500), generate(sample.Weights, 3000)}
	// A small window makes several blocks, which share their codes.
	frames := fromLibrary(t, contents, zstd.WithEncoderLevel(zstd.SpeedBetterCompression), zstd.WithWindowSize(1024))
	for _, content := range contents {
		f, err := e.seal(whole(protocol.Zstd, content))
		if err != nil {
			t.Fatal(err)
		}
		frames = append(frames, zstdFrame{length: len(content), packed: zstdIn(f.Sealed)})
	}
	count := 10_000
	if testing.Short() {
		count = 300
	}
	var outcomes [refused + 1]atomic.Int64
	e.each(count, func(i int) error {
		z, r := frames[i%len(frames)], rand.New(rand.NewPCG(uint64(i), 0))
		z.name, z.packed = fmt.Sprint("mutation ", i), bytes.Clone(z.packed)
		// Half of them start somewhere inside, where the later tables are.
		tail := z.packed[r.IntN(2)*r.IntN(len(z.packed)):]
		copy(tail, mutate(tail, r))
		result, err := e.openZstd(z)
		outcomes[result].Add(1)
		return err
	})
	onGPU, onCPU := outcomes[decoded].Load(), outcomes[declined].Load()
	t.Logf("of %d mutations, %d were decoded and %d declined", count, onGPU, onCPU)
	if share := float64(onGPU) / float64(count); share < 0.05 || share > 0.8 {
		t.Error("one outcome is hardly tested")
	}
}
