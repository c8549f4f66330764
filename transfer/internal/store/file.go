package store

import (
	"errors"
	"io"
	"io/fs"
	"slices"
	"sync"

	"github.com/zeebo/blake3"

	"github.com/warp/warp/protocol"
	"github.com/warp/warp/transfer/internal/spans"
	"github.com/warp/warp/transfer/internal/stamp"
)

// A File is a file on its way in. A chunk that the receiver may already have
// comes from an earlier partial, or else from the old file of the same name.
// ReadKept, Keep and Write may run concurrently; Commit and Close run alone.
type File struct {
	dir     *Dir
	offer   *protocol.Offer
	old     fs.FileInfo // the regular file that has the name, if any
	resumed spans.Set   // chunks in an earlier partial

	mu      sync.Mutex
	partial *partial  // nil until the first write
	fromOld spans.Set // chunks that match in the old file and are not in the partial yet
}

// File starts the offered file or stream. It writes nothing yet.
func (d *Dir) File(offer *protocol.Offer) (*File, error) {
	old, err := d.inspect(offer.Name)
	if err != nil {
		return nil, err
	}
	f := &File{dir: d, offer: offer}
	if old != nil && old.Mode().IsRegular() {
		f.old = old
	}
	if old != nil && !d.store.overwrite && (f.old == nil || offer.Kind == protocol.File && old.Size() != offer.Size) {
		return nil, ErrDiffers
	}
	if f.resumable() && !d.fresh && !f.CompareOnly() {
		f.resumed = d.readJournal(partialName(offer.Name), protocol.Chunks(offer.Size))
	}
	return f, nil
}

func (f *File) resumable() bool {
	return f.offer.Size > protocol.ChunkSize
}

// CompareOnly reports whether a single differing chunk makes the file a conflict.
func (f *File) CompareOnly() bool {
	return f.old != nil && f.offer.Kind == protocol.File && !f.dir.store.overwrite
}

// Kept returns the chunks that are worth checking.
func (f *File) Kept() spans.Set {
	kept := slices.Clone(f.resumed)
	if f.old != nil {
		shared := protocol.Chunks(f.offer.Size)
		if f.old.Size() < f.offer.Size {
			shared = f.old.Size() / protocol.ChunkSize
		}
		for _, span := range spans.Below(shared) {
			kept.AddSpan(span)
		}
	}
	return kept
}

// ReadKept fills dst with what the receiver has of a chunk. Data that cannot be
// read only costs a re-send, so the error is for ending the entry.
func (f *File) ReadKept(chunk int64, dst []byte) (found bool, err error) {
	if f.resumed.Has(chunk) {
		p, err := f.open()
		if err != nil {
			return false, err
		}
		n, _ := p.file.ReadAt(dst, chunk*protocol.ChunkSize)
		return n == len(dst), nil
	}
	if f.old == nil || chunk*protocol.ChunkSize+int64(len(dst)) > f.old.Size() {
		return false, nil
	}
	err = f.readOld(chunk, dst)
	if err != nil && f.CompareOnly() {
		return false, err
	}
	return err == nil, nil
}

func (f *File) readOld(chunk int64, dst []byte) error {
	file, err := f.dir.root.OpenFile(f.offer.Name, readFlags, 0)
	if err != nil {
		return err
	}
	defer file.Close()
	if _, err := file.ReadAt(dst, chunk*protocol.ChunkSize); err != nil {
		return err
	}
	if info, err := file.Stat(); err != nil || !sameContent(info, f.old) {
		return errDisturbed
	}
	return nil
}

// Keep accepts the data that ReadKept gave for a chunk. Nothing is copied from
// the old file for as long as it may turn out to be unchanged.
func (f *File) Keep(chunk int64, data []byte) error {
	if f.resumed.Has(chunk) {
		return nil
	}
	f.mu.Lock()
	differs := f.partial != nil || f.old.Size() != f.offer.Size
	if !differs {
		f.fromOld.Add(chunk)
	}
	f.mu.Unlock()
	if differs {
		return f.Write(chunk, data)
	}
	return nil
}

