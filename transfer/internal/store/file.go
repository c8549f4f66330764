package store

import (
	"context"
	"errors"
	"hash/crc32"
	"io/fs"
	"slices"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/warp/warp/protocol"
	"github.com/warp/warp/transfer/internal/chunkbuf"
	"github.com/warp/warp/transfer/internal/spans"
	"github.com/warp/warp/transfer/internal/stamp"
)

// A File is a file on its way in. A chunk that the receiver may already have comes from an
// earlier partial, or else from the old file of the same name. ReadKept, Keep and Write may run
// concurrently; Commit and Close run alone.
type File struct {
	dir       *Dir
	offer     *protocol.Offer
	old       *oldFile  // nil if no regular file has the name
	resumed   spans.Set // chunks in an earlier partial
	allowance allowance

	mu      sync.Mutex
	partial *partial  // nil until the first write
	fromOld spans.Set // chunks that match in the old file and are not in the partial yet
	oldSum  uint64    // of their checksums, to show that they are the same when they are copied
}

// File starts the offered file or stream. It fails at once if the destination cannot take it.
func (p *Plan) File() (*File, error) {
	d := p.dir
	f := &File{dir: d, offer: p.offer}
	if p.Old != nil && p.Old.Mode().IsRegular() {
		f.old = &oldFile{d.root, p.offer.Name, p.Old}
	}
	if resumable(f.offer) && !d.fresh && !f.CompareOnly() && !f.dryRun() {
		f.resumed, _ = d.state.readJournal(partialName(f.offer.Name), protocol.Chunks(f.offer.Size))
	}
	if p.Action == Compare || f.dryRun() {
		return f, nil
	}
	if err := d.volume.probe(d.root); err != nil {
		return nil, err
	}
	growth := f.growth()
	if err := d.volume.expect(growth, d.store.options.Notify); err != nil {
		return nil, err
	}
	f.allowance.space = &d.volume.space
	f.allowance.left.Store(growth)
	return f, nil
}

// growth returns the least by which the file will add to what the volume holds.
func (f *File) growth() int64 {
	size := f.offer.Size
	if f.offer.Sparse {
		return 0
	}
	if f.old != nil {
		size -= f.old.info.Size()
	}
	if resumable(f.offer) && !f.dir.fresh {
		if info, err := f.dir.root.Lstat(partialName(f.offer.Name)); err == nil {
			size -= stamp.Of(info).Allocated
		}
	}
	return max(size, 0)
}

func (f *File) dryRun() bool { return f.dir.store.options.DryRun }

// CompareOnly reports whether a single differing chunk makes the file a conflict.
func (f *File) CompareOnly() bool {
	return f.old != nil && f.offer.Kind == protocol.File && !f.dir.store.options.Overwrite
}

// Kept returns the chunks that are worth checking.
func (f *File) Kept() spans.Set {
	kept := slices.Clone(f.resumed)
	if f.old != nil {
		shared := protocol.Chunks(f.offer.Size)
		if size := f.old.info.Size(); size < f.offer.Size {
			shared = size / protocol.ChunkSize
		}
		for _, span := range spans.Below(shared) {
			kept.AddSpan(span)
		}
	}
	return kept
}

// ReadKept fills dst with what the receiver has of a chunk. Data that cannot be read only
// costs a re-send, so the error is for ending the entry.
func (f *File) ReadKept(chunk int64, dst []byte) (found bool, err error) {
	if f.resumed.Has(chunk) {
		p, err := f.open(true)
		return err == nil && p.readEarlier(chunk, dst), err
	}
	if f.old == nil || chunk*protocol.ChunkSize+int64(len(dst)) > f.old.info.Size() {
		return false, nil
	}
	err = f.old.read(chunk, dst, f.dir.store.options.Waiting)
	if err != nil && f.CompareOnly() {
		return false, err
	}
	return err == nil, nil
}

