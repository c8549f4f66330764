package rans

import (
	"bytes"
	"encoding/binary"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/warp/warp/protocol/internal/planes"
	"github.com/warp/warp/protocol/internal/planetest"
)

// decodeAsSpecified follows docs/frames.md step by step, and returns nil for data that it refuses.
func decodeAsSpecified(size int, src []byte) (plane []byte) {
	r, valid := bytes.NewBuffer(src), true
	read := func(n int) (value int) {
		field := r.Next(n)
		valid = valid && len(field) == n
		for i, b := range field {
			value |= int(b) << (8 * i)
		}
		return value
	}
	var present, symbolAt []int
	for i := range 32 {
		for bits, s := read(1), 8*i; bits != 0; bits, s = bits>>1, s+1 {
			if bits&1 != 0 {
				present = append(present, s)
			}
		}
	}
	var start, frequency [256]int
	for _, s := range present {
		start[s], frequency[s] = len(symbolAt), read(2)
		if frequency[s] < 1 || frequency[s] > 4095 {
			return nil
		}
		symbolAt = append(symbolAt, slices.Repeat([]int{s}, frequency[s])...)
	}
	if read(len(present)%2*2) != 0 || len(symbolAt) != 4096 {
		return nil
	}
	states := make([]int, 32)
	for i := range states {
		states[i] = read(4)
	}
	if slices.Min(states) < 1<<16 {
		return nil
	}
	for i := range size {
		x := &states[i%32]
		s := symbolAt[*x%4096]
		if *x = frequency[s]*(*x/4096) + *x%4096 - start[s]; *x < 1<<16 {
			*x = *x<<16 + read(2)
		}
		plane = append(plane, byte(s))
	}
	if !valid || r.Len() > 0 || slices.Min(states) != 1<<16 || slices.Max(states) != 1<<16 {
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

func encodersAgree(symbols []byte, states [lanes]uint32, table *symbolTable) bool {
	fast, plain, plainStates := make([]byte, 2*len(symbols)+16), make([]byte, 2*len(symbols)+16), states
	fast = fast[encodeSymbolsFast(fast, symbols, &states, table):]
	plain = plain[encodeSymbols(plain, symbols, &plainStates, table):]
	return bytes.Equal(fast, plain) && states == plainStates
}

func TestKernelsEqualPlainGo(t *testing.T) {
	var c Coder
	planetest.Check(t, func(t *rapid.T) {
		plane := planetest.Draw(t)
		counts := planes.Histogram(plane)
		data := make([]byte, 2*len(plane)+1024)
		if err := c.Decode(plane, data[:c.Encode(data, plane, &counts)]); err != nil {
			t.Fatal(err)
		}
		states := [lanes]uint32(rapid.SliceOfN(rapid.Uint32Min(minState), lanes, lanes).Draw(t, "states"))
		if !encodersAgree(plane, states, &c.symbols) {
			t.Fatal("the encoders differ")
		}
		noise := planetest.Noise(t, 2*len(plane)+16)
		fast, plainStates := make([]byte, len(plane)), states
		used := decodeSymbolsFast(fast, noise, &states, &c.slots)
		if used != decodeSymbols(plane, noise, &plainStates, &c.slots) || !bytes.Equal(fast, plane) || states != plainStates {
			t.Fatal("the decoders differ")
		}
	})
}

// The vector encoder divides in floating point, which errs most for large
// quotients and for states beside a multiple of the frequency.
func TestDivisionIsExactForEveryFrequency(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for frequency := uint32(1); frequency < scale; frequency++ {
		table := symbolTable{(scale-frequency)<<16 | frequency}
		for round := range uint32(32) {
			var states [lanes]uint32
			for i := range uint32(lanes) {
				quotient := 1<<20 - random.Uint32N(1<<(round%20))
				states[i] = quotient*frequency + i%4 - 2
			}
			if !encodersAgree(make([]byte, lanes), states, &table) {
				t.Fatalf("the encoders differ for frequency %d and states %v", frequency, states)
			}
		}
	}
}

func TestRefusesEachBrokenRule(t *testing.T) {
	build := func(present byte, frequencies []uint16, firstState uint32, words ...byte) []byte {
		src := append([]byte{present}, make([]byte, bitmapSize-1)...)
		src, _ = binary.Append(src, binary.LittleEndian, frequencies)
		src, _ = binary.Append(src, binary.LittleEndian, append([]uint32{firstState}, slices.Repeat([]uint32{minState}, lanes-1)...))
		return append(src, words...)
	}
	// The one symbol is 1, which halves the state.
	const state = 2*minState + 2048
	halves := []uint16{2048, 2048}
	for _, test := range []struct {
		name, cause string
		src         []byte
	}{
		{"valid", "", build(0b11, halves, state)},
		{"valid with an odd count", "", build(0b111, []uint16{2048, 2047, 1, 0}, 32*scale+2048+32)},
		{"short bitmap", "truncated", build(0b11, halves, state)[:31]},
		{"short frequencies", "truncated", build(0b11, halves, state)[:35]},
		{"short filler", "truncated", build(0b111, []uint16{2048, 2047, 1, 0}, state)[:39]},
		{"short states", "truncated", build(0b11, halves, state)[:163]},
		{"no symbol", "sum to 0", build(0, nil, state)},
		{"zero frequency", "frequency 0", build(0b111, []uint16{2048, 2048, 0, 0}, state)},
		{"lone symbol", "frequency 4096", build(0b10, []uint16{4096, 0}, minState)},
		{"low sum", "sum to 4095", build(0b11, []uint16{2048, 2047}, state)},
		{"high sum", "sum to 4097", build(0b11, []uint16{2048, 2049}, state)},
		{"filler", "not zero", build(0b111, []uint16{2048, 2047, 1, 1}, state)},
		{"low state", "starts below", build(0b11, halves, minState-1)},
		{"missing word", "have 0 bytes", build(0b11, halves, minState)},
		{"spare byte", "have 1 bytes", build(0b11, halves, state, 0)},
		{"spare word", "have 2 bytes", build(0b11, halves, state, 0, 0)},
		{"wrong final state", "does not end", build(0b11, halves, state+1)},
	} {
		plane := make([]byte, 1)
		switch err := new(Coder).Decode(plane, test.src); {
		case test.cause == "" && (err != nil || plane[0] != 1):
			t.Errorf("%s: got %v, %v", test.name, plane, err)
		case test.cause != "" && (err == nil || !strings.Contains(err.Error(), test.cause)):
			t.Errorf("%s: got %v, want an error about %q", test.name, err, test.cause)
		}
	}
}
