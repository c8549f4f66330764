package jpegpack

import (
	"bytes"
	"fmt"
	"image"
	stdjpeg "image/jpeg"
	"math/rand/v2"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/warp/warp/internal/jpeg"
	"github.com/warp/warp/internal/jpegtest"
	"github.com/warp/warp/internal/sample"
	"github.com/warp/warp/internal/testtree"
)

// roundTrip returns how many bytes of content stayed literal, and the size of the coefficients.
func roundTrip(t testing.TB, c *Coder, content []byte, hints ...Hint) (literals, size int) {
	t.Helper()
	rest, coefficients := c.split(content, hints)
	if len(coefficients) == 0 {
		return len(content), 0
	}
	rest, got := bytes.Clone(rest), make([]byte, len(content))
	if err := c.join(got, rest, coefficients); err != nil || !bytes.Equal(got, content) {
		t.Fatalf("%d bytes do not come back: %v", len(content), err)
	}
	_, left, _ := parseSpans(rest, len(content))
	return len(left), len(coefficients)
}

// wantPacked checks that all but some bytes are coded as coefficients, and shrink.
func wantPacked(t *testing.T, name string, content []byte, mostLiterals int, hints ...Hint) {
	t.Helper()
	if literals, size := roundTrip(t, new(Coder), content, hints...); literals > mostLiterals || literals+size >= len(content) {
		t.Errorf("%s: %d bytes take %d literals and %d bytes of coefficients", name, len(content), literals, size)
	}
}

func headerOf(file []byte) (header []byte, size int) { return jpeg.AppendHeader(nil, file) }

func TestEveryLayoutThatWarpWrites(t *testing.T) {
	for colour := range jpeg.RGB + 1 {
		for _, quality := range []int{50, 90, 100} {
			file := jpegtest.File(512, 384, colour, quality, 1)
			_, size := headerOf(file)
			wantPacked(t, fmt.Sprint(colour, quality), file, size+4)
		}
	}
}

func cjpeg(t *testing.T, flags string) []byte {
	if _, err := exec.LookPath("cjpeg"); err != nil {
		t.Skip("needs cjpeg")
	}
	const width, height = 499, 301
	m, ppm := sample.Tissue(width, height, 1), fmt.Appendf(nil, "P6 %d %d 255\n", width, height)
	for y := range height {
		for x := range width {
			ppm = append(ppm, m.Row(0, y)[x], m.Row(1, y)[x], m.Row(2, y)[x])
		}
	}
	command := exec.Command("cjpeg", append([]string{"-quality", "90"}, strings.Fields(flags)...)...)
	command.Stdin = bytes.NewReader(ppm)
	file, err := command.Output()
	if err != nil {
		t.Fatal(err)
	}
	return file
}

func TestWhatLibjpegWrites(t *testing.T) {
	scripts := testtree.Write(t, t.TempDir(), "scans", []byte("0; 1; 2;"))
	for _, flags := range []string{
		"", "-optimize", "-grayscale", "-grayscale -sample 2x2", "-rgb", "-quality 100", "-quality 20",
		"-sample 1x1", "-sample 2x1", "-sample 1x2", "-sample 4x1", "-sample 4x2", "-sample 3x1", "-sample 2x2,2x1,1x1", "-sample 1x1,2x2,1x1",
		"-restart 1", "-restart 1B", "-restart 7B -optimize", "-scans " + scripts, "-optimize -restart 1 -scans " + scripts,
	} {
		wantPacked(t, flags, cjpeg(t, flags), 800)
	}
	for _, flags := range []string{"-progressive", "-arithmetic"} {
		file := cjpeg(t, flags)
		if literals, _ := roundTrip(t, new(Coder), file); literals != len(file) || Covered(file, nil) != 0 {
			t.Errorf("%s: only %d of %d bytes stay as they are", flags, literals, len(file))
		}
	}
}

func TestAChunkMayStartAndEndAnywhere(t *testing.T) {
	test := func(t *testing.T, file []byte) {
		header, size := headerOf(file)
		random := rand.New(rand.NewPCG(1, 1))
		for range 20 {
			start, end := size+random.IntN(len(file)/8), len(file)-random.IntN(len(file)/8)
			wantPacked(t, fmt.Sprint(start, " to ", end), file[start:end], 2000, Hint{Scan: header})
		}
	}
	test(t, jpegtest.File(512, 512, jpeg.YCbCr420, 90, 1))
	t.Run("restart markers", func(t *testing.T) { test(t, cjpeg(t, "-restart 11B")) })
}

func TestTilesWithoutTables(t *testing.T) {
	tables, tile := jpegtest.Abbreviate(jpegtest.File(256, 256, jpeg.RGB, 80, 1))
	wantPacked(t, "shared tables", tile, 100, Hint{Tables: jpeg.Tables(tables)})

	var file bytes.Buffer
	m := sample.Tissue(512, 512, 1)
	if err := stdjpeg.Encode(&file, &image.Gray{Pix: m.Pix, Stride: m.Stride, Rect: image.Rect(0, 0, 512, 512)}, nil); err != nil {
		t.Fatal(err)
	}
	_, tile = jpegtest.Abbreviate(file.Bytes())
	wantPacked(t, "the standard's tables", tile, 100)
}

