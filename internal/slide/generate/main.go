// Command generate makes the inputs of the slide benchmark in a folder: slide.tiff, whose tiles
// are drawn at random from the tissue of a real slide, and for nvJPEG the files base.jpg and
// residual.jpg of its first family.
//
// usage: generate SLIDE.tiff GIGAPIXELS FOLDER
package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"image"
	"io"
	"log"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/warp/warp/internal/jpeg"
	"github.com/warp/warp/internal/slide"
	"github.com/warp/warp/internal/slide/bundle"
	"github.com/warp/warp/internal/slide/raster"
	"github.com/warp/warp/internal/slide/tiff"
)

func must[T any](value T, err error) T {
	check(err)
	return value
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func section(data []byte) *io.SectionReader {
	return io.NewSectionReader(bytes.NewReader(data), 0, int64(len(data)))
}

func main() {
	if len(os.Args) != 4 {
		log.Fatal("usage: generate SLIDE.tiff GIGAPIXELS FOLDER")
	}
	path := filepath.Join(os.Args[3], "slide.tiff")
	source := must(tiff.Read(section(must(os.ReadFile(os.Args[1]))))).Image
	if source.Decode != nil || source.Tables != nil || source.Cropped {
		log.Fatal("the slide must have JPEG tiles that hold their own tables")
	}
	writeSlide(path, source, must(strconv.ParseFloat(os.Args[2], 64)))

	settings := slide.DefaultSettings()
	settings.MaxFamilies = 1
	var coded bytes.Buffer
	first := must(slide.Open([]string{path}, settings))
	first.UseVersion1() // whose images are JPEG files as they stand
	must(first.Encode(context.Background(), &coded, slide.Options{}, slide.Extras{}))
	family := must(must(bundle.Open(section(coded.Bytes()))).Family(0, new(bundle.Buffer)))
	check(os.WriteFile(filepath.Join(os.Args[3], "base.jpg"), family.Base, 0o666))
	check(os.WriteFile(filepath.Join(os.Args[3], "residual.jpg"), family.Residuals[0][0], 0o666))
}

// tissue returns the tiles that are at least half as large as the largest; glass codes far smaller.
func tissue(source *raster.Raster) (tiles [][]byte) {
	largest := slices.MaxFunc(source.Pieces, func(a, b raster.Extent) int { return int(a.Length) - int(b.Length) })
	for i, piece := range source.Pieces {
		if piece.Length >= largest.Length/2 {
			tiles = append(tiles, must(source.Fetch(i, new([]byte))))
		}
	}
	return tiles
}

func writeSlide(path string, source *raster.Raster, gigapixels float64) {
	tiles, file, random := tissue(source), must(os.Create(path)), rand.New(rand.NewPCG(1, 1))
	across := raster.Span * int(math.Ceil(math.Sqrt(gigapixels*1e9)/float64(raster.Span*source.PieceWidth)))
	side := across * source.PieceWidth
	colour := jpeg.YCbCr420
	if source.RGB {
		colour = jpeg.RGB
	}
	p := raster.NewPyramid(raster.Grid{Width: side, Height: side, Tile: source.PieceWidth}, colour, file, tiff.HeaderSize)
	p.Levels = p.Levels[:1]
	for i := range across * across {
		tile := raster.Tile{At: image.Pt(i%across, i/across), JPEG: tiles[random.IntN(len(tiles))]}
		must(file.WriteAt(tile.JPEG, p.Reserve([]raster.Tile{tile})))
	}
	check(errors.Join(tiff.Finish(p), file.Close()))
	fmt.Printf("%d×%d pixels, %d families, %d bytes, from %d tiles of tissue\n", side, side, p.Families(), p.End, len(tiles))
}
