package report

import (
	"bytes"
	"cmp"
	_ "embed" // for the template
	"encoding/base64"
	"html/template"
	"image"
	"image/color"
	"image/png"
	"io"
	"slices"

	"github.com/warp/warp/internal/jpeg"
	"github.com/warp/warp/internal/planar"
	"github.com/warp/warp/internal/slide/pyramid"
	"github.com/warp/warp/internal/slide/raster"
)

const (
	mapSide    = 1024 // the most pixels along a side of the thumbnail and the error map
	worstTiles = 6
	// The error map runs from red at poorPSNR to white at goodPSNR.
	poorPSNR, goodPSNR = 25, 45
)

//go:embed page.html
var pageText string

var pageTemplate = template.Must(template.New("").Funcs(template.FuncMap{"png": dataURL}).Parse(pageText))

// A Page gathers the HTML report, in memory that does not grow with the slide.
type Page struct {
	Title, Summary      string
	Thumbnail, ErrorMap *image.RGBA
	Worst               []WorstTile

	grid                raster.Grid
	pixelStep, tileStep int // L2 pixels for each of the thumbnail's, and tiles for each of the map's
	coder               jpeg.Coder
	base                planar.Image
}

// A WorstTile needs its images from the caller.
type WorstTile struct {
	Family              int
	Bounds              image.Rectangle
	PSNR, SSIM          float64
	Original, Delivered *image.RGBA
}

// NewPage starts a report.
func NewPage(title string, grid raster.Grid) *Page {
	canvas := func(width, height int) (*image.RGBA, int) {
		step := (max(width, height) + mapSide - 1) / mapSide
		return image.NewRGBA(image.Rect(0, 0, (width+step-1)/step, (height+step-1)/step)), step
	}
	p := &Page{Title: title, grid: grid, base: planar.New(grid.Tile, grid.Tile, 3)}
	p.Thumbnail, p.pixelStep = canvas(grid.Level(2).Width, grid.Level(2).Height)
	p.ErrorMap, p.tileStep = canvas(grid.Columns(), grid.Rows())
	return p
}

// Add draws a family.
func (p *Page) Add(f *pyramid.Family) error {
	for _, k := range f.Tiles(0) {
		psnr, ssim := f.Quality(p.grid, k)
		at, shade := p.grid.Place(f.Number, 0, k).Div(p.tileStep), planar.Clamp(int32(255*(psnr-poorPSNR)/(goodPSNR-poorPSNR)))
		if old := p.ErrorMap.RGBAAt(at.X, at.Y); old.A == 0 || shade < old.G {
			p.ErrorMap.SetRGBA(at.X, at.Y, color.RGBA{255, shade, shade, 255})
		}
		p.Worst = append(p.Worst, WorstTile{Family: f.Number, Bounds: p.grid.Bounds(f.Number, k), PSNR: psnr, SSIM: ssim})
	}
	slices.SortStableFunc(p.Worst, func(a, b WorstTile) int { return cmp.Compare(a.PSNR, b.PSNR) })
	p.Worst = p.Worst[:min(len(p.Worst), worstTiles)]

	file, err := jpeg.Parse(f.Base, nil)
	if err == nil {
		err = p.coder.Read(file)
	}
	if err != nil {
		return err
	}
	p.coder.Reconstruct(p.base)
	corner, step := p.grid.Place(f.Number, 2, 0).Mul(p.grid.Tile), p.pixelStep
	for y := (step - corner.Y%step) % step; y < p.grid.Tile; y += step {
		r, g, b := p.base.Row(0, y), p.base.Row(1, y), p.base.Row(2, y)
		for x := (step - corner.X%step) % step; x < p.grid.Tile; x += step {
			p.Thumbnail.SetRGBA((corner.X+x)/step, (corner.Y+y)/step, color.RGBA{r[x], g[x], b[x], 255})
		}
	}
	return nil
}

// Write writes one file that needs no other.
func (p *Page) Write(to io.Writer) error { return pageTemplate.Execute(to, p) }

func dataURL(m *image.RGBA) (template.URL, error) {
	var file bytes.Buffer
	err := png.Encode(&file, m)
	return template.URL("data:image/png;base64," + base64.StdEncoding.EncodeToString(file.Bytes())), err
}
