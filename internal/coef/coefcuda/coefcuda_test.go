package coefcuda

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/warp/warp/internal/coef"
	"github.com/warp/warp/internal/cudadriver"
	"github.com/warp/warp/internal/gputest"
	"github.com/warp/warp/internal/jpeg"
	"github.com/warp/warp/internal/sample"
	"github.com/warp/warp/kernels"
)

type harness struct {
	testing.TB
	*Coder
}

func newHarness(t testing.TB) harness {
	gputest.Require(t)
	h := harness{TB: t}
	device, err := cudadriver.Open(0)
	h.check(err)
	t.Cleanup(device.Close)
	module, err := device.Load(kernels.Coef)
	h.check(err)
	stream, err := device.NewStream()
	h.check(err)
	h.Coder = New(device, module, stream)
	return h
}

func (h harness) check(err error) {
	if h.Helper(); err != nil {
		h.Fatal(err)
	}
}

// put gives data an allocation of its own, so that a sanitizer sees any access beyond it.
func (h harness) put(data []byte, offset int) cudadriver.Pointer {
	address, err := h.device.Alloc(max((offset+len(data)+3)&^3, 4))
	h.check(err)
	h.stream.Upload(address+cudadriver.Pointer(offset), data)
	return address + cudadriver.Pointer(offset)
}

func (h harness) get(address cudadriver.Pointer, size int) []byte {
	data := make([]byte, size)
	h.stream.Download(data, address)
	h.check(h.stream.Wait())
	return data
}

func (h harness) group(images []coef.Image) (g Group) {
	for _, m := range images {
		g.Images = append(g.Images, Image{m.Across, len(m.Blocks) / m.MCUBlocks(), m.Components, h.put(bytesOf(m.Blocks), 0)})
	}
	return g
}

// decode compares verdicts and blocks with the CPU's, and counts the malformed.
func (h harness) decode(shapes [][]coef.Image, data [][]byte) (refused int) {
	groups, wanted := make([]Group, len(data)), make([][]coef.Image, len(data))
	for i := range groups {
		wanted[i] = slices.Clone(shapes[i])
		for k := range wanted[i] {
			wanted[i][k].Blocks = slices.Repeat([]coef.Block{{1, 2, 63: 3}}, len(wanted[i][k].Blocks))
		}
		groups[i] = h.group(wanted[i])
		groups[i].Data, groups[i].Size = h.put(data[i], i%4), len(data[i])
	}
	malformed, err := h.Decode(groups)
	h.check(err)
	var cpu coef.Coder
	for i, images := range wanted {
		if err := cpu.Decode(images, data[i]); malformed[i] != (err != nil) {
			h.Fatalf("group %d: malformed is %v, but the CPU says %v", i, malformed[i], err)
		} else if err != nil {
			refused++
			continue
		}
		for k, m := range images {
			if want := bytesOf(m.Blocks); !bytes.Equal(h.get(groups[i].Images[k].Blocks, len(want)), want) {
				h.Fatalf("group %d, image %d: the blocks differ from the CPU's", i, k)
			}
		}
	}
	return refused
}

// roundTrip compares both directions with the CPU.
func (h harness) roundTrip(all ...[]coef.Image) {
	groups, wanted := make([]Group, len(all)), make([][]byte, len(all))
	cpu := coef.Coder{ShortStreams: h.ShortStreams}
	for i, images := range all {
		groups[i], wanted[i] = h.group(images), cpu.Append(nil, images)
	}
	if refused := h.decode(all, wanted); refused > 0 {
		h.Fatalf("%d groups do not decode", refused)
	}
	h.check(h.Encode(groups))
	for i := range groups {
		groups[i].Data = h.put(make([]byte, groups[i].Size), i%4)
	}
	h.Write(groups)
	for i, g := range groups {
		if got := h.get(g.Data, g.Size); !bytes.Equal(got, wanted[i]) {
			h.Fatalf("group %d: the %d bytes differ from the CPU's %d", i, len(got), len(wanted[i]))
		}
	}
}

// randomImage has coefficients that shrink with their frequency, up to limit in magnitude.
func randomImage(random *rand.Rand, across, mcus, limit int, sampling ...[2]int) coef.Image {
	m := coef.Image{Across: across}
	for _, s := range sampling {
		c := coef.Component{H: s[0], V: s[1]}
		for k := range c.Quant {
			c.Quant[k] = uint16(random.IntN(limit + 1))
		}
		m.Components = append(m.Components, c)
	}
	m.Blocks = make([]coef.Block, mcus*m.MCUBlocks())
	for i := range m.Blocks {
		for k := range random.IntN(65) {
			size := max(limit>>(k/8), 1)
			m.Blocks[i][k] = int16(random.IntN(2*size+1) - size)
		}
	}
	return m
}

func tissue(width, height int, colour jpeg.Colour, quality int, seed uint64) coef.Image {
	var c jpeg.Coder
	c.Quantise(sample.Tissue(width, height, seed), jpeg.NewFormat(colour, quality))
	return c.Export(nil)
}

