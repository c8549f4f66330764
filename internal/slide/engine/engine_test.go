package engine

import (
	"bytes"
	"fmt"
	"image"
	"math"
	"math/rand/v2"
	"os"
	"reflect"
	"slices"
	"testing"

	"github.com/warp/warp/accel"
	"github.com/warp/warp/internal/coef"
	"github.com/warp/warp/internal/gputest"
	"github.com/warp/warp/internal/imaging"
	"github.com/warp/warp/internal/jpeg"
	"github.com/warp/warp/internal/planar"
	"github.com/warp/warp/internal/sample"
	"github.com/warp/warp/internal/slide/slidecpu"
)

// slideTiles returns tissue, noise, black and white speckle and blank tiles, some of them as JPEG.
func slideTiles(t *testing.T, side, count int) (tiles []imaging.Tile) {
	random := rand.New(rand.NewPCG(1, 2))
	for i := range count {
		tile := imaging.Tile{Number: i, Pixels: sample.Tissue(side, side, uint64(i))}
		for at := 0; i%5 >= 3 && at < len(tile.Pixels.Pix); at++ {
			if tile.Pixels.Pix[at] = byte(random.Uint32()); i%5 == 4 {
				tile.Pixels.Pix[at] = -(tile.Pixels.Pix[at] & 1)
			}
		}
		switch i % 7 {
		case 0, 1, 2, 3:
			var coder jpeg.Coder
			coder.Quantise(tile.Pixels, jpeg.NewFormat(jpeg.YCbCr444+jpeg.Colour(i%3), 20+random.IntN(81)))
			file, err := jpeg.Parse(coder.Append(nil), nil)
			if tile.JPEG = file; err != nil {
				t.Fatal(err)
			}
		case 4:
			tile.Pixels = planar.Image{}
		}
		tiles = append(tiles, tile)
	}
	return tiles
}

// slideSteps takes two families through every step, and tells see each result.
func slideSteps(t *testing.T, m imaging.Machine, side int, see func(name string, result any)) {
	const span = 2
	m.Begin(2)
	full, half, spare := m.NewStack(span, 3), m.NewStack(1, 3), m.NewStack(1, 3)
	predicted, decoded := m.NewStack(span, 3), m.NewStack(span, 3)
	look := func(name string, s imaging.Stack) {
		see(name, slices.Concat(m.Read(s, 0).Pix, m.Read(s, 1).Pix))
	}
	see("load's verdict", m.Load(full, slideTiles(t, side, 2*span*span)))
	look("load", full)
	m.Extend(full, []image.Point{{span * side, span * side}, {side + 5, span*side - 3}})
	look("extend", full)
	m.Halve(half, full)
	look("halve", half)
	m.Refine(half, full, 15)
	look("refine", half)
	m.Sharpen(spare, half, 300)
	look("sharpen", spare)
	m.Double(predicted, spare)
	look("double", predicted)

	tiles := []int32{7, 0, 1, 2, 3, 4, 5, 6}
	for layout, quality := range []int{jpeg.Grey: 40, jpeg.YCbCr444: 95, jpeg.YCbCr420: 75, jpeg.RGB: 100} {
		format := jpeg.NewFormat(jpeg.Colour(layout), quality)
		format.Rounding -= int32(layout % 2)
		residual := m.NewStack(span, int(format.Components))
		files := []byte("kept")
		q := imaging.Quantising{Source: full, Tiles: tiles, Format: format, Prediction: &predicted, Decoded: &decoded, Residual: &residual}
		if layout%2 == 1 {
			q.Slots = []int32{43, 2, 30, 4, 5, 21, 22, 0}
		}
		if layout < 3 {
			q.Files = &files
		}
		see("sizes", m.Quantise(q))
		see("files", files)
		look("residual", residual)
		look("decoded", decoded)
		m.Add(decoded, residual, tiles)
		look("add", decoded)
		whole := int32(side)
		see("compare", m.Compare(full, decoded, []imaging.Region{
			{Tile: 0, Width: whole, Height: whole}, {Tile: 3, Width: whole - 3, Height: 9}, {Tile: 6, Width: 1, Height: whole},
		}))
	}
	coefficientSteps(m, side, full, see)
	look("restore", full)
	if err := m.Wait(); err != nil {
		t.Fatal(err)
	}
}

