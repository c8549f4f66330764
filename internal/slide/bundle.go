package slide

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/warp/warp/internal/coef"
	"github.com/warp/warp/internal/slide/bundle"
	"github.com/warp/warp/internal/slide/pyramid"
	"github.com/warp/warp/internal/slide/slidecpu"
	"github.com/warp/warp/internal/slide/tiff"
	"github.com/warp/warp/internal/wait"
)

// A Bundle is an encoded slide. Nothing in it is trusted.
type Bundle struct {
	// OutQuality is that of the rebuilt tiles. The bundle's own figures hold only for the
	// value that it starts with.
	OutQuality int

	reader *bundle.Reader
	size   int64
}

func section(file *os.File) (*io.SectionReader, error) {
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	return io.NewSectionReader(file, 0, info.Size()), nil
}

// OpenBundle reads a bundle's header and index. The file stays the caller's.
func OpenBundle(file *os.File) (*Bundle, error) {
	content, err := section(file)
	if err != nil {
		return nil, err
	}
	reader, err := bundle.Open(content)
	if err != nil {
		return nil, err
	}
	if reader.Version == pyramid.Version1 && reader.History == nil { // an older sender left the description unread
		tiff.ReadProperties(&reader.Metadata)
	}
	return &Bundle{reader.Settings.OutQuality, reader, content.Size()}, nil
}

func (b *Bundle) newTally() *pyramid.Tally {
	return &pyramid.Tally{Grid: b.reader.Grid, Floor: b.reader.Settings.MinPSNR}
}

// Verify checks every family's record.
func (b *Bundle) Verify(ctx context.Context) (*Info, error) {
	tally, buffer := b.newTally(), new(bundle.Buffer)
	coder := pyramid.Coder{Machine: slidecpu.New(b.reader.Tile, 1), Version: b.reader.Version, Settings: &b.reader.Settings}
	for family := range b.reader.Families() {
		buffer.Reset()
		f, err := b.reader.Family(family, buffer)
		if err = cmp.Or(err, ctx.Err()); err != nil {
			return nil, err
		}
		if f.Present == 0 {
			continue
		}
		if err := coder.Check(b.reader.Grid, []pyramid.Family{f}); err != nil {
			return nil, asDamage(err)
		}
		tally.Add(&f)
	}
	return newInfo(b.reader.Header, b.size, tally), nil
}

// asDamage marks an error that comes from a family's coefficients as the bundle's.
func asDamage(err error) error {
	if errors.Is(err, coef.ErrMalformed) {
		return fmt.Errorf("%w: %w", bundle.ErrDamaged, err)
	}
	return err
}

// Resume cuts a partial bundle back to its sound families. It returns their
// number, for Source.Stream, and their size. An empty file has none.
func Resume(ctx context.Context, file *os.File) (families int, size int64, err error) {
	content, err := section(file)
	if err != nil {
		return 0, 0, err
	}
	w, _ := bundle.Scan(cancellable(ctx, content), nil) // whatever is wrong is sent again
	if err := ctx.Err(); err != nil {
		return 0, 0, err
	}
	return w.Families, w.Size, file.Truncate(w.Size)
}

// Seal checks a partial bundle that has every family, and adds its index.
func Seal(ctx context.Context, file *os.File) error {
	content, err := section(file)
	if err != nil {
		return err
	}
	w, err := bundle.Scan(cancellable(ctx, content), io.NewOffsetWriter(file, content.Size()))
	if err == nil && w.Size != content.Size() {
		err = bundle.ErrDamaged
	}
	if err = cmp.Or(ctx.Err(), err); err != nil {
		return err
	}
	return w.Seal()
}

func cancellable(ctx context.Context, content *io.SectionReader) *io.SectionReader {
	return io.NewSectionReader(wait.ReaderAt(ctx, content), 0, content.Size())
}
