package coef

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"testing"
)

// randomImage has coefficients that shrink with their frequency, up to limit in magnitude.
func randomImage(random *rand.Rand, across, mcus, limit int, sampling ...[2]int) Image {
	m := Image{Across: across}
	for _, s := range sampling {
		c := Component{H: s[0], V: s[1]}
		for k := range c.Quant {
			c.Quant[k] = uint16(random.IntN(limit + 1))
		}
		m.Components = append(m.Components, c)
	}
	m.Blocks = make([]Block, mcus*m.MCUBlocks())
	for i := range m.Blocks {
		for k := range random.IntN(65) {
			size := max(limit>>(k/8), 1)
			m.Blocks[i][k] = int16(random.IntN(2*size+1) - size)
		}
	}
	return m
}

// shapes returns images like these, with blocks that hold something else.
func shapes(images []Image) []Image {
	images = slices.Clone(images)
	for i := range images {
		images[i].Blocks = slices.Repeat([]Block{{1, 2, 63: 3}}, len(images[i].Blocks))
	}
	return images
}

func randomImages(seed uint64) (images []Image) {
	random := rand.New(rand.NewPCG(seed, 0))
	for range random.IntN(4) {
		sampling := [][2]int{{1 + random.IntN(MaxSampling), 1 + random.IntN(MaxSampling)}}
		for range random.IntN(MaxComponents) {
			sampling = append(sampling, [2]int{1 + random.IntN(8)/7, 1 + random.IntN(8)/7})
		}
		images = append(images, randomImage(random, 1+random.IntN(80), random.IntN(200), 1<<random.IntN(17)-1, sampling...))
	}
	return images
}

func roundTrip(t *testing.T, c *Coder, images []Image) []byte {
	t.Helper()
	data, got := c.Append(nil, images), shapes(images)
	if err := c.Decode(got, data); err != nil {
		t.Fatal(err)
	}
	for i := range images {
		if !slices.Equal(got[i].Blocks, images[i].Blocks) {
			t.Fatalf("image %d differs", i)
		}
	}
	return data
}

func TestAnyCoefficientsComeBack(t *testing.T) {
	var c Coder
	for seed := range uint64(100) {
		roundTrip(t, &c, randomImages(seed))
	}
}

func TestBlankImagesTakeAlmostNothing(t *testing.T) {
	m := Image{Across: 100, Components: []Component{{H: 1, V: 1}}, Blocks: slices.Repeat([]Block{{90}}, 10000)}
	if size := len(roundTrip(t, new(Coder), []Image{m})); size > 200 {
		t.Errorf("10,000 equal blocks take %d bytes", size)
	}
}

func TestCutOrLengthenedDataIsRefused(t *testing.T) {
	var c Coder
	images := []Image{randomImage(rand.New(rand.NewPCG(1, 0)), 3, 8, 20, [2]int{2, 1}, [2]int{1, 1})}
	data := roundTrip(t, &c, images)
	for size := range len(data) {
		if c.Decode(images, data[:size]) == nil {
			t.Fatalf("%d of %d bytes decode", size, len(data))
		}
	}
	if c.Decode(images, append(data, 0)) == nil {
		t.Error("a trailing byte is accepted")
	}
}

func TestAssemblyAgreesWithPlainGo(t *testing.T) {
	var fast, plain Coder
	plain.model.plain = true
	for seed := range uint64(50) {
		images := randomImages(seed)
		if !slices.Equal(roundTrip(t, &fast, images), roundTrip(t, &plain, images)) {
			t.Fatalf("seed %d: the data differs", seed)
		}
		for _, m := range images {
			for i := range m.Blocks {
				if b := &m.Blocks[i]; b.Nonzero() != b.nonzeroPlain() {
					t.Fatalf("the masks of %v differ", b)
				}
			}
		}
	}
}

func TestDataDoesNotDependOnEarlierCalls(t *testing.T) {
	var used Coder
	for seed := range uint64(20) {
		images := randomImages(seed)
		if !slices.Equal(roundTrip(t, &used, images), new(Coder).Append(nil, images)) {
			t.Fatalf("seed %d: the data differs", seed)
		}
	}
}

// FuzzDecode also checks that the assembly refuses and accepts what plain Go does.
func FuzzDecode(f *testing.F) {
	var fast, plain Coder
	plain.model.plain = true
	images := []Image{randomImage(rand.New(rand.NewPCG(2, 0)), 3, 8, 40, [2]int{2, 2}, [2]int{1, 1}, [2]int{1, 1})}
	f.Add(fast.Append(nil, images))
	f.Fuzz(func(t *testing.T, data []byte) {
		a, b := shapes(images), shapes(images)
		errFast, errPlain := fast.Decode(a, data), plain.Decode(b, data)
		if (errFast == nil) != (errPlain == nil) || !slices.Equal(a[0].Blocks, b[0].Blocks) {
			t.Fatalf("the blocks differ, or the errors: %v and %v", errFast, errPlain)
		}
	})
}

// A GPU takes as long as the longest stream, and every stream costs bytes.
func TestStreamsFollowTheWork(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 0))
	for _, c := range []struct{ across, mcus, want int }{{8, 64, 1}, {32, 640, 2}, {64, 4096, MaxStreams}, {64, 64, 1}} {
		var coder Coder
		roundTrip(t, &coder, []Image{randomImage(random, c.across, c.mcus, 20, [2]int{1, 1})})
		if got := len(coder.model.decoders); got != c.want {
			t.Errorf("%d blocks in rows of %d have %d streams, want %d", c.mcus, c.across, got, c.want)
		}
	}
}

func TestSectionsWithImpossibleStreamsAreRefused(t *testing.T) {
	var c Coder
	images := []Image{{Across: 1, Components: []Component{{H: 1, V: 1}}, Blocks: []Block{{}}}}
	idle := []byte{4, 0, 0, 0, 0x80, 0, 0, 0, 0, 0, 0, 0, 0x80, 0, 0, 0, 0} // two states of 2³¹
	data := roundTrip(t, &c, images)
	header, ok := bytes.CutSuffix(data, append([]byte{1}, idle...))
	if !ok {
		t.Fatalf("one blank block is coded as %x", data)
	}
	for streams := range byte(MaxStreams + 2) {
		err := c.Decode(images, slices.Concat(header, []byte{streams}, bytes.Repeat(idle, int(streams))))
		if (err == nil) != (streams >= 1 && streams <= MaxStreams) {
			t.Errorf("%d streams: %v", streams, err)
		}
	}
}