// coefficientSteps takes a stack's tiles through slots and groups, and back into other tiles.
func coefficientSteps(m imaging.Machine, side int, s imaging.Stack, see func(name string, result any)) {
	tiles, slots, format := []int32{0, 1, 2, 3, 4, 5, 6, 7}, []int32{9, 43, 1, 2, 3, 20, 30, 0}, jpeg.NewFormat(jpeg.YCbCr420, 90)
	m.Quantise(imaging.Quantising{Source: s, Tiles: tiles, Format: format, Slots: slots})
	formats := slices.Repeat([]*jpeg.Format{format}, len(slots))
	groups := []imaging.Group{{Slots: slots[:3], Formats: formats[:3]}, {Slots: slots[3:], Formats: formats[3:]}}
	data, sizes := m.Compress([]byte{1}, groups)
	see("compress", data)
	groups[0].Data, groups[1].Data = data[1:][:sizes[0]], data[1+sizes[0]:len(data)-1]
	see("the verdict on cut data", m.Decompress(groups))

	// A peer may send any coefficients, and they must wrap alike.
	wild, random := format.Image(side, side, nil), rand.New(rand.NewPCG(5, 6))
	for i := range wild.Blocks {
		for k := range 1 + i%3*20 {
			wild.Blocks[i][k] = int16(random.Uint32())
		}
	}
	groups[1].Data = data[1+sizes[0]:]
	groups = append(groups, imaging.Group{Slots: []int32{10}, Formats: formats[:1], Data: new(coef.Coder).Append(nil, []coef.Image{wild})})
	see("the verdict on sound data", m.Decompress(groups))
	m.Restore(s, nil, tiles, append(slots[1:], 10), format)
	m.Restore(s, &s, tiles[:3], slots[:3], format)
}

func slideGPU(t *testing.T, side int) imaging.Machine {
	gputest.Require(t)
	engine, err := Open(accel.Options{Mode: accel.GPU}, side, 2*slideStreams, 2*slideStreams)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(engine.Close)
	return engine.Machines[0]
}

func TestSlideEnginesAgreeAtEveryStep(t *testing.T) {
	sides := []int{16, 80}
	if !testing.Short() {
		sides = append(sides, 240, 1024)
	}
	for _, side := range sides {
		t.Run(fmt.Sprint(side), func(t *testing.T) {
			gpu := slideGPU(t, side)
			var want []any
			slideSteps(t, slidecpu.New(side, 2), side, func(_ string, result any) { want = append(want, result) })
			slideSteps(t, gpu, side, func(name string, got any) {
				if !reflect.DeepEqual(got, want[0]) {
					t.Fatalf("%s differs from the CPU's, %d steps from the end (%v)", name, len(want), gpu.Wait())
				}
				want = want[1:]
			})
		})
	}
}

// foreignScans are cjpeg's, of generated pixels, in the layouts that warp reads but never writes.
func foreignScans(t *testing.T) (files []*jpeg.File) {
	for _, name := range []string{"420-restart-4", "422-restart-3", "444-restart-1", "rgb-one-table"} {
		data, err := os.ReadFile("testdata/" + name + ".jpg")
		file, damage := jpeg.Parse(data, nil)
		if files = append(files, file); err != nil || damage != nil {
			t.Fatal(err, damage)
		}
	}
	return files
}

func TestSlideEnginesAgreeOnForeignAndDamagedScans(t *testing.T) {
	const side = 64
	machines := []imaging.Machine{slideGPU(t, side), slidecpu.New(side, 2)}
	stacks := []imaging.Stack{machines[0].NewStack(1, 3), machines[1].NewStack(1, 3)}
	files, random, refused, trials := foreignScans(t), rand.New(rand.NewPCG(3, 4)), 0, 2000
	for _, tile := range slideTiles(t, side, 4) {
		files = append(files, tile.JPEG)
	}
	if testing.Short() {
		trials = 60
	}
	for trial := range trials {
		file := *files[trial%len(files)]
		file.Scan = bytes.Clone(file.Scan)
		intact := trial < len(files)
		switch at, harm := random.IntN(len(file.Scan)), random.IntN(7); {
		case intact:
		case harm == 0:
			file.Scan = file.Scan[:at]
		case harm == 1:
			file.Scan = file.Scan[:len(file.Scan)-at%6]
		case harm == 2: // a fill byte before a marker is allowed, and a byte of data is not
			marker := at + max(bytes.IndexByte(file.Scan[at:], 0xff), 0)
			file.Scan = slices.Insert(file.Scan, marker, 0xff-byte(at%2))
		case harm == 3:
			for k := range file.Quant[0] {
				file.Quant[0][k] = uint16(random.Uint32())
			}
		case harm == 4:
			file.Tables[at%3][at%2].Symbols[random.IntN(12)] = byte(random.Uint32())
		default:
			file.Scan[at] = byte(random.Uint32())
		}
		var verdicts [2]int
		for i, m := range machines {
			verdicts[i] = m.Load(stacks[i], []imaging.Tile{{JPEG: &file}})
		}
		if verdicts[0] != verdicts[1] || intact && verdicts[0] >= 0 ||
			verdicts[0] < 0 && !bytes.Equal(machines[0].Read(stacks[0], 0).Pix, machines[1].Read(stacks[1], 0).Pix) {
			t.Fatalf("trial %d: the engines differ, with the verdicts %v (%v)", trial, verdicts, machines[0].Wait())
		}
		refused += verdicts[0] + 1
	}
	if refused == 0 || refused >= trials-len(files) {
		t.Errorf("%d of %d were refused, so one outcome went untested", refused, trials)
	}
}

