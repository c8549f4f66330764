package slide

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"image"
	"io"
	"math"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/warp/warp/accel"
	"github.com/warp/warp/internal/planar"
	"github.com/warp/warp/internal/sample"
	"github.com/warp/warp/internal/slide/pyramid"
)

var variants = map[string]func(*Settings){
	"defaults":               func(*Settings) {},
	"refined":                func(s *Settings) { s.Refine, s.Subsampling, s.L2Quality = true, 420, 90 },
	"sharpened":              func(s *Settings) { s.Sharpen, s.L2Quality = 0.7, 80 },
	"saved sharpened":        func(s *Settings) { s.Sharpen, s.SaveSharpened, s.OutQuality = 0.7, true, 70 },
	"low floor":              func(s *Settings) { s.MinPSNR, s.L0Quality = 33, 10 },
	"high floor":             func(s *Settings) { s.MinPSNR, s.OutQuality = 47, 80 },
	"version 1":              func(*Settings) {},
	"version 1 with a floor": func(s *Settings) { s.MinPSNR = 40 },
}

func openVariant(t *testing.T, path, name string, change func(*Settings)) *Source {
	source := open(t, path, change)
	if strings.HasPrefix(name, "version 1") {
		source.UseVersion1()
	}
	return source
}

func sources(t *testing.T) map[string]string {
	return map[string]string{"tiled": tiledSlide(t, 48), "plain": pngOf(t, sample.Tissue(301, 131, 2).RGBA())}
}

func TestStatedQualityIsThatOfTheDeliveredFile(t *testing.T) {
	for kind, path := range sources(t) {
		for name, change := range variants {
			t.Run(kind+"/"+name, func(t *testing.T) {
				source := openVariant(t, path, name, change)
				bundle, stated := encode(t, source, onCPU)
				file, restated := rebuild(t, bundle, onCPU)
				delivered := open(t, file.Name(), nil)
				originals := map[[2]int]planar.Image{}
				eachTile(source, func(family, k int, m planar.Image) { originals[[2]int{family, k}] = m })

				var total, pixels int64
				worst := math.Inf(1)
				eachTile(delivered, func(family, k int, m planar.Image) {
					original, hasData := originals[[2]int{family, k}]
					if !hasData {
						original = planar.New(m.Width, m.Height, 3)
						original.Blank()
					}
					sum, area := squaredError(original, m), int64(m.Width*m.Height)
					if hasData {
						total, pixels, worst = total+sum, pixels+area, min(worst, pyramid.PSNR(sum, area))
					} else if sum != 0 {
						t.Errorf("tile %d of family %d is blank in the source, but not white", k, family)
					}
				})
				if q := *stated.Quality; q.PSNR != pyramid.PSNR(total, pixels) || q.WorstPSNR != worst || q != *restated.Quality || q.Tiles != len(originals) {
					t.Errorf("the file has %v dB and %v at worst, but warp states %+v and %+v", pyramid.PSNR(total, pixels), worst, q, restated.Quality)
				}
				if floor := max(stated.Settings.MinPSNR, 24); worst < floor {
					t.Errorf("the worst tile has %v dB, want %v", worst, floor)
				}
				if was, is := source.header, delivered.header; was.Grid != is.Grid || was.Spacing != is.Spacing || !bytes.Equal(was.Profile, is.Profile) {
					t.Errorf("%+v became %+v", was, is)
				}
			})
		}
	}
}

func squaredError(a, b planar.Image) (sum int64) {
	for c := range 3 {
		for y := range a.Height {
			for x, v := range a.Row(c, y) {
				difference := int64(v) - int64(b.Row(c, y)[x])
				sum += difference * difference
			}
		}
	}
	return sum
}

func testEnginesAgree(t *testing.T, source *Source, batch int) {
	onGPU := Options{Engine: accel.Options{Mode: accel.GPU}, BatchSize: batch}
	want, _ := encode(t, source, onCPU)
	got, info := encode(t, source, onGPU)
	if info.GPU == "" || !bytes.Equal(contentOf(got), contentOf(want)) {
		t.Errorf("the bundle from the GPU %q differs from the CPU's", info.GPU)
	}
	got, info = rebuild(t, want, onGPU)
	if want, _ = rebuild(t, want, onCPU); info.GPU == "" || !bytes.Equal(contentOf(got), contentOf(want)) {
		t.Errorf("the slide from the GPU %q differs from the CPU's", info.GPU)
	}
}

