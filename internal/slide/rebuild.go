package slide

import (
	"context"
	"fmt"
	"io"
	"os"

	"github.com/warp/warp/internal/jpeg"
	"github.com/warp/warp/internal/planar"
	"github.com/warp/warp/internal/slide/dicom"
	"github.com/warp/warp/internal/slide/pyramid"
	"github.com/warp/warp/internal/slide/raster"
	"github.com/warp/warp/internal/slide/tiff"
)

// Format resolves the format "same", in which DICOM stays DICOM and anything else becomes TIFF.
func (b *Bundle) Format(asked string) string {
	switch {
	case asked != "same":
		return asked
	case b.IsDICOM():
		return "dicom"
	}
	return "tiff"
}

// WriteTIFF rebuilds the slide as a pyramidal BigTIFF, in an empty file that it can also read.
func (b *Bundle) WriteTIFF(ctx context.Context, file *os.File, options Options) (*Info, error) {
	info, err := b.rebuild(ctx, file, tiff.HeaderSize, options, tiff.Finish)
	if err != nil {
		return nil, err
	}
	info.Kept = b.keptWithout(func(m *raster.Metadata) { m.Attributes = nil })
	return info, nil
}

// WriteDICOM rebuilds the slide as a series, whose files it gets from create one after another.
// DICOM orders tiles by row, so they first go to an empty scratch file.
func (b *Bundle) WriteDICOM(ctx context.Context, scratch *os.File, create func(name string) (io.Writer, error), options Options) (*Info, error) {
	info, err := b.rebuild(ctx, scratch, 0, options, func(p *raster.Pyramid) error {
		return dicom.Write(ctx, p, append(b.reader.Identity(), byte(b.OutQuality)), create)
	})
	if err != nil {
		return nil, err
	}
	info.Kept = b.keptWithout(func(m *raster.Metadata) { m.Properties = nil })
	return info, nil
}

// keptWithout lists the metadata that is left once drop has taken what a format has no place for.
func (b *Bundle) keptWithout(drop func(*raster.Metadata)) []string {
	m := b.reader.Metadata
	drop(&m)
	return m.Kept()
}

// A rebuilding fills a pyramid: three levels from the bundle, then two at a time from the last.
type rebuilding struct {
	*Bundle
	*workerPool
	pyramid *raster.Pyramid
	output  *output
	tally   *pyramid.Tally
}

// rebuild puts the tiles into file from start on, and hands the pyramid to write.
func (b *Bundle) rebuild(ctx context.Context, file *os.File, start int64, options Options, write func(*raster.Pyramid) error) (info *Info, err error) {
	settings := b.reader.Settings
	settings.OutQuality = b.OutQuality
	if err := settings.Check(); err != nil {
		return nil, err
	}
	var families []int
	for family := range b.reader.Families() {
		if b.reader.Size(family) > 0 {
			families = append(families, family)
		}
	}
	version := b.reader.Version
	colour := version.DeliveredColour(&settings)
	r := &rebuilding{Bundle: b, pyramid: raster.NewPyramid(b.reader.Grid, colour, file, start), output: newOutput(file), tally: b.newTally()}
	defer r.output.close()
	if r.workerPool, err = newWorkerPool(options, version, &settings, len(families)); err != nil {
		return nil, err
	}
	defer func() { r.finish(info) }()
	// A batch's memory goes by its rebuilt tiles, which these layouts make several times larger than version 1's.
	growth := map[jpeg.Colour]int{jpeg.YCbCr420: 1, jpeg.YCbCr444: 2, jpeg.RGB: 3}[colour]
	size := func(family int) int { return growth * b.reader.Size(family) }
	err = r.run(ctx, families, size, r.fromBundle)
	r.Progress = nil
	for level := pyramid.Levels - 1; level+1 < len(r.pyramid.Levels) && err == nil; level += 2 {
		err = r.reduce(ctx, level)
	}
	r.release()
	if err == nil {
		err = file.Truncate(r.pyramid.End)
	}
	if err != nil {
		return nil, err
	}
	info = newInfo(b.reader.Header, b.size, r.tally)
	r.pyramid.Loss = fmt.Sprintf("JPEG Q=%d; lossy copy by warp's residual pyramid", b.OutQuality)
	if b.OutQuality == b.reader.Settings.OutQuality {
		r.pyramid.Loss += fmt.Sprintf(", RGB PSNR %.1f dB", info.Quality.PSNR)
	} else {
		info.Quality = nil
	}
	if settings.MaxFamilies > 0 {
		r.pyramid.Loss += fmt.Sprintf("; PARTIAL: only the first %d families were coded, and the rest is blank", settings.MaxFamilies)
	}
	r.pyramid.Metadata, r.pyramid.Blank = b.reader.Metadata, blankTile(settings.Tile, version.Delivery(&settings, true))
	r.pyramid.AddLossyStep(raster.MethodPyramid, 3*float64(r.tally.Pixels())/float64(b.size-int64(len(b.reader.Bytes()))))
	return info, write(r.pyramid)
}

func blankTile(tile int, format *jpeg.Format) []byte {
	var coder jpeg.Coder
	white := planar.New(tile, tile, 3)
	white.Blank()
	coder.Quantise(white, format)
	return coder.Append(nil)
}

func (r *rebuilding) fromBundle(w *worker, batch []int, inOrder func(func() error) error) (err error) {
	families := make([]pyramid.Family, len(batch))
	w.buffer.Content = room(w.buffer.Content, batch, r.reader.Size)
	for i, family := range batch {
		if families[i], err = r.reader.Family(family, &w.buffer); err != nil {
			return err
		}
	}
	w.lap("read")
	tiles, err := code(w, func(c *pyramid.Coder) ([]raster.Tile, error) { return c.Rebuild(r.reader.Grid, families) })
	if err != nil {
		return asDamage(err)
	}
	return r.store(w, tiles, families, inOrder)
}

// store reserves space in order but writes out of order, so that batches write concurrently.
func (r *rebuilding) store(w *worker, tiles []raster.Tile, families []pyramid.Family, inOrder func(func() error) error) error {
	var offset int64
	err := inOrder(func() error {
		for i := range families {
			r.tally.Add(&families[i])
		}
		offset = r.pyramid.Reserve(tiles)
		r.output.grow(r.pyramid.End)
		return nil
	})
	if err != nil {
		return err
	}
	return r.output.write(w.out, offset, tiles)
}

// reduce makes the levels above one that is written.
func (r *rebuilding) reduce(ctx context.Context, level int) error {
	image, err := r.pyramid.Levels[level].Tiled(r.pyramid.Tile)
	if err != nil {
		return err
	}
	return r.run(ctx, image.WithData(), loadSize(image), func(w *worker, batch []int, inOrder func(func() error) error) error {
		inputs, err := w.load(image, batch)
		if err != nil {
			return err
		}
		tiles, err := code(w, func(c *pyramid.Coder) ([]raster.Tile, error) {
			return c.Reduce(image.Grid, inputs, min(2, len(r.pyramid.Levels)-1-level))
		})
		if err != nil {
			return err
		}
		for i := range tiles {
			tiles[i].Level += level
		}
		return r.store(w, tiles, nil, inOrder)
	})
}
