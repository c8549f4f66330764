package main

import (
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/dustin/go-humanize"
	"golang.org/x/term"

	"github.com/warp/warp/internal/slide"
)

type slideEvent struct {
	Event string `json:"event"`
	Path  string `json:"path"`
	Lossy bool   `json:"lossy"`
	Peer  string `json:"peer,omitempty"`
	*slide.Info
}

func describeSlide(path string, info *slide.Info) string {
	s := info.Settings
	return fmt.Sprintf("%s: %d×%d pixels from %s, in %s of %d-pixel tiles, at quality %d/%d/%d\n%s\nbeside the pixels: %s\n%s",
		printable(path), info.Width, info.Height, printable(info.Source), plural(int64(info.Families), "family", "families"), s.Tile, s.BaseQuality, s.L1Quality, s.L0Quality,
		info.Loss(), printable(cmp.Or(strings.Join(info.Kept, ", "), "nothing")), info.Caution())
}

func (o *output) slideProgress() func(done, total int) {
	if o.quiet || o.json || !term.IsTerminal(int(os.Stderr.Fd())) {
		return nil
	}
	return func(done, total int) { o.showCount("families", done, total) }
}

func (o *output) slideSummary(path string, info *slide.Info) {
	o.emit(slideEvent{"slide", path, true, "", info})
	o.printSlide(path, info)
}

func (o *output) printSlide(path string, info *slide.Info) {
	if o.quiet {
		o.println(fmt.Sprintf("%s: %s; %s", printable(path), info.Loss(), info.Caution()))
		return
	}
	o.println(describeSlide(path, info))
	p := info.Profile
	if p == nil {
		return
	}
	o.println(fmt.Sprintf("\n%.2f s on the %s, %.1f families/s, %s of memory; by stage, summed over batches that ran at once:",
		p.Seconds, cmp.Or(info.GPU, "CPU"), float64(info.Families)/p.Seconds, humanize.IBytes(p.MemoryBytes)))
	for _, stage := range p.Stages {
		o.println(fmt.Sprintf("  %-16s %8.3f s", stage.Name, stage.Seconds))
	}
	if g := p.GPU; g != nil {
		o.println(fmt.Sprintf("GPU: %.0f%% busy, %.0f MiB at most, %.0f W, from %d samples", g.MeanUtilisation, g.PeakMemoryMiB, g.MeanWatts, g.Samples))
	}
}

// writeProfile replaces the report of an earlier run.
func (j *slideJob) writeProfile(info *slide.Info) error {
	j.overwrite = true
	file, err := j.create(filepath.Dir(filepath.Clean(j.output)), "timing_report.json")
	if err != nil {
		return err
	}
	encoder := json.NewEncoder(file)
	encoder.SetIndent("", "  ")
	return encoder.Encode(info)
}