func TestEnginesMakeTheSameFiles(t *testing.T) {
	requireGPU(t)
	for kind, path := range sources(t) {
		for name, change := range variants {
			t.Run(kind+"/"+name, func(t *testing.T) { testEnginesAgree(t, openVariant(t, path, name, change), 16) })
		}
	}
}

func TestEnginesMakeTheSameFilesOfRealSlides(t *testing.T) {
	requireGPU(t)
	for _, name := range []string{"CMU-1-Small-Region.svs", "camelyon-jpeg.dcm", "derived/sparse/level0.dcm", "sparse_no_bot.dcm", "example1.tif"} {
		t.Run(name, func(t *testing.T) { testEnginesAgree(t, open(t, realSlide(t, name), nil), 64) })
	}
}

func TestReferenceSlideMeetsItsSizeAndQuality(t *testing.T) {
	source := open(t, realSlide(t, "CMU-1-Small-Region.svs"), nil)
	bundle, info := encode(t, source, onCPU)
	if pixels := info.BundleBytes - int64(len(source.header.Bytes())); pixels > 705_000 || info.Quality.PSNR < 35.5 {
		t.Errorf("%d bytes without the metadata, at %v dB", pixels, info.Quality.PSNR)
	}
	file, _ := rebuild(t, bundle, onCPU)
	if share := greenKept(source, open(t, file.Name(), nil)); share < 0.65 {
		t.Errorf("%.0f%% of the green ink stays green", 100*share)
	}
}

// greenKept returns the share of a source's green pixels that are green in its copy.
func greenKept(source, delivered *Source) float64 {
	originals := map[[2]int]planar.Image{}
	eachTile(source, func(family, k int, m planar.Image) { originals[[2]int{family, k}] = m })
	green := func(m planar.Image, x, y int) bool { return int(m.Row(1, y)[x]) > int(m.Row(0, y)[x])+20 }
	var ink, kept float64
	eachTile(delivered, func(family, k int, m planar.Image) {
		for i := range m.Width * m.Height {
			if x, y := i%m.Width, i/m.Width; green(originals[[2]int{family, k}], x, y) {
				if ink++; green(m, x, y) {
					kept++
				}
			}
		}
	})
	return kept / ink
}

func TestFineGreenLinesStayGreen(t *testing.T) {
	m := sample.Tissue(128, 128, 1)
	for y := 5; y < m.Height; y += 13 {
		for c, ink := range []byte{60, 110, 80} {
			planar.Fill(m.Row(c, y), ink)
		}
	}
	source := open(t, pngOf(t, m.RGBA()), nil)
	bundle, _ := encode(t, source, onCPU)
	file, _ := rebuild(t, bundle, onCPU)
	if share := greenKept(source, open(t, file.Name(), nil)); share < 0.9 {
		t.Errorf("%.0f%% of the ink stays green", 100*share)
	}
}

func TestAnyPartialBundleResumesToTheWholeOne(t *testing.T) {
	source := open(t, tiledSlide(t, 16), nil)
	file, _ := encode(t, source, onCPU)
	whole, most := contentOf(file), 0
	for cut := 0; cut < len(whole)+997; cut += 997 {
		kept := bytes.Clone(whole[:min(cut, len(whole))])
		if cut%3 == 1 {
			kept[len(kept)/2] ^= 1
		}
		partial := newFile(t, kept)
		cancelled, cancel := context.WithCancel(t.Context())
		cancel()
		before := contentOf(partial)
		if _, _, err := Resume(cancelled, partial); !errors.Is(err, context.Canceled) || !bytes.Equal(contentOf(partial), before) {
			t.Fatalf("a cancelled scan gave %v, or changed the file", err)
		}
		have, size, err := Resume(t.Context(), partial)
		must(0, source.Stream(t.Context(), io.NewOffsetWriter(partial, size), must(have, err), onCPU))
		if most = max(most, have); Seal(t.Context(), partial) != nil || !bytes.Equal(contentOf(partial), whole) {
			t.Fatalf("resuming from %d bytes, at family %d, gave another bundle", cut, have)
		}
	}
	if most < source.header.Families()-2 {
		t.Errorf("at most %d of %d families were kept", most, source.header.Families())
	}
}

func TestKeyFollowsContentAndSettings(t *testing.T) {
	path := tiledSlide(t, 16)
	key := func(path string, change func(*Settings)) [32]byte {
		key, _, err := open(t, path, change).Keys(t.Context())
		return must(key, err)
	}
	content := must(os.ReadFile(path))
	first, copied := key(path, nil), key(newFile(t, content).Name(), nil)
	content[1000] ^= 1
	if first != copied || first == key(newFile(t, content).Name(), nil) || first == key(path, variants["refined"]) {
		t.Error("keys must be equal exactly when content and settings are")
	}
}

