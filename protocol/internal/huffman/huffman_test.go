package huffman

import (
	"bytes"
	"encoding/binary"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/warp/warp/protocol/internal/planes"
	"github.com/warp/warp/protocol/internal/planetest"
)

func encode(c *Coder, plane []byte) []byte {
	counts := planes.Histogram(plane)
	dst := make([]byte, 2*len(plane)+512)
	return dst[:c.Encode(dst, plane, &counts)]
}

// decodeAsSpecified follows docs/frames.md bit by bit, and returns nil for data that it refuses.
func decodeAsSpecified(size int, src []byte) (plane []byte) {
	streams := (size + 1023) / 1024
	if len(src) < 128+2*streams {
		return nil
	}
	symbols := map[int]byte{} // by code, behind a leading 1
	next := 0
	for length := 1; length <= 15; length++ {
		next *= 2
		for s := range 256 {
			if int(src[s/2]>>(s%2*4)&15) == length {
				if length > 11 {
					return nil
				}
				symbols[1<<length|next] = byte(s)
				next++
			}
		}
	}
	if next != 1<<15 {
		return nil
	}
	rest := src[128+2*streams:]
	for i := range streams {
		streamSize, bit := int(binary.LittleEndian.Uint16(src[128+2*i:])), 0
		for code := 1; len(plane) < min(size, 1024*(i+1)); bit++ {
			if bit/8 >= len(rest) {
				return nil
			}
			code = code<<1 | int(rest[bit/8]>>(bit%8)&1)
			if s, ok := symbols[code]; ok {
				plane, code = append(plane, s), 1
			}
		}
		if (bit+7)/8 != streamSize {
			return nil
		}
		rest = rest[streamSize:]
	}
	if len(rest) > 0 {
		return nil
	}
	return plane
}

func TestAgreesWithSpecification(t *testing.T) {
	planetest.Conform(t, new(Coder), decodeAsSpecified)
}

func FuzzDecode(f *testing.F) {
	planetest.Fuzz(f, new(Coder), decodeAsSpecified)
}

func BenchmarkCoder(b *testing.B) {
	planetest.Benchmark(b, new(Coder))
}

func TestKernelsEqualPlainGo(t *testing.T) {
	var c Coder
	planetest.Check(t, func(t *rapid.T) {
		plane := planetest.Draw(t)
		if err := c.Decode(plane, encode(&c, plane)); err != nil {
			t.Fatal(err)
		}
		stream := plane[:min(len(plane), streamSymbols)]
		fast, plain := make([]byte, streamReach), make([]byte, streamReach)
		if !bytes.Equal(fast[:encodeStreamFast(fast, stream, &c.codes)], plain[:encodeStream(plain, stream, &c.codes)]) {
			t.Fatal("the encoders differ")
		}

		// Any bits decode under a complete code.
		noise := planetest.Noise(t, 2*streamReach)
		fastBits := [groupStreams]uint32(rapid.SliceOfN(rapid.Uint32Range(0, 8*streamReach), groupStreams, groupStreams).Draw(t, "bits"))
		plainBits := fastBits
		fast, plain = make([]byte, groupStreams*streamSymbols), make([]byte, groupStreams*streamSymbols)
		decodeGroupFast(fast, noise, &fastBits, &c.table)
		decodeGroup(plain, noise, &plainBits, &c.table)
		if !bytes.Equal(fast, plain) || fastBits != plainBits {
			t.Fatal("the decoders differ")
		}
	})
}

func TestLimitsLengthsOfTheDeepestTree(t *testing.T) {
	var plane []byte
	for s, count, next := byte(0), 1, 1; len(plane)+count <= 1<<16; s, count, next = s+1, next, count+next {
		plane = append(plane, bytes.Repeat([]byte{s}, count)...)
	}
	var c Coder
	if !bytes.Equal(decodeAsSpecified(len(plane), encode(&c, plane)), plane) {
		t.Error("the plane changed")
	}
	if longest := slices.Max(c.codes.lengths[:]); longest != maxLength {
		t.Errorf("the longest code has %d bits", longest)
	}
}

func TestRefusesEachBrokenRule(t *testing.T) {
	// Symbols 0, 1 and 2 have the codes 0, 10 and 11.
	build := func(lengths []byte, rest ...byte) []byte {
		return slices.Concat(lengths, make([]byte, lengthsSize-len(lengths)), rest)
	}
	lengths, want := []byte{0x21, 0x02}, []byte{1, 0, 2, 2, 1}
	for _, test := range []struct {
		name, cause string
		src         []byte
	}{
		{"valid", "", build(lengths, 2, 0, 0b1111_1001, 0)},
		{"spare bits set", "", build(lengths, 2, 0, 0b1111_1001, 0xfe)},
		{"no sizes", "truncated", build(lengths, 2)},
		{"long code", "12 bits", build([]byte{0x21, 0xc2}, 2, 0, 0b1111_1001, 0)},
		{"no code", "Kraft", build(nil, 2, 0, 0, 0)},
		{"lone symbol", "Kraft", build([]byte{0x01}, 1, 0, 0)},
		{"incomplete code", "Kraft", build([]byte{0x21, 0x03}, 2, 0, 0, 0)},
		{"oversubscribed code", "Kraft", build([]byte{0x21, 0x22}, 2, 0, 0, 0)},
		{"missing byte", "claim 2 bytes", build(lengths, 2, 0, 0b1111_1001)},
		{"trailing byte", "claim 2 bytes", build(lengths, 2, 0, 0b1111_1001, 0, 0)},
		{"stream too short", "last byte", build(lengths, 1, 0, 0b1111_1001)},
		{"stream too long", "last byte", build(lengths, 3, 0, 0b1111_1001, 0, 0)},
	} {
		plane := make([]byte, len(want))
		switch err := new(Coder).Decode(plane, test.src); {
		case test.cause == "" && (err != nil || !bytes.Equal(plane, want)):
			t.Errorf("%s: got %v, %v", test.name, plane, err)
		case test.cause != "" && (err == nil || !strings.Contains(err.Error(), test.cause)):
			t.Errorf("%s: got %v, want an error about %q", test.name, err, test.cause)
		}
	}
}