// Keep accepts the data that ReadKept gave for a chunk. Nothing is copied from the old file for
// as long as it may turn out to be unchanged.
func (f *File) Keep(chunk int64, data []byte) error {
	f.mu.Lock()
	p, resumed := f.partial, f.resumed.Has(chunk)
	f.mu.Unlock()
	switch {
	case resumed && p.earlier == nil:
		return nil
	case p != nil || f.old.info.Size() != f.offer.Size:
		return f.Write(chunk, data)
	}
	var sum uint64
	if !f.CompareOnly() || f.old.shared() { // or else it is never copied
		sum = checksum(chunk, data)
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	f.fromOld.Add(chunk)
	f.oldSum += sum
	return nil
}

// Write stores a chunk.
func (f *File) Write(chunk int64, data []byte) error {
	if f.dryRun() {
		return nil
	}
	p, err := f.open(true)
	if err != nil {
		return err
	}
	f.allowance.spend(int64(len(data)))
	return p.write(chunk, data)
}

// open waits for a turn under the limit on open files, if wait is set.
func (f *File) open(wait bool) (p *partial, err error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.partial != nil {
		return f.partial, nil
	}
	limit := f.dir.store.openFiles
	counted := wait && resumable(f.offer) && limit.acquire()
	if f.dir.volume.plainDisk {
		f.allowance.spend(f.offer.Size) // opening allocates all of it
	}
	if f.partial, err = f.dir.openPartial(f.offer, f.resumed); err == nil {
		f.partial.counted = counted
	} else if counted {
		<-limit
	}
	return f.partial, err
}

// Commit gives the file its name. The caller has verified that the chunks which it kept and
// wrote are the whole of a file of this size and hash.
func (f *File) Commit(size int64, hash protocol.Hash) (status protocol.Status, err error) {
	d := f.dir
	var equal fs.FileInfo
	if f.old != nil && f.old.info.Size() == size && f.fromOld.Count() == protocol.Chunks(size) {
		// A mode or a time set on a file with other names would show under them all.
		if !f.old.shared() || f.dryRun() || !d.needsMetadata(f.old.info, f.offer) {
			return protocol.Unchanged, d.keepOld(f.offer, f.old, hash)
		}
		equal, status = f.old.info, protocol.Unchanged
	}
	if f.dryRun() {
		return protocol.Transferred, nil
	}
	p, err := f.open(false)
	if err != nil {
		return 0, err
	}
	if err := f.copyOld(size); err != nil {
		return 0, err
	}
	if err = p.commit(size, hash, equal); err == nil {
		d.store.linkTargets.add(f.offer, p.info)
	}
	if !errors.Is(err, ErrConflict) {
		return status, err
	}
	// The name was taken meanwhile, or this is a stream, which is compared only now.
	p.discard()
	info, _ := d.root.Lstat(f.offer.Name)
	if other := (&oldFile{d.root, f.offer.Name, info}); errors.Is(err, ErrDiffers) && other.holds(size, hash) {
		d.store.linkTargets.add(f.offer, info)
		_, err := d.names.keep(other.name, info)
		return protocol.Unchanged, errors.Join(err, d.store.flusher.flushName(d.volume, d.root, other.name))
	}
	return 0, err
}

// copiesAtOnce keep a disk busy that is read and written directly.
const copiesAtOnce = 4

func (f *File) copyOld(size int64) error {
	if len(f.fromOld) == 0 {
		return nil
	}
	var sum atomic.Uint64
	copies, failed := errgroup.WithContext(context.Background())
	copies.SetLimit(copiesAtOnce)
	for chunk := range f.fromOld.All {
		if failed.Err() != nil {
			break
		}
		copies.Go(func() error {
			buffer := chunkbuf.Get()
			defer chunkbuf.Put(buffer)
			data := buffer[:protocol.ChunkLength(size, chunk)]
			if err := f.old.read(chunk, data, nil); err != nil {
				return err
			}
			sum.Add(checksum(chunk, data))
			return f.Write(chunk, data)
		})
	}
	if err := copies.Wait(); err != nil {
		return err
	}
	if sum.Load() != f.oldSum {
		return errOldChanged
	}
	return nil
}

var castagnoli = sync.OnceValue(func() *crc32.Table { return crc32.MakeTable(crc32.Castagnoli) })

// checksum is weighted by the chunk's place, so that a sum of them notices two that swap.
func checksum(chunk int64, data []byte) uint64 {
	return uint64(crc32.Checksum(data, castagnoli())) * uint64(2*chunk+1)
}

// Close releases the file. An unfinished partial stays if it can be resumed.
func (f *File) Close() {
	f.allowance.spend(f.offer.Size)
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
