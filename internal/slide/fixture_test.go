package slide

import (
	"bytes"
	"errors"
	"image"
	"image/png"
	"os"
	"path/filepath"
	"testing"

	"github.com/warp/warp/accel"
	"github.com/warp/warp/internal/jpeg"
	"github.com/warp/warp/internal/planar"
	"github.com/warp/warp/internal/sample"
	"github.com/warp/warp/internal/slide/engine"
	"github.com/warp/warp/internal/slide/raster"
	"github.com/warp/warp/internal/slide/tiff"
	"github.com/warp/warp/internal/testtree"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func newFile(t testing.TB, content []byte) *os.File {
	file := must(os.CreateTemp(t.TempDir(), ""))
	t.Cleanup(func() { file.Close() })
	must(file.Write(content))
	return file
}

func contentOf(file *os.File) []byte { return must(os.ReadFile(file.Name())) }

// tiledSlide returns the path of a slide with ragged edges, blank tiles and one blank family.
func tiledSlide(t testing.TB, tile int) string {
	grid, file := raster.Grid{Width: 17*tile + 5, Height: 6*tile - 3, Tile: tile}, newFile(t, nil)
	p := raster.NewPyramid(grid, jpeg.YCbCr420, file, tiff.HeaderSize)
	p.Levels, p.Spacing, p.Profile = p.Levels[:1], [2]float64{0.25, 0.25}, []byte("an ICC profile")
	whole := sample.Tissue(grid.Columns()*tile, grid.Rows()*tile, 1)
	var coder jpeg.Coder
	for i := range grid.Columns() * grid.Rows() {
		at := image.Pt(i%grid.Columns(), i/grid.Columns())
		if i%11 == 5 || at.Div(raster.Span) == image.Pt(2, 0) {
			continue
		}
		coder.Quantise(whole.Sub(at.X*tile, at.Y*tile, tile, tile), jpeg.NewFormat(jpeg.YCbCr420, 95))
		data := coder.Append(nil)
		must(file.WriteAt(data, p.Reserve([]raster.Tile{{At: at, JPEG: data}})))
	}
	must(0, tiff.Finish(p))
	return file.Name()
}

func pngOf(t testing.TB, m image.Image) string {
	var data bytes.Buffer
	must(0, png.Encode(&data, m))
	return newFile(t, data.Bytes()).Name()
}

func open(t testing.TB, path string, change func(*Settings)) *Source {
	settings := DefaultSettings()
	if settings.Tile = 64; change != nil {
		change(&settings)
	}
	source := must(Open([]string{path}, settings))
	t.Cleanup(source.Close)
	return source
}

func encode(t testing.TB, source *Source, options Options) (*os.File, *Info) {
	file := newFile(t, nil)
	return file, must(source.Encode(t.Context(), file, options, Extras{}))
}

func rebuild(t testing.TB, bundle *os.File, options Options) (*os.File, *Info) {
	file := newFile(t, nil)
	return file, must(must(OpenBundle(bundle)).WriteTIFF(t.Context(), file, options))
}

// eachTile visits the tiles that have data in a source, decoded.
func eachTile(s *Source, visit func(family, k int, m planar.Image)) {
	var coder jpeg.Coder
	for _, family := range s.families {
		for k, tile := range must(s.image.Load(family, new([]byte))).Tiles {
			if tile.JPEG != nil {
				tile.Pixels = planar.New(s.image.Tile, s.image.Tile, 3)
				must(0, coder.Read(tile.JPEG))
				coder.Reconstruct(tile.Pixels)
			}
			if size := s.image.Bounds(family, k).Size(); tile.Pixels.Pix != nil {
				visit(family, k, tile.Pixels.Sub(0, 0, size.X, size.Y))
			}
		}
	}
}

// requireGPU skips the test on a host with no GPU, or fails it under WARP_REQUIRE_GPU=1.
func requireGPU(t *testing.T) {
	opened, err := engine.Open(accel.Options{Mode: accel.GPU}, 16, 1, 1)
	switch {
	case err == nil:
		t.Cleanup(opened.Close) // it keeps the context warm
	case os.Getenv("WARP_REQUIRE_GPU") == "1":
		t.Fatal(errors.Join(errors.New("WARP_REQUIRE_GPU is set"), err))
	default:
		t.Skip(err)
	}
}

func realSlide(t *testing.T, name string) string {
	return testtree.RealPath(t, filepath.Join("slides", name))
}