func TestOddBytesCostOnlyThemselves(t *testing.T) {
	file := jpegtest.File(512, 512, jpeg.YCbCr444, 90, 1)
	_, size := headerOf(file)
	middle, last := len(file)/2, len(file)-3
	for name, content := range map[string][]byte{
		"other padding":   slices.Concat(file[:last], []byte{file[last] &^ 1}, file[last+1:]),
		"bytes around it": slices.Concat([]byte("before\xff\xd8\xff"), file, []byte("\xff\xd8 after")),
		"no end":          file[:middle],
		"bytes put in":    slices.Concat(file[:middle], []byte("\x00\x00\x00\xff\x00\xff\x00\xff\x00"), file[middle:]),
		"bytes left out":  slices.Concat(file[:middle], file[middle+100:]),
		"a stray restart": slices.Concat(file[:middle], []byte{0xff, 0xd5}, file[middle:]),
	} {
		wantPacked(t, name, content, size+1000)
	}
}

func TestSpansFillSeveralGroups(t *testing.T) {
	var blank bytes.Buffer
	if err := stdjpeg.Encode(&blank, image.NewGray(image.Rect(0, 0, 4000, 2400)), nil); err != nil {
		t.Fatal(err)
	}
	wantPacked(t, "150,000 blocks", blank.Bytes(), 1000)

	// Past the limits on spans and headers, images stay literal.
	tiny := jpegtest.File(16, 16, jpeg.YCbCr444, 95, 1)
	_, size := headerOf(tiny)
	var many []byte
	for i := range MaxSpans + 10 {
		many = append(many, tiny...)
		if i%3 == 0 {
			quant := bytes.Index(tiny[:size], []byte{0xff, 0xdb}) + 6
			copy(many[len(many)-len(tiny)+quant:], fmt.Sprintf("%04d", i))
		}
	}
	roundTrip(t, new(Coder), many)
	roundTrip(t, new(Coder), bytes.Repeat(tiny, MaxSpans+10))
}

func smallFiles() [][]byte {
	return [][]byte{jpegtest.File(48, 32, jpeg.YCbCr420, 90, 1), jpegtest.File(32, 32, jpeg.Grey, 99, 1), withRestarts()}
}

// withRestarts returns a small file that has a restart marker after every other MCU.
func withRestarts() []byte {
	file := jpegtest.File(32, 32, jpeg.YCbCr444, 90, 1)
	header, size := headerOf(file)
	layout, _ := jpeg.ParseLayout(header)
	parsed, _ := jpeg.Parse(file, nil)
	var c jpeg.Coder
	_ = c.Read(parsed)
	layout.Restart = 2
	blocks := c.Export(nil).Blocks
	for i := range blocks {
		blocks[i][0] = 0 // the tables may lack the codes for other differences
	}
	data, _ := new(scanWriter).append(nil, &Span{Header: &Header{Layout: layout}, First: 2}, blocks, 1<<20)
	return slices.Concat(file[:2], []byte{0xff, 0xdd, 0, 4, 0, 2}, file[2:size], data, []byte{0xff, 0xd9})
}

func TestMutatedFilesComeBack(t *testing.T) {
	var c Coder
	random, files, packed := rand.New(rand.NewPCG(2, 2)), smallFiles(), 0
	const count = 1500
	for i := range count {
		file := bytes.Clone(files[i%len(files)])
		for range random.IntN(4) {
			file[random.IntN(len(file))] = []byte{0, 0xff, 0xd0, byte(random.Int())}[random.IntN(4)]
		}
		if _, size := roundTrip(t, &c, file); size > 0 {
			packed++
		}
	}
	if packed < count/3 || packed == count {
		t.Errorf("%d of %d were packed, so one outcome is hardly tested", packed, count)
	}
}

func FuzzRoundTrip(f *testing.F) {
	for _, file := range smallFiles() {
		header, size := headerOf(file)
		f.Add(file, []byte(nil), 0)
		f.Add(file[size+5:], header, 0)
	}
	var c Coder
	f.Fuzz(func(t *testing.T, content, header []byte, offset int) {
		roundTrip(t, &c, content, Hint{Offset: offset, Tables: header, Scan: header})
	})
}

func FuzzJoin(f *testing.F) {
	var c Coder
	for _, file := range smallFiles() {
		rest, coefficients := c.split(file, nil)
		f.Add(uint16(len(file)), bytes.Clone(rest), bytes.Clone(coefficients))
	}
	f.Fuzz(func(t *testing.T, length uint16, rest, coefficients []byte) {
		a, b := make([]byte, length), bytes.Repeat([]byte{1}, int(length))
		if c.join(a, rest, coefficients) == nil && (new(Coder).join(b, rest, coefficients) != nil || !bytes.Equal(a, b)) {
			t.Fatal("the content depends on what the memory held")
		}
	})
}
