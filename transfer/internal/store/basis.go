package store

import (
	"errors"
	"io"
	"os"

	"github.com/warp/warp/protocol"
	"github.com/warp/warp/transfer/internal/directio"
	"github.com/warp/warp/transfer/internal/spans"
	"github.com/warp/warp/transfer/internal/stamp"
)

// OutdatedSize returns the size of the old file if that may be replaced and its size or time
// suggests that it differs, and otherwise 0.
func (f *File) OutdatedSize() int64 {
	if f.old == nil || f.offer.Kind != protocol.File || f.CompareOnly() ||
		f.old.info.Size() == f.offer.Size && f.old.info.ModTime().Equal(f.offer.ModTime) {
		return 0
	}
	return f.old.info.Size()
}

// Resumed returns those of the kept chunks that an interrupted transfer wrote.
func (f *File) Resumed() spans.Set { return f.resumed }

// ViewOld lets read use the old file, and fails if that is no longer the one that was examined.
func (f *File) ViewOld(read func(old io.ReaderAt) error) error {
	return f.viewOld(func(old *os.File) error { return read(old) })
}

func (f *File) viewOld(read func(old *os.File) error) error {
	stamp.Of(f.old.info).OutwaitTick()
	file, err := f.old.root.Open(f.old.name)
	if err != nil {
		return err
	}
	defer file.Close()
	err = read(file)
	if info, statErr := file.Stat(); statErr != nil || !sameContent(info, f.old.info) {
		return errOldChanged
	}
	return err
}

// ViewCached lets use see the old file, for count chunks from first on that are in the page cache
// and that will never be copied, so that Keep needs no data. It reports whether all went well.
func (f *File) ViewCached(first int64, count int, use func(old *os.File, offset int64)) bool {
	if !f.CompareOnly() || f.old.shared() || f.old.info.Size() != f.offer.Size || stamp.Of(f.old.info).Sparse {
		return false
	}
	return f.viewOld(func(old *os.File) error {
		offset := first * protocol.ChunkSize
		if !directio.Cached(old, f.offer.Size, offset, count*protocol.ChunkSize) {
			return errors.ErrUnsupported
		}
		use(old, offset)
		return nil
	}) == nil
}

// CheckOld fails if anything has happened to the old file since it was examined. That explains a
// wrong hash in a file that was built from views of it.
func (f *File) CheckOld() error {
	if f.old == nil {
		return nil
	}
	if info, err := f.old.root.Lstat(f.old.name); err != nil || !stamp.Of(info).Same(stamp.Of(f.old.info)) {
		return errOldChanged
	}
	return nil
}
