package residual

import (
	"bytes"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/warp/warp/internal/deltaplan"
	"github.com/warp/warp/internal/sample"
)

func random(size int, seed uint64) []byte {
	data := make([]byte, size)
	sample.Random(data, seed)
	return data
}

// roundTrip codes content by each method that can take it, and returns the smaller size.
func roundTrip(t *testing.T, c *Coder, typ deltaplan.Type, content, base []byte) int {
	t.Helper()
	got := random(len(content), 9)
	dense := c.AppendDense(nil, typ, content, base)
	if err := c.DecodeDense(typ, got, base, dense); err != nil || !bytes.Equal(got, content) {
		t.Fatalf("type %d, dense: %d bytes do not come back: %v", typ, len(content), err)
	}
	if Changes(typ, content, base) > deltaplan.MaxChanges {
		return len(dense)
	}
	clear(got)
	sparse := c.AppendSparse(nil, typ, content, base)
	if err := c.DecodeSparse(typ, got, base, sparse); err != nil || !bytes.Equal(got, content) {
		t.Fatalf("type %d, sparse: %d bytes do not come back: %v", typ, len(content), err)
	}
	return min(len(dense), len(sparse))
}

// edges returns zeros, subnormals, infinities, NaNs and the values around each power of two.
func edges(f *format) (values []uint32) {
	for bit := range 8 * f.size {
		for _, v := range []uint32{1<<bit - 1, 1 << bit, 1<<bit + 1, 3 << bit, f.exponentMask<<f.mantissaBits | 1<<bit>>1} {
			values = append(values, v, v^f.sign, ^v)
		}
	}
	return values
}

func TestEveryBitPatternComesBack(t *testing.T) {
	var c Coder
	for typ := range deltaplan.Types {
		f := &formats[typ]
		bases, values := edges(f), edges(f)
		if f.size < 4 {
			values = make([]uint32, 1<<(8*f.size))
			for i := range values {
				values[i] = uint32(i)
			}
			if bases = values; f.size == 2 {
				bases = []uint32{0, 0x3c00, 0x7fff, 0x8000, 0xff80}
			}
		}
		count := (len(bases)*len(values) + Multiple - 1) &^ (Multiple - 1)
		content, base := make([]byte, count*typ.Size()), make([]byte, count*typ.Size())
		for i := range len(bases) * len(values) {
			f.store(content, i, values[i%len(values)])
			f.store(base, i, bases[i/len(values)])
		}
		for start, size := 0, deltaplan.MaxChanges*typ.Size(); start < len(base); start += size {
			end := min(start+size, len(base))
			roundTrip(t, &c, typ, content[start:end], base[start:end])
			roundTrip(t, &c, typ, base[start:end], content[start:end])
		}
	}
}

func TestAnyShareOfChangesComesBack(t *testing.T) {
	var c Coder
	r := rand.New(rand.NewPCG(1, 2))
	for i := range uint64(200) {
		typ := deltaplan.Type(i) % deltaplan.Types
		base := random(Multiple*(1+r.IntN(1<<r.IntN(9)))*typ.Size(), i)
		if i%3 == 0 {
			sample.Weights(base, i)
		}
		content := bytes.Clone(base)
		for range len(base) >> r.IntN(16) {
			content[r.IntN(len(base))] += byte(1 + r.IntN(1<<r.IntN(8)))
		}
		roundTrip(t, &c, typ, content, base)
	}
	for typ := range deltaplan.Types { // the extremes: one symbol throughout, and the most words
		roundTrip(t, &c, typ, make([]byte, 1<<20), make([]byte, 1<<20))
		roundTrip(t, &c, typ, random(1<<20, 1), random(1<<20, 2))
	}
}

// entropy returns the bytes that the differences need at order 0, given the base's exponent.
func entropy(f *format, content, base []byte) float64 {
	type symbol struct {
		exponent int32
		difference
	}
	counts, totals := map[symbol]float64{}, map[int32]float64{}
	for i := range f.count(base) {
		b := f.load(base, i)
		counts[symbol{f.exponent(b), f.subtract(f.load(content, i), b)}]++
		totals[f.exponent(b)]++
	}
	var sum float64
	for s, count := range counts {
		sum -= count * math.Log2(count/totals[s.exponent])
	}
	return sum / 8
}

func TestSizeIsNearTheEntropyAtAnyShareOfChanges(t *testing.T) {
	var c Coder
	for _, test := range []struct {
		dtype      string
		typ        deltaplan.Type
		deviations []float64
	}{
		{"BF16", deltaplan.BFloat16, []float64{5e-7, 1e-5, 3e-4, 1e-2, 0.1}},
		{"F16", deltaplan.Float16, []float64{1e-6, 1e-3}},
		{"F32", deltaplan.Float32, []float64{1e-10, 1e-6}},
		{"F8_E4M3", deltaplan.Float8E4M3, []float64{1e-4, 0.1}},
		{"F8_E5M2", deltaplan.Float8E5M2, []float64{1e-4, 0.1}},
		{"I8", deltaplan.Int8, []float64{1e-4, 0.1}},
	} {
		for _, deviation := range test.deviations {
			base, content := sample.Step(test.dtype, 1<<18, deviation, 1)
			size, ideal := roundTrip(t, &c, test.typ, content, base), entropy(&formats[test.typ], content, base)
			changed := 100 * float64(Changes(test.typ, content, base)) / (1 << 18)
			if t.Logf("%s, %.2f%% changed: %d bytes for %.0f", test.dtype, changed, size, ideal); float64(size) > 1.05*ideal+64 {
				t.Error("that is too many")
			}
		}
	}
}

