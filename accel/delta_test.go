package accel

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/warp/warp/internal/sample"
	"github.com/warp/warp/protocol"
)

// No GPU engine codes differences, so each must leave them to the CPU, and say so.

const packingDelta = 3

var dtypes = []string{"BF16", "F16", "F32", "F8_E4M3", "F8_E5M2", "I8"}

func (e engine) openAgainst(sealed, base []byte) (protocol.Frame, error) {
	return e.inBuffers(protocol.Frame{Sealed: sealed, Base: base}, func(f *protocol.Frame) error {
		onGPU, err := e.Open(&testKey, f)
		e.checkPlace(onGPU, true)
		return err
	})
}

// mixedFrame holds arrays of any type and share of changes, at any offset, and bytes without a base.
func mixedFrame(r *rand.Rand, longest int) protocol.Frame {
	var content, base []byte
	var extents []protocol.Extent
	for range 1 + r.IntN(8) {
		added := generate(kinds[r.IntN(3)], r.IntN(2)*r.IntN(longest))
		content, base = append(content, added...), append(base, make([]byte, len(added))...)
		dtype := dtypes[r.IntN(len(dtypes))]
		before, after := sample.Step(dtype, 2000+r.IntN(longest), []float64{0, 1e-9, 1e-5, 1e-3, 0.02}[r.IntN(5)], r.Uint64())
		extents = append(extents, protocol.Extent{Start: len(content), Length: len(after), Tensor: r.Uint32(), Offset: r.Int64N(1 << 50), DType: dtype})
		content, base = append(content, after...), append(base, before...)
	}
	f := whole(allCodecs[r.IntN(len(allCodecs))], content)
	f.Base, f.Extents = base, extents
	return f
}

func TestDifferences(t *testing.T) {
	frames := make([]protocol.Frame, 60)
	if testing.Short() {
		frames = frames[:4]
	}
	r := rand.New(rand.NewPCG(5, 6))
	for i := range frames {
		frames[i] = mixedFrame(r, 1<<r.IntN(15))
	}
	for i, dtype := range dtypes[:2] {
		before, after := sample.Step(dtype, protocol.ChunkSize/2, []float64{3e-5, 1e-2}[i], 1)
		frames[i] = whole(protocol.RANS, after)
		frames[i].Base, frames[i].Extents = before, []protocol.Extent{{Length: protocol.ChunkSize, DType: dtype}}
	}
	eachEngine(t, func(_ *testing.T, e engine) {
		e.each(len(frames), func(i int) error {
			sealed, err := e.inBuffers(frames[i], func(f *protocol.Frame) error {
				onGPU, err := e.Seal(e.sealer, f)
				e.checkPlace(onGPU, true)
				return err
			})
			if err != nil || decipher(sealed.Sealed)[atPacking] != packingDelta {
				return fmt.Errorf("%s is not sealed as a difference: %w", describe(frames[i]), err)
			}
			got, err := e.openAgainst(sealed.Sealed, frames[i].Base)
			want := frames[i]
			want.Number = sealed.Number
			return errors.Join(err, same(got, referenceSeal(want)))
		})
	})
}

func TestAWrongBaseIsNamed(t *testing.T) {
	eachEngine(t, func(t *testing.T, e engine) {
		for _, deviation := range []float64{0, 1e-5, 1e-2} {
			before, after := sample.Step("BF16", 20_000, deviation, 1)
			f := whole(protocol.RANS, after)
			f.Base, f.Extents = before, []protocol.Extent{{Length: len(after), DType: "BF16"}}
			sealed, oneBit := referenceSeal(f).Sealed, bytes.Clone(before)
			oneBit[1000] ^= 1
			for i, base := range [][]byte{nil, before[2:], oneBit, make([]byte, len(before)), generate(sample.Random, len(before))} {
				if got, err := e.openAgainst(sealed, base); !errors.Is(err, protocol.ErrWrongBase) || got.Pieces[0].Entry != 7 {
					t.Errorf("deviation %v, base %d: %v", deviation, i, err)
				}
			}
		}
	})
}

// handWritten follows docs/frames.md for a frame whose content is "abcd".
func handWritten(parts ...string) []byte {
	hash := protocol.HashPiece(protocol.Piece{Whole: true}, []byte("abcd"))
	packed := hash[:8:8]
	for _, part := range parts {
		packed = append(packed, part...)
	}
	plaintext, _ := binary.Append(nil, binary.LittleEndian, []uint32{4, 1, packingDelta, uint32(len(packed)), 7, 0, 0, 1<<31 | 4})
	return encipher(slices.Concat(plaintext, packed, make([]byte, -len(packed)&15)), 1)
}

