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

func TestAWrongBaseIsNamed(t *testing.T) {
	eachEngine(t, func(t *testing.T, e engine) {
		for _, deviation := range []float64{0, 1e-5, 1e-2} {
			f := step("BF16", 20_000, deviation)
			sealed, before, oneBit := referenceSeal(f).Sealed, f.Base, bytes.Clone(f.Base)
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

func TestEnginesAgreeOnChangedDifferences(t *testing.T) {
	r := rand.New(rand.NewPCG(7, 8))
	frames := []protocol.Frame{step("BF16", 3000, 1e-4), step("F32", 3000, 1e-4)}
	for range 8 {
		frames = append(frames, mixedFrame(r, 3000))
	}
	var plaintexts [][]byte
	for _, f := range frames {
		plaintexts = append(plaintexts, decipher(referenceSeal(f).Sealed))
	}
	count := 1000
	if testing.Short() {
		count = 100
	}
	eachEngine(t, func(_ *testing.T, e engine) {
		e.each(count, func(i int) error {
			r, f := rand.New(rand.NewPCG(uint64(i), 0)), frames[i%len(frames)]
			changed := bytes.Clone(plaintexts[i%len(frames)])
			start := 16 + 16*len(f.Pieces)
			changed[start+r.IntN(min(len(changed)-start, 64<<r.IntN(10)))] ^= 1 << r.IntN(8)
			return e.expectReferenceVerdict(encipher(changed, 1), f)
		})
	})
}

// expectReferenceVerdict opens a changed difference, which must never give other content than f's.
func (e engine) expectReferenceVerdict(sealed []byte, f protocol.Frame) error {
	got, err := e.openAgainst(sealed, f.Base)
	_, want := referenceOpenAgainst(sealed, f.Base)
	if fmt.Sprint(err) != fmt.Sprint(want) || err == nil && !bytes.Equal(got.Content, f.Content) {
		return fmt.Errorf("%s: %w, where the reference says %w", describe(f), err, want)
	}
	return nil
}

func TestDamagedPartsAreRefused(t *testing.T) {
	f := step("I8", 64<<10+64, 0.02)
	sealed := referenceSeal(f).Sealed
	plaintext := decipher(sealed)
	// The first part follows the model, and its size is the first number that reaches to the last part.
	end, atSize := 32+int(binary.LittleEndian.Uint32(plaintext[atPacking+4:])), 32
	for ; ; atSize++ {
		if size, n := binary.Uvarint(plaintext[atSize:]); uint64(end-atSize-n)-size-128 < 64 {
			break
		}
	}
	eachEngine(t, func(t *testing.T, e engine) {
		for _, change := range [][2]int{{atSize, 1}, {atSize, 2}, {atSize + 1, 0x7f}, {atSize + 1, 0x80}, {atSize + 2, 0x40}, {atSize + 500, 1}, {end - 1, 1}} {
			changed := bytes.Clone(plaintext)
			changed[change[0]] ^= byte(change[1])
			if _, err := e.openAgainst(encipher(changed, 1), f.Base); !errors.Is(err, protocol.ErrMalformed) && !errors.Is(err, protocol.ErrWrongBase) {
				t.Errorf("byte %d of %d: %v", change[0], end, err)
			}
		}
		forged := bytes.Clone(sealed)
		forged[len(forged)/2] ^= 1
		if _, err := e.openAgainst(forged, f.Base); !errors.Is(err, protocol.ErrForged) {
			t.Errorf("a forged frame: %v", err)
		}
	})
}