func TestAssemblyEqualsItsTwin(t *testing.T) {
	for _, count := range []int{groupSize - Multiple, groupSize} {
		compareWithTwins(t, count)
	}
}

func compareWithTwins(t *testing.T, count int) {
	for typ := range deltaplan.Types {
		f := &formats[typ]
		content, base := random(count*typ.Size(), 1), random(count*typ.Size(), 2)
		for i := range count / 2 {
			f.store(content, i, f.load(base, i)+f.load(content, i)>>(i%33))
		}
		floor := int32(f.exponentMask/2) - 8
		check := func(kernel string, same bool) {
			if !same {
				t.Errorf("type %d: %s differs", typ, kernel)
			}
		}
		var changed [2][groupSize / Multiple]uint64
		markChanges(f, changed[0][:count/Multiple], content, base)
		markChangesFast(f, changed[1][:count/Multiple], content, base)
		check("markChanges", changed[0] == changed[1])

		var marks [2][groupSize / Multiple]contextBits
		markContexts(f, marks[0][:count/Multiple], base, floor)
		markContextsFast(f, marks[1][:count/Multiple], base, floor)
		check("markContexts", marks[0] == marks[1])

		for context := range contexts {
			var ranks [2][groupSize / Multiple]uint32
			rank(ranks[0][:], marks[0][:count/Multiple], context)
			rankFast(ranks[1][:], marks[0][:count/Multiple], context)
			check("rank", ranks[0] == ranks[1])
		}

		var s [2]sums
		measure(f, &s[0], count, content, base)
		measureFast(f, &s[1], count, content, base)
		check("measure", s[0] == s[1])

		var g [2]group
		split(f, &g[0], count, content, base, floor)
		splitFast(f, &g[1], count, content, base, floor)
		check("split", g[0] == g[1])

		var tables tables
		tables.tally(g[0].symbols[:count])
		tables.fit()
		states, words := [2][lanes]uint32{initialStates(), initialStates()}, [2][]byte{make([]byte, groupWords), make([]byte, groupWords)}
		words[0] = words[0][encode(f, &g[0], count, words[0], &states[0], tables.bySymbol()):]
		words[1] = words[1][encodeFast(f, &g[1], count, words[1], &states[1], tables.bySymbol()):]
		check("encode", states[0] == states[1] && bytes.Equal(words[0], words[1]))

		findContexts(f, &g[0], count, base, floor)
		findContextsFast(f, &g[1], count, base, floor)
		check("findContexts", g[0] == g[1])

		padded := slices.Concat(words[0], make([]byte, groupWords))
		read := decode(f, &g[0], count, padded, &states[0], tables.bySlot())
		check("decode", decodeFast(f, &g[1], count, padded, &states[1], tables.bySlot()) == read && g[0] == g[1] && states[0] == states[1])

		got := [2][]byte{make([]byte, len(base)), make([]byte, len(base))}
		join(f, &g[0], count, got[0], base)
		joinFast(f, &g[1], count, got[1], base)
		check("join", bytes.Equal(got[0], content) && bytes.Equal(got[1], content))
	}
}

func TestSparseDataWithTooManyChangesIsRefused(t *testing.T) {
	var c Coder
	content, base := bytes.Repeat([]byte{1}, deltaplan.MaxChanges+Multiple), make([]byte, deltaplan.MaxChanges+Multiple)
	if err := c.DecodeSparse(deltaplan.Int8, content, base, c.AppendSparse(nil, deltaplan.Int8, content, base)); err == nil {
		t.Error("it is accepted")
	}
}

func FuzzDecode(f *testing.F) {
	var c Coder
	base, content := sample.Step("BF16", 2*groupSize+2*Multiple, 0.01, 1)
	for typ := range deltaplan.Types {
		f.Add(uint8(typ), c.AppendSparse(nil, typ, content, base))
		f.Add(uint8(typ), c.AppendDense(nil, typ, content, base))
	}
	f.Fuzz(func(t *testing.T, typ uint8, src []byte) {
		for _, decode := range []func(deltaplan.Type, []byte, []byte, []byte) error{c.DecodeSparse, c.DecodeDense} {
			a, b := random(len(base)+64, 1), random(len(base)+64, 2)
			errA, errB := decode(deltaplan.Type(typ)%deltaplan.Types, a[:len(base)], base, src), decode(deltaplan.Type(typ)%deltaplan.Types, b[:len(base)], base, src)
			if (errA == nil) != (errB == nil) || errA == nil && !bytes.Equal(a[:len(base)], b[:len(base)]) {
				t.Fatal("the content depends on what its buffer held")
			}
			if !bytes.Equal(a[len(base):], random(len(a), 1)[len(base):]) {
				t.Fatal("decoding wrote past the content")
			}
		}
	})
}