// The definitions, in floating point and with no regard for speed.
func TestSlideFiltersMatchTheirDefinitions(t *testing.T) {
	const side = 32
	m := slidecpu.New(side, 1)
	m.Begin(1)
	full, half, sharp, doubled := m.NewStack(2, 3), m.NewStack(1, 3), m.NewStack(1, 3), m.NewStack(2, 3)
	m.Load(full, slideTiles(t, side, 4))
	m.Halve(half, full)
	m.Sharpen(sharp, half, 128)
	m.Double(doubled, half)

	// resample weighs each source pixel by its distance from the centre of the pixel x, y.
	resample := func(from imaging.Stack, scale float64, x, y int, kernel func(float64) float64) float64 {
		source, sum, weights := m.Read(from, 0), 0.0, 0.0
		u, v := (float64(x)+0.5)*scale-0.5, (float64(y)+0.5)*scale-0.5
		for j := int(v) - 7; j < int(v)+8; j++ {
			for i := int(u) - 7; i < int(u)+8; i++ {
				weight := kernel(math.Abs(float64(i)-u)) * kernel(math.Abs(float64(j)-v))
				sum, weights = sum+weight*float64(source.NearestRow(1, j)[min(max(i, 0), source.Width-1)]), weights+weight
			}
		}
		return sum / weights
	}
	lanczos := func(d float64) float64 {
		if d >= 6 {
			return 0
		}
		return math.Sin(math.Pi*d/2) * math.Sin(math.Pi*d/6) / (d * d)
	}
	tent := func(width float64) func(float64) float64 { return func(d float64) float64 { return max(width-d, 0) } }
	for s, define := range map[imaging.Stack]func(x, y int) float64{
		half:    func(x, y int) float64 { return resample(full, 2, x, y, lanczos) },
		doubled: func(x, y int) float64 { return resample(half, 0.5, x, y, tent(1)) },
		sharp: func(x, y int) float64 {
			return 1.5*float64(m.Read(half, 0).Row(1, y)[x]) - 0.5*resample(half, 1, x, y, tent(2))
		},
	} {
		for y := range s.Span * side {
			for x, got := range m.Read(s, 0).Row(1, y) {
				if want := min(max(define(x, y), 0), 255); math.Abs(float64(got)-want) > 0.9 {
					t.Fatalf("stack %d has %d at %d,%d, want %.2f", s.Handle, got, x, y, want)
				}
			}
		}
	}

	region := []imaging.Region{{Tile: 1, Width: side - 1, Height: side - 2}}
	before, start := m.Compare(full, doubled, region)[0], bytes.Clone(m.Read(half, 0).Pix)
	if want := plainScore(m.Read(full, 0).Sub(side, 0, side-1, side-2), m.Read(doubled, 0).Sub(side, 0, side-1, side-2)); before.SquaredError != want.SquaredError ||
		math.Abs(float64(before.SSIM-want.SSIM)) > 200 {
		t.Errorf("the score is %v, want %v", before, want)
	}
	m.Refine(half, full, 3)
	m.Double(doubled, half)
	if after := m.Compare(full, doubled, region)[0]; after.SquaredError >= before.SquaredError {
		t.Errorf("refining took the error from %d to %d", before.SquaredError, after.SquaredError)
	}
	for i, v := range m.Read(half, 0).Pix {
		if moved := int(v) - int(start[i]); moved < -3 || moved > 3 {
			t.Fatalf("refining moved a sample by %d", moved)
		}
	}
}

func plainScore(a, b planar.Image) (score imaging.Score) {
	for c := range 3 {
		for y := range a.Height {
			for x := range a.Width {
				difference := int64(a.Row(c, y)[x]) - int64(b.Row(c, y)[x])
				if score.SquaredError += difference * difference; x%4 != 0 || y%4 != 0 || x+8 > a.Width || y+8 > a.Height {
					continue
				}
				var u, v, squares, uv float64
				for i := range 64 {
					p, q := float64(a.Row(c, y+i/8)[x+i%8]), float64(b.Row(c, y+i/8)[x+i%8])
					u, v, squares, uv = u+p/64, v+q/64, squares+(p*p+q*q)/64, uv+p*q/64
				}
				const c1, c2 = 2.55 * 2.55, 7.65 * 7.65
				score.SSIM += int64(imaging.SSIMUnit * (2*u*v + c1) * (2*(uv-u*v) + c2) / (u*u + v*v + c1) / (squares - u*u - v*v + c2))
			}
		}
	}
	return score
}