func TestEveryDamagedByteOfABundleIsNoticed(t *testing.T) {
	file, _ := encode(t, open(t, pngOf(t, sample.Tissue(70, 20, 1).RGBA()), func(s *Settings) { s.Tile = 16 }), onCPU)
	for at, was := range contentOf(file) {
		must(file.WriteAt([]byte{was ^ 1<<(at%8)}, int64(at)))
		bundle, err := OpenBundle(file)
		if err == nil {
			_, err = bundle.Verify(t.Context())
		}
		if err == nil {
			t.Fatalf("a flipped bit in byte %d went unnoticed", at)
		}
		must(file.WriteAt([]byte{was}, int64(at)))
	}
}

func TestWhatCannotBeCodedIsRefusedWithItsReason(t *testing.T) {
	square, tiled := image.Rect(0, 0, 40, 40), must(os.ReadFile(tiledSlide(t, 16)))
	garbled := bytes.Clone(tiled)
	scan := bytes.Index(garbled[100:], []byte{0xff, 0xda}) + 100 + 14
	copy(garbled[scan:], []byte{0xff, 0xd9})
	for reason, path := range map[string]string{
		"16-bit":           pngOf(t, image.NewRGBA64(square)),
		"grey":             pngOf(t, image.NewGray(square)),
		"transparent":      pngOf(t, image.NewNRGBA(square)),
		"would not shrink": pngOf(t, sample.Tissue(12, 12, 1).RGBA()),
		"class mask":       pngOf(t, planar.New(40, 40, 3).RGBA()),
		"not DICOM":        newFile(t, []byte("text")).Name(),
		"cut short":        newFile(t, tiled[:len(tiled)/2]).Name(),
		"at pixel 0,0":     newFile(t, garbled).Name(),
		"regular file":     t.TempDir(),
	} {
		source, err := Open([]string{path}, DefaultSettings())
		if err == nil {
			err = source.Sample(t.Context())
			source.Close()
		}
		if err == nil || !strings.Contains(err.Error(), reason) {
			t.Errorf("got %v, want %q", err, reason)
		}
	}
}

func TestASourceThatChangesIsNeverCompleted(t *testing.T) {
	path := tiledSlide(t, 16)
	options := onCPU
	options.Progress = func(int, int) { must(0, os.Chtimes(path, time.Time{}, time.Unix(1, 0))) }
	if _, err := open(t, path, nil).Encode(t.Context(), io.Discard, options, Extras{}); !errors.Is(err, errChanged) {
		t.Errorf("got %v", err)
	}
}

func TestExtrasDescribeTheBundle(t *testing.T) {
	var manifest, page bytes.Buffer
	source, folder := open(t, tiledSlide(t, 16), func(s *Settings) { s.MaxFamilies = 2 }), t.TempDir()
	info := must(source.Encode(t.Context(), io.Discard, Options{Profile: true}, Extras{&manifest, &page, folder}))
	var listed struct {
		Tiles   []struct{ Level, Bytes int }
		Summary Info
	}
	must(0, json.Unmarshal(manifest.Bytes(), &listed))
	if want := info.Quality.Tiles + 2*(4+1); len(listed.Tiles) != want || *listed.Summary.Quality != *info.Quality {
		t.Errorf("the manifest lists %d tiles, want %d, and the summary %+v", len(listed.Tiles), want, listed.Summary)
	}
	if images := strings.Count(page.String(), "data:image/png"); images != 2+2*6 {
		t.Errorf("the report has %d images", images)
	}
	if images := must(os.ReadDir(folder)); len(images) != 2*9 || len(info.Profile.Stages) < 8 || !strings.Contains(info.Loss(), "first 2 families") {
		t.Errorf("%d debug images, the profile %+v and the summary %q", len(images), info.Profile, info.Loss())
	}
}

func TestAnotherOutQualityVoidsTheFigures(t *testing.T) {
	file, _ := encode(t, open(t, tiledSlide(t, 16), nil), onCPU)
	bundle := must(OpenBundle(file))
	bundle.OutQuality = 50
	if info := must(bundle.WriteTIFF(t.Context(), newFile(t, nil), onCPU)); info.Quality != nil || strings.Contains(info.Loss(), "dB") {
		t.Errorf("it still states %q", info.Loss())
	}
}
