package send

import (
	"sync"
	"sync/atomic"
	"time"

	"github.com/warp/warp/accel"
	"github.com/warp/warp/protocol"
	"github.com/warp/warp/transfer/internal/source"
)

const (
	runChunks = 32 // pinned with one call
	// The driver pins one range at a time. A second goroutine maps the next meanwhile.
	pinners = 2
)

// A pinnedRun is consecutive full chunks of a file, which a GPU may fetch from the page cache itself.
// The driver pins more slowly than the cores read, so frames do not queue for it: a run is pinned in
// the background while the one before is sent, and one whose turn comes too late is read as usual.
type pinnedRun struct {
	*source.File
	framer *framer
	first  int64
	next   *pinnedRun   // nil at the end; retained by this one
	users  atomic.Int32 // the packer, the run before, a pinner, and each chunk on its way

	queued sync.Once
	pin    sync.Once    // done by a pinner, or else by the first chunk to be sealed, which gives it up
	pages  *accel.Pages // nil unless pinned
}

// runOf returns the run of a full chunk that was just taken from r, or nil if it has none.
func (p *packer) runOf(r *request, chunk int64) *pinnedRun {
	before := r.run
	if before != nil && chunk < before.first+runChunks {
		return before
	}
	if before != nil && before.next != nil {
		r.run = before.next
		r.run.retain()
	} else {
		r.run = p.newRun(r, chunk, chunk)
	}
	if before != nil {
		before.Release()
	}
	if r.run != nil {
		r.run.next = p.newRun(r, chunk, chunk+runChunks)
	}
	return r.run
}

// newRun returns the run from first on, if r wants every chunk from the one just taken to its end.
func (p *packer) newRun(r *request, taken, first int64) *pinnedRun {
	end := first + runChunks
	plain := r.reader == nil && r.patches == nil && p.framer.fleet == nil
	if !plain || end*protocol.ChunkSize > r.file.source.Size || !r.chunks.Has(taken+1) || r.chunks[0].End < end || !p.session.Engine.HasGPU() {
		return nil
	}
	run := &pinnedRun{File: r.file.source.File, framer: p.framer, first: first}
	run.retain()
	return run
}

func (r *pinnedRun) retain() {
	r.Retain()
	r.users.Add(1)
}

func (r *pinnedRun) Release() {
	if r.users.Add(-1) == 0 {
		if r.pages != nil {
			r.framer.asPinner(r.pages.Close)
		}
		if r.next != nil {
			r.next.Release()
		}
	}
	r.File.Release()
}

func (r *pinnedRun) queuePin() {
	r.retain()
	r.framer.asPinner(func() {
		defer r.Release()
		r.pin.Do(func() {
			if file, offset := r.Mappable(r.first, runChunks); file != nil {
				r.pages = r.framer.session.Engine.PinPages(file, offset, runChunks)
			}
		})
	})
}

// asPinner runs work in the background, in its turn.
func (f *framer) asPinner(work func()) {
	f.session.Go(func() error {
		f.pinning <- struct{}{}
		defer func() { <-f.pinning }()
		work()
		return nil
	})
}

// sealPinned returns the sealed frame of a chunk, and releases that, or returns nil to have it read.
// Reading then meets whatever was wrong, and reports it.
func (f *framer) sealPinned(run *pinnedRun, c chunk, wantsJPEG bool) *protocol.Frame {
	s := f.session
	frame := &protocol.Frame{Pieces: []protocol.Piece{c.piece}}
	how, ok := f.picker.pickUnread(frame, wantsJPEG, &c.of.codecCache)
	if !ok {
		return nil
	}
	if next := run.next; next != nil {
		next.queued.Do(next.queuePin)
	}
	if run.pin.Do(func() {}); run.pages == nil {
		return nil
	}
	var err error
	if frame.Sealed, err = s.Engine.Buffer(s.Ctx); err != nil {
		return nil
	}
	defer s.Load.Engine.Since(time.Now())
	if !run.pages.Seal(f.sealer, frame, int(int64(c.piece.Chunk)-run.first)) || run.Unchanged() != nil {
		s.Engine.Release(frame.Sealed)
		return nil
	}
	run.Release()
	s.Report.GPU.Add(protocol.ChunkSize)
	f.picker.record(frame, protocol.ChunkSize, how, true)
	return frame
}