func TestMalformedDifferencesAreRefused(t *testing.T) {
	const extent, stored, run = "\x01\x00\x04keys\x00", "\x01\x02\x00\x04", "\x01\x00\x04"
	section := func(method, valueType byte, data string) []byte {
		return handWritten(extent, string([]byte{1, method, valueType, byte(len(data))}), run, data)
	}
	frames := map[string][]byte{
		"no extent":                 handWritten("\x00", stored, run, "abcd"),
		"too many extents":          handWritten("\x81\x08"),
		"an empty extent":           handWritten("\x01\x00\x00keys\x00", stored, run, "abcd"),
		"an extent past the end":    handWritten("\x01\x01\x04keys\x00", stored, run, "abcd"),
		"an offset over the limit":  handWritten("\x01\x00\x04keys\x81\x80\x80\x80\x80\x80\x80\x02", stored, run, "abcd"),
		"cut short":                 handWritten(extent),
		"no section":                handWritten(extent, "\x00", run),
		"too many sections":         handWritten(extent, "\x41"),
		"a section without a run":   handWritten(extent, "\x02\x02\x00\x04\x02\x00\x00", run, "abcd"),
		"a run of no section":       handWritten(extent, stored, "\x01\x01\x04", "abcd"),
		"runs that stop short":      handWritten(extent, stored, "\x01\x00\x03", "abcd"),
		"runs past the end":         handWritten(extent, stored, "\x02\x00\x04\x00\x01", "abcd"),
		"part of a value":           handWritten(extent, "\x02\x02\x06\x03\x02\x00\x01", "\x02\x00\x03\x01\x01", "abcd"),
		"too little data":           handWritten(extent, stored, run, "abc"),
		"too much data":             handWritten(extent, stored, run, "abcde"),
		"an unknown method":         section(5, 0, "abcd"),
		"an unknown type":           section(2, 7, "abcd"),
		"stored at another size":    section(2, 0, "abc"),
		"blocks without a table":    section(3, 0, "abcd"),
		"no zstd frame":             section(4, 0, "abcd"),
		"sparse, and empty":         section(0, 0, ""),
		"a stream past its section": section(0, 0, "\x05abcd"),
		"a floor over the limit":    section(0, 0, "\x04\x00\x00\x00\x00\x00\x00\x00\x00"),
		"a stream with spare bytes": section(0, 0, "\x04\xff\xff\xff\xff"),
		"frequencies that are 0":    section(1, 0, "\x04\xff\xff\xff\xff"),
	}
	eachEngine(t, func(t *testing.T, e engine) {
		if got, err := e.openAgainst(section(2, 0, "abcd"), make([]byte, 4)); err != nil || string(got.Content) != "abcd" {
			t.Errorf("the sound frame opens as %q, %v", got.Content, err)
		}
		for name, sealed := range frames {
			if _, err := e.openAgainst(sealed, make([]byte, 4)); !errors.Is(err, protocol.ErrMalformed) {
				t.Errorf("%s: %v", name, err)
			}
		}
	})
}

func TestAChangedDifferenceNeverOpensToOtherContent(t *testing.T) {
	r := rand.New(rand.NewPCG(7, 8))
	eachEngine(t, func(t *testing.T, e engine) {
		for range 10 {
			f := mixedFrame(r, 3000)
			plaintext := decipher(referenceSeal(f).Sealed)
			for range 50 {
				changed := bytes.Clone(plaintext)
				changed[32+r.IntN(min(len(changed)-32, 64<<r.IntN(10)))] ^= 1 << r.IntN(8)
				got, err := e.openAgainst(encipher(changed, 1), f.Base)
				if !errors.Is(err, protocol.ErrMalformed) && !errors.Is(err, protocol.ErrWrongBase) && (err != nil || !bytes.Equal(got.Content, f.Content)) {
					t.Fatalf("%s opens to other content: %v", describe(f), err)
				}
			}
		}
	})
}

func TestHashEqualsThatOfSealing(t *testing.T) {
	eachEngine(t, func(t *testing.T, e engine) {
		f := referenceSeal(whole(protocol.None, generate(sample.Weights, 70_001)))
		if e.Hash(f.Pieces[0], f.Content) != f.Pieces[0].Hash {
			t.Error("the hashes differ")
		}
	})
}
