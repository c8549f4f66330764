// Package slide codes whole-slide images as residual pyramids, and rebuilds slides that
// viewers open. The coding is lossy. docs/slides.md has the codec.
//
// A Source is encoded into a bundle, and a Bundle is rebuilt as TIFF or DICOM. Every engine
// makes the same bytes.
package slide

import (
	"fmt"
	"io"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/warp/warp/accel"
	"github.com/warp/warp/internal/slide/bundle"
	"github.com/warp/warp/internal/slide/profile"
	"github.com/warp/warp/internal/slide/pyramid"
)

type (
	// Settings decide a bundle's bytes. Start from DefaultSettings.
	Settings = pyramid.Settings
	// Quality compares the delivered slide with its source.
	Quality = pyramid.Quality
	// Profile tells where the time went.
	Profile = profile.Report
)

// DefaultSettings returns those of the command line.
func DefaultSettings() Settings {
	return Settings{
		BaseQuality: 95, Subsampling: 444, L2Quality: pyramid.Automatic, L1Quality: 50, L0Quality: 50,
		OutQuality: 95, MaxDelta: 15, Tile: 256,
	}
}

// LimitMemory is called, if it is set, when work on a slide begins, and what it returns when that ends.
// The command sets Go's soft memory limit in it, which a library must leave alone.
var LimitMemory func() (restore func())

// Options say how the work is done. They never change its result.
type Options struct {
	Engine    accel.Options
	BatchSize int // the families that a GPU has under way; 0 means 64, or fewer of large tiles
	Profile   bool
	// Progress, if set, is told of the families with data that are done.
	Progress func(done, total int)
}

// Extras are what Encode can write besides the bundle.
type Extras struct {
	Manifest    io.Writer // each tile's size and quality, as JSON
	Report      io.Writer // HTML
	DebugImages string    // a folder, for each family's images at each step
}

// Info describes a bundle, and the run that wrote or read it.
type Info struct {
	Source       string   `json:"source"` // its format
	Width        int      `json:"width"`
	Height       int      `json:"height"`
	Families     int      `json:"families"` // with data
	SourceBytes  int64    `json:"source_bytes"`
	BundleBytes  int64    `json:"bundle_bytes"`
	Version      int      `json:"version,omitempty"` // of the bundle; a released peer leaves it out
	Kept         []string `json:"kept"`              // what travels beside the pixels
	Deidentified bool     `json:"deidentified,omitempty"`
	Settings     Settings `json:"settings"`
	// Quality is nil for a slide rebuilt at another quality than was measured.
	Quality *Quality `json:"quality"`
	GPU     string   `json:"gpu,omitempty"` // the one that did the work
	Profile *Profile `json:"profile,omitempty"`
}

func newInfo(h *bundle.Header, size int64, tally *pyramid.Tally) *Info {
	return &Info{
		Source: h.Source, Width: h.Width, Height: h.Height, Families: tally.Families, Kept: h.Kept(), Deidentified: h.Deidentified,
		SourceBytes: h.SourceBytes, BundleBytes: size, Version: int(h.Version), Settings: h.Settings, Quality: new(tally.Quality()),
	}
}

// Caution is what a user must be told along with the Loss.
func (i *Info) Caution() string {
	const lossy = "slide coding is lossy, so keep the original; "
	if i.Deidentified {
		return lossy + "the label and identifying fields were left out, but not the file's name or any text in the tissue image"
	}
	return lossy + "without --deidentify, labels and identifying fields travel too"
}

// Loss states the size and the quality in one line.
func (i *Info) Loss() string {
	parts := []string{fmt.Sprintf("%s coded as %s (%.2f×)",
		humanize.Bytes(uint64(i.SourceBytes)), humanize.Bytes(uint64(i.BundleBytes)), float64(i.SourceBytes)/float64(i.BundleBytes))}
	if q := i.Quality; q == nil {
		parts = append(parts, fmt.Sprintf("quality unknown, since it was measured for an out-quality of %d", i.Settings.OutQuality))
	} else {
		blanks := ""
		if q.WholePSNR > q.PSNR && i.Settings.MaxFamilies == 0 {
			blanks = fmt.Sprintf(" (%.2f with the blank tiles)", q.WholePSNR)
		}
		parts = append(parts, fmt.Sprintf("RGB PSNR %.2f dB%s, worst tile %.2f; SSIM %.3f, worst tile %.3f", q.PSNR, blanks, q.WorstPSNR, q.SSIM, q.WorstSSIM))
		if q.BelowFloor > 0 {
			parts = append(parts, fmt.Sprintf("%d tiles could not be lifted to %v dB", q.BelowFloor, i.Settings.MinPSNR))
		}
	}
	if i.Settings.MaxFamilies > 0 {
		parts = append(parts, fmt.Sprintf("only the first %d families were coded, and the rest is blank", i.Settings.MaxFamilies))
	}
	return strings.Join(parts, "; ")
}
