// Package report writes what an encoding leaves besides its bundle: the manifest, the HTML
// report and the debug images.
package report

import (
	"bufio"
	"encoding/json"
	"fmt"
	"image/png"
	"io"
	"os"
	"path/filepath"

	"github.com/warp/warp/internal/planar"
	"github.com/warp/warp/internal/slide/pyramid"
	"github.com/warp/warp/internal/slide/raster"
)

// A Manifest is a JSON object of "tiles" and "summary", written as the families come.
type Manifest struct {
	grid      raster.Grid
	to        *bufio.Writer
	separator string
}

type manifestTile struct {
	Level  int      `json:"level"`
	Column int      `json:"column"`
	Row    int      `json:"row"`
	Bytes  int      `json:"bytes"` // as JPEG, before the bundle packs it
	PSNR   *float64 `json:"psnr,omitempty"`
	SSIM   *float64 `json:"ssim,omitempty"`
}

// NewManifest starts a manifest.
func NewManifest(to io.Writer, grid raster.Grid) *Manifest {
	m := &Manifest{grid: grid, to: bufio.NewWriter(to)}
	m.write(`{"tiles": [`, nil)
	return m
}

// write leaves errors to the Flush in Finish.
func (m *Manifest) write(text string, value any) {
	_, _ = m.to.WriteString(text)
	if value != nil {
		_ = json.NewEncoder(m.to).Encode(value)
	}
}

// Add lists a family's tiles.
func (m *Manifest) Add(f *pyramid.Family) {
	for level := range pyramid.Levels {
		for _, k := range f.Tiles(level) {
			at := m.grid.Place(f.Number, level, k)
			tile := manifestTile{Level: level, Column: at.X, Row: at.Y, Bytes: len(f.Residuals[level][k])}
			switch level {
			case 0:
				psnr, ssim := f.Quality(m.grid, k)
				tile.PSNR, tile.SSIM = &psnr, &ssim
			case 2:
				tile.Bytes += len(f.Base)
			}
			m.write(m.separator, tile)
			m.separator = ","
		}
	}
}

// Finish ends the manifest.
func (m *Manifest) Finish(summary any) error {
	m.write(`], "summary": `, summary)
	m.write("}\n", nil)
	return m.to.Flush()
}

// SaveImage writes one of a family's images into a folder as PNG.
func SaveImage(folder string, family int, name string, m planar.Image) error {
	file, err := os.Create(filepath.Join(folder, fmt.Sprintf("family-%06d-%s.png", family, name)))
	if err != nil {
		return err
	}
	defer file.Close()
	if err := (&png.Encoder{CompressionLevel: png.BestSpeed}).Encode(file, m.RGBA()); err != nil {
		return err
	}
	return file.Close()
}