func TestAnyShapesAndValuesAgreeWithTheCPU(t *testing.T) {
	h, random, calls := newHarness(t), rand.New(rand.NewPCG(1, 0)), 8
	if testing.Short() {
		calls = 1
	}
	h.roundTrip()
	for range calls {
		groups := make([][]coef.Image, 6)
		for i := range groups {
			for range random.IntN(4) {
				var sampling [][2]int
				for range 1 + random.IntN(coef.MaxComponents) {
					most := []int{1, 1, 2, 2, coef.MaxSampling}[random.IntN(5)]
					sampling = append(sampling, [2]int{1 + random.IntN(most), 1 + random.IntN(most)})
				}
				groups[i] = append(groups[i], randomImage(random, 1+random.IntN(1<<random.IntN(9)), random.IntN(100), 1<<random.IntN(17)-1, sampling...))
			}
		}
		h.roundTrip(groups...)
	}
}

// These have from one to eight streams in a section.
func TestPicturesAgreeWithTheCPU(t *testing.T) {
	groups := [][]coef.Image{
		{tissue(128, 128, jpeg.YCbCr420, 95, 1), tissue(16, 528, jpeg.YCbCr444, 90, 2)},
		{{Across: 8000, Components: []coef.Component{{H: 1, V: 1}}, Blocks: slices.Repeat([]coef.Block{{90}}, 70)}},
	}
	if !testing.Short() {
		groups = append(groups,
			[]coef.Image{tissue(256, 256, jpeg.YCbCr444, 85, 3), tissue(256, 256, jpeg.RGB, 30, 4), tissue(528, 48, jpeg.Grey, 50, 5)},
			[]coef.Image{tissue(32, 512, jpeg.RGB, 100, 6), tissue(320, 208, jpeg.YCbCr444, 100, 7)},
			[]coef.Image{tissue(1040, 528, jpeg.YCbCr420, 80, 8)},
		)
	}
	h := newHarness(t)
	for _, h.ShortStreams = range []bool{false, true} {
		h.roundTrip(groups...)
	}
}

func TestDamagedDataGetsTheVerdictOfTheCPU(t *testing.T) {
	h, random, trials := newHarness(t), rand.New(rand.NewPCG(2, 0)), 1000
	if testing.Short() {
		trials = 40
	}
	images := []coef.Image{randomImage(random, 2, 5, 300, [2]int{2, 1}, [2]int{1, 1})}
	sound := new(coef.Coder).Append(nil, images)
	data := [][]byte{sound, nil, append(slices.Clone(sound), 0)}
	for range trials {
		damaged, at := slices.Clone(sound), random.IntN(len(sound))
		switch random.IntN(4) {
		case 0:
			damaged = damaged[:at]
		case 1:
			copy(damaged[at:], bytes.Repeat([]byte{-byte(at & 1)}, 1+random.IntN(16)))
		default:
			damaged[at] ^= 1 << random.IntN(8)
		}
		data = append(data, damaged)
	}
	if refused := h.decode(slices.Repeat([][]coef.Image{images}, len(data)), data); refused < trials/2 || refused == len(data) {
		t.Errorf("%d of %d were refused", refused, len(data))
	}
}

// BenchmarkKernels codes 24 groups, as for a batch of frames, and reports each kernel's time.
func BenchmarkKernels(b *testing.B) {
	tiles := func(count int, colour jpeg.Colour, quality int) (images []coef.Image) {
		for i := range count {
			images = append(images, tissue(256, 256, colour, quality, uint64(i)))
		}
		return images
	}
	for name, images := range map[string][]coef.Image{
		"tiles-420-q85": tiles(42, jpeg.YCbCr420, 85),
		"tiles-444-q50": tiles(16, jpeg.YCbCr444, 50),
		"image-444-q95": {tissue(1024, 1024, jpeg.YCbCr444, 95, 1)},
	} {
		b.Run(name, func(b *testing.B) {
			h, groups, data := newHarness(b), make([]Group, 24), new(coef.Coder).Append(nil, images)
			for i := range groups {
				groups[i] = h.group(images)
				groups[i].Data = h.put(data, 0)
			}
			run := func() {
				h.check(h.Encode(groups))
				h.Write(groups)
				malformed, err := h.Decode(groups)
				if h.check(err); slices.Contains(malformed, true) {
					b.Fatal("the data does not decode")
				}
			}
			run() // allocates
			spent, since := map[string]time.Duration{}, time.Now()
			h.Launched = func(kernel string) {
				h.check(h.stream.Wait())
				spent[kernel], since = spent[kernel]+time.Since(since), time.Now()
			}
			for b.Loop() {
				run()
			}
			b.ReportMetric(float64(len(groups)*len(data))/1e6, "MB-coded")
			for kernel, d := range spent {
				b.ReportMetric(float64(d.Microseconds())/float64(b.N), kernel+"-µs")
			}
		})
	}
}
