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
}

// openFile answers an offer with the chunks that may be here already.
func openFile(s *session.Session, e *entry, base *fileBase) error {
	plan, err := e.plan()
	if err != nil {
		return err
	}
	stored, err := plan.File()
	if err != nil {
		return err
	}
	f := &file{store: stored, kept: stored.Kept(), base: base}
	if oldSize := stored.OutdatedSize(); min(oldSize, e.offer.Size) >= shift.MinSize && base == nil && s.Link.Has(protocol.Shifts) {
		f.oldSize, f.kept = oldSize, stored.Resumed()
	}
	e.kind = f
	e.expect(f)
	s.Counts.Offered.Add(e.offer.Size)
	s.Engine.Expect(max(0, e.offer.Size-f.kept.Count()*protocol.ChunkSize))
	if e.offer.Kind == protocol.Stream {
		s.BeginStream()
	}
	s.Link.Send(&protocol.Answer{Entry: e.id, Kept: f.kept, CompareOnly: stored.CompareOnly(), OldSize: f.oldSize, HasBase: base != nil})
	return nil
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
	o.Status, err = f.store.Commit(o.Size, o.Hash)
	return err
}

func (f *file) close() {
	f.patches.close()
	f.store.Close()
}