// Write stores a chunk.
func (f *File) Write(chunk int64, data []byte) error {
	p, err := f.open()
	if err != nil {
		return err
	}
	return p.write(chunk, data)
}

func (f *File) open() (p *partial, err error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.partial == nil {
		f.partial, err = f.dir.openPartial(f.offer, f.resumable(), f.resumed)
	}
	return f.partial, err
}

// Commit gives the file its name. The caller has verified that the chunks which
// it kept and wrote are the whole of a file of this size and hash.
func (f *File) Commit(size int64, hash protocol.Hash) (status protocol.Status, err error) {
	var equal fs.FileInfo
	if f.old != nil && f.old.Size() == size && f.fromOld.Count() == protocol.Chunks(size) {
		// A mode or a time set on a file with other names would show under them all.
		if f.hasMetadata(f.old) || stamp.Of(f.old).Links == 1 {
			return protocol.Unchanged, f.adopt(f.old)
		}
		equal, status = f.old, protocol.Unchanged
	}
	if err := f.copyOld(size); err != nil {
		return 0, err
	}
	p, err := f.open()
	if err != nil {
		return 0, err
	}
	if err = p.commit(size, equal); !errors.Is(err, ErrConflict) {
		return status, err
	}
	// The name was taken meanwhile, or this is a stream, which is compared only now.
	p.discard()
	if info, _ := f.dir.root.Lstat(f.offer.Name); errors.Is(err, ErrDiffers) && f.dir.holds(f.offer.Name, info, size, hash) {
		return protocol.Unchanged, errors.Join(f.dir.keep(f.offer.Name, info), f.dir.flushName(f.offer.Name))
	}
	return 0, err
}

func (f *File) hasMetadata(info fs.FileInfo) bool {
	return protocol.ModeBits(info.Mode()) == f.offer.Mode && info.ModTime().Equal(f.offer.ModTime)
}

// adopt makes the old file the entry. An interrupted run may have left it unflushed.
func (f *File) adopt(old fs.FileInfo) error {
	d, name := f.dir, f.offer.Name
	if err := d.keep(name, old); err != nil {
		return err
	}
	if d.offer == nil {
		d.discardState(partialName(name)) // the destination itself is never swept
	}
	if !f.hasMetadata(old) {
		file, err := d.root.OpenFile(name, readFlags, 0)
		if err != nil {
			return err
		}
		defer file.Close()
		if err := d.setMetadata(file, name, f.offer); err != nil {
			return err
		}
	}
	return d.flushName(name)
}

func (f *File) copyOld(size int64) error {
	if len(f.fromOld) == 0 {
		return nil
	}
	buffer := make([]byte, min(size, protocol.ChunkSize))
	for chunk := range f.fromOld.All {
		data := buffer[:protocol.ChunkLength(size, chunk)]
		if err := f.readOld(chunk, data); err != nil {
			return err
		}
		if err := f.Write(chunk, data); err != nil {
			return err
		}
	}
	return nil
}

// Close releases the file. An unfinished partial stays if it can be resumed.
func (f *File) Close() {
	if f.partial != nil {
		f.partial.close()
	}
}

// Discard is Close for content that has proved wrong.
func (f *File) Discard() {
	if f.partial != nil {
		f.partial.discard()
	}
}

// holds reports whether the file that info describes has the given content.
func (d *Dir) holds(name string, info fs.FileInfo, size int64, hash protocol.Hash) bool {
	if info == nil || !info.Mode().IsRegular() || info.Size() != size {
		return false
	}
	file, err := d.root.OpenFile(name, readFlags, 0)
	if err != nil {
		return false
	}
	defer file.Close()
	hasher := blake3.New()
	_, err = io.Copy(hasher, file)
	return err == nil && protocol.Hash(hasher.Sum(nil)) == hash
}
