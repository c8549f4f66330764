package receive

import (
	"sync/atomic"

	"github.com/warp/warp/protocol"
	"github.com/warp/warp/transfer/internal/session"
	"github.com/warp/warp/transfer/internal/shift"
	"github.com/warp/warp/transfer/internal/spans"
	"github.com/warp/warp/transfer/internal/store"
)

// A file is a regular file in the destination, whether the sender has a file or a stream.
type file struct {
	store  *store.File
	kept   spans.Set // the chunks that may be here already
	reused atomic.Int64
	base   *fileBase // nil if it has none

	oldSize int64 // of the file that it replaces, if the sender may look for shifted content in that
	patches patches
	moved   *moved // nil unless it was found under another name
}

// openFile starts a file, and answers its offer unless that must wait for a fingerprint.
func openFile(s *session.Session, e *entry, base *fileBase, locator *locator) error {
	plan, err := e.plan()
	if err != nil {
		return err
	}
	stored, err := plan.File()
	if err != nil {
		return err
	}
	f := &file{store: stored, base: base}
	e.kind = f
	s.Counts.Offered.Add(e.offer.Size)
	if !locator.identify(e) {
		f.answer(s, e)
	}
	return nil
}

// answer tells the sender which chunks may be here already.
func (f *file) answer(s *session.Session, e *entry) {
	switch oldSize := f.store.OutdatedSize(); {
	case f.moved != nil:
		f.kept = spans.Below(protocol.Chunks(e.offer.Size))
	case min(oldSize, e.offer.Size) >= shift.MinSize && f.base == nil && s.Link.Has(protocol.Shifts):
		f.oldSize, f.kept = oldSize, f.store.Resumed()
	default:
		f.kept = f.store.Kept()
	}
	e.expect(f)
	s.Engine.Expect(max(0, e.offer.Size)) // kept chunks are hashed
	if f.base != nil {
		s.Engine.Expect(e.offer.Size) // and so is the base
	}
	if e.offer.Kind == protocol.Stream {
		s.BeginStream()
	}
	s.Link.Send(&protocol.Answer{Entry: e.id, Kept: f.kept, CompareOnly: f.store.CompareOnly(), OldSize: f.oldSize, HasBase: f.base != nil})
}

func (f *file) Write(chunk int64, data []byte, written func()) error {
	defer written()
	return f.store.Write(chunk, data)
}

func (f *file) Discard() { f.store.Discard() }

func (f *file) commit(o *session.Outcome) (err error) {
	if f.base != nil {
		f.base.report(o.Path)
	}
	o.Reused = f.reused.Load()
	if f.moved != nil {
		if err := f.writeMoved(o); err != nil {
			return err
		}
	}
	o.Status, err = f.store.Commit(o.Size, o.Hash)
	if err == nil && f.moved != nil && !f.moved.differs.Load() {
		o.Change = protocol.Renamed
	}
	return err
}

func (f *file) close() {
	if f.moved != nil {
		f.moved.from.Release()
	}
	f.patches.close()
	f.store.Close()
}
