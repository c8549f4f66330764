package store

import (
	"context"
	"io/fs"
	"os"

	"github.com/warp/warp/internal/wait"
	"github.com/warp/warp/protocol"
	"github.com/warp/warp/transfer/internal/directio"
	"github.com/warp/warp/transfer/internal/stamp"
)

// An oldFile is the regular file that has an entry's name. Other programs may write to it.
type oldFile struct {
	root *handle
	name string
	info fs.FileInfo // as the plan found it
}

// shared reports whether the file has other names.
func (o *oldFile) shared() bool { return stamp.Of(o.info).Links > 1 }

// read fills dst from a chunk's offset.
func (o *oldFile) read(chunk int64, dst []byte, waiting directio.Waiting) error {
	stamp.Of(o.info).OutwaitTick()
	file, err := o.root.Open(o.name)
	if err != nil {
		return err
	}
	defer file.Close()
	direct := directio.Open(file, os.O_RDONLY, o.info.Size(), waiting)
	defer direct.Close()
	if offset := chunk * protocol.ChunkSize; !direct.Read(dst, offset) {
		if _, err := file.ReadAt(dst, offset); err != nil {
			return err
		}
	}
	if info, err := file.Stat(); err != nil || !sameContent(info, o.info) {
		return errOldChanged
	}
	return nil
}

// holds reads the file, and reports whether it has the given content.
func (o *oldFile) holds(size int64, hash protocol.Hash) bool {
	return o.holdsUnlessCancelled(context.Background(), size, hash)
}

func (o *oldFile) holdsUnlessCancelled(ctx context.Context, size int64, hash protocol.Hash) bool {
	if o.info == nil || !o.info.Mode().IsRegular() || o.info.Size() != size {
		return false
	}
	stamp.Of(o.info).OutwaitTick()
	file, err := o.root.Open(o.name)
	if err != nil {
		return false
	}
	defer file.Close()
	same, err := hasContent(wait.ReaderAt(ctx, file), size, hash)
	info, _ := file.Stat()
	return same && err == nil && sameContent(info, o.info)
}

// confirm fails unless a file that was found to have the given content still has it, now that
// it has the metadata now. A writer can put the modification time back, but not the change
// time. That also moves with the file's links, so the content decides.
func (o *oldFile) confirm(now fs.FileInfo, hash protocol.Hash) error {
	if !sameContent(now, o.info) || !stamp.Of(now).Same(stamp.Of(o.info)) && !o.holds(o.info.Size(), hash) {
		return errOldChanged
	}
	return nil
}

// keepOld makes an old file that was found to have the given content the entry.
func (d *Dir) keepOld(offer *protocol.Offer, old *oldFile, hash protocol.Hash) error {
	info, err := d.names.keep(offer.Name, old.info)
	if err == nil {
		err = old.confirm(info, hash)
	}
	if err != nil {
		return err
	}
	return d.adopt(offer, info)
}

// adopt gives a kept file its metadata, and flushes it: an interrupted run may not have.
func (d *Dir) adopt(offer *protocol.Offer, info fs.FileInfo) error {
	if d.store.linkTargets.add(offer, info); d.store.options.DryRun {
		return nil
	}
	if d.isTop() {
		d.state.discard(partialName(offer.Name)) // the destination itself is never swept
	}
	if d.needsMetadata(info, offer) {
		file, err := d.root.Open(offer.Name)
		if err != nil {
			return err
		}
		defer file.Close()
		if err := d.store.metadata.setFile(d.root, offer.Name, file, offer); err != nil {
			return err
		}
	}
	return d.store.flusher.flushName(d.volume, d.root, offer.Name)
}
