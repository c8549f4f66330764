package store

import (
	"io"

	"github.com/warp/warp/protocol"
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
