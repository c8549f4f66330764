package slide

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math/bits"
	"os"
	"path/filepath"
	"slices"

	"github.com/warp/warp/accel"
	"github.com/warp/warp/internal/planar"
	"github.com/warp/warp/internal/slide/bundle"
	"github.com/warp/warp/internal/slide/pyramid"
	"github.com/warp/warp/internal/slide/report"
)

// ErrEngine reports that the GPU which was asked for is missing, or has failed.
var ErrEngine = pyramid.ErrEngine

// An encoding codes families of a source, and passes each one's record to take, in order.
type encoding struct {
	*Source
	inspect   func(family int, name string, m planar.Image) error
	wantFiles bool // take looks at the JPEG files
	take      func(f *pyramid.Family, record []byte) error
}

func (e *encoding) step(w *worker, batch []int, inOrder func(func() error) error) error {
	inputs, err := w.load(e.image, batch)
	if err != nil {
		return err
	}
	families, err := code(w, func(c *pyramid.Coder) ([]pyramid.Family, error) {
		c.Inspect, c.WantFiles = e.inspect, e.wantFiles
		return c.Encode(e.image.Grid, inputs)
	})
	if err != nil {
		return err
	}
	records := w.packer.Pack(e.header, families)
	w.lap("pack")
	return inOrder(func() (err error) {
		for i := 0; i < len(families) && err == nil; i++ {
			err = e.take(&families[i], records[i])
		}
		return err
	})
}

// run leaves in info how the work was done.
func (e *encoding) run(ctx context.Context, families []int, options Options, info *Info) error {
	c, err := newWorkerPool(options, e.header.Version, &e.header.Settings, len(families))
	if err != nil {
		return err
	}
	defer c.finish(info)
	err = c.run(ctx, families, loadSize(e.image), e.step)
	return cmp.Or(e.unchanged(), err)
}

var onCPU = Options{Engine: accel.Options{Mode: accel.CPU}}

// Sample codes a few families from all over the source. Its error says why the source is
// better sent as it is: it is a class mask, they do not decode, or it would not shrink.
func (s *Source) Sample(ctx context.Context) error {
	const most = 16
	if !s.IsDICOM() {
		// Coding the sample names any damage.
		if colours, _ := s.image.MaskColours(); colours > 0 {
			return fmt.Errorf("with only %d colours it looks like a class mask, whose values must not change", colours)
		}
	}
	var sample []int
	for i, count := 0, min(most, len(s.families)); i < count; i++ {
		sample = append(sample, s.families[(2*i+1)*len(s.families)/(2*count)])
	}
	var bytes, sampled, all int
	e := encoding{Source: s, take: func(f *pyramid.Family, record []byte) error {
		bytes, sampled = bytes+len(record), sampled+bits.OnesCount16(f.Present)
		return nil
	}}
	if err := e.run(ctx, sample, onCPU, nil); err != nil {
		return err
	}
	for _, family := range s.families {
		present, _ := s.image.Measure(family)
		all += bits.OnesCount16(present)
	}
	if estimate := len(s.header.Bytes()) + bytes*all/sampled; int64(estimate) >= s.header.SourceBytes {
		return fmt.Errorf("it would not shrink: its %d bytes would become about %d", s.header.SourceBytes, estimate)
	}
	return nil
}

// Stream writes what must be appended to a partial bundle that has the given number of
// families, as Resume found. Seal then completes that bundle.
func (s *Source) Stream(ctx context.Context, to io.Writer, have int, options Options) error {
	if have > s.header.Families() {
		return fmt.Errorf("the partial bundle claims %d families of %d", have, s.header.Families())
	}
	w := bundle.NewWriter(to, s.header, have)
	first, _ := slices.BinarySearch(s.families, have)
	e := encoding{Source: s, take: func(f *pyramid.Family, record []byte) error { return w.Put(f.Number, record) }}
	if err := e.run(ctx, s.families[first:], options, nil); err != nil {
		return err
	}
	return w.SkipTo(s.header.Families())
}

// Encode writes a whole bundle.
func (s *Source) Encode(ctx context.Context, to io.Writer, options Options, extras Extras) (*Info, error) {
	buffered := bufio.NewWriterSize(to, 64<<10)
	w := bundle.NewWriter(buffered, s.header, 0)
	tally := pyramid.Tally{Grid: s.image.Grid, Floor: s.header.Settings.MinPSNR}
	manifest := report.NewManifest(cmp.Or(extras.Manifest, io.Discard), s.image.Grid)
	page := report.NewPage(filepath.Base(s.Path), s.image.Grid)
	e := encoding{Source: s, take: func(f *pyramid.Family, record []byte) (err error) {
		if tally.Add(f); extras.Manifest != nil {
			manifest.Add(f)
		}
		if extras.Report != nil {
			err = page.Add(f)
		}
		return errors.Join(err, w.Put(f.Number, record))
	}}
	e.wantFiles = extras.Manifest != nil || extras.Report != nil
	if folder := extras.DebugImages; folder != "" {
		if err := os.MkdirAll(folder, 0o777); err != nil {
			return nil, err
		}
		e.inspect = func(family int, name string, m planar.Image) error { return report.SaveImage(folder, family, name, m) }
	}
	var run Info
	if err := e.run(ctx, s.families, options, &run); err != nil {
		return nil, err
	}
	if err := cmp.Or(w.SkipTo(s.header.Families()), w.Seal(), buffered.Flush()); err != nil {
		return nil, err
	}
	info := newInfo(s.header, w.Size, &tally)
	info.GPU, info.Profile = run.GPU, run.Profile
	if extras.Report != nil {
		page.Summary = info.Loss() + ". Note that " + info.Caution() + "."
		if err := s.illustrate(ctx, page, extras.Report); err != nil {
			return nil, err
		}
	}
	return info, manifest.Finish(info)
}

// illustrate codes the families of the worst tiles again, for their images, and writes the page.
func (s *Source) illustrate(ctx context.Context, page *report.Page, to io.Writer) error {
	var families []int
	for _, tile := range page.Worst {
		families = append(families, tile.Family)
	}
	slices.Sort(families)
	e := encoding{Source: s, take: func(*pyramid.Family, []byte) error { return nil }}
	e.inspect = func(family int, name string, m planar.Image) error {
		for i := range page.Worst {
			if tile := &page.Worst[i]; tile.Family == family {
				part := tile.Bounds.Sub(s.image.Bounds(family, 0).Min)
				switch name {
				case "L0-source":
					tile.Original = m.Sub(part.Min.X, part.Min.Y, part.Dx(), part.Dy()).RGBA()
				case "L0-rebuilt":
					tile.Delivered = m.Sub(part.Min.X, part.Min.Y, part.Dx(), part.Dy()).RGBA()
				}
			}
		}
		return nil
	}
	if err := e.run(ctx, slices.Compact(families), onCPU, nil); err != nil {
		return err
	}
	return page.Write(to)
}
