package send

import (
	"sync"
	"sync/atomic"
	"time"

	"github.com/warp/warp/accel"
	"github.com/warp/warp/protocol"
	"github.com/warp/warp/transfer/internal/source"
)

// runChunks are pinned with one call, and the frames in flight span several such runs.
const runChunks = 32

// A pinnedRun is consecutive full chunks of a file, which a GPU may fetch from the page cache itself.
// It also reads them, as the file does.
type pinnedRun struct {
	*source.File
	first int64
	users atomic.Int32 // the packer, and each chunk on its way
	pin   sync.Once
	pages *accel.Pages // nil unless pinned
}

// runOf returns the run of a full chunk that was just taken from r, or nil if it has none.
func (p *packer) runOf(r *request, chunk int64) *pinnedRun {
	if r.run != nil && chunk < r.run.first+runChunks {
		return r.run
	}
	r.endRun()
	last := chunk + runChunks - 1
	plain := r.reader == nil && r.patches == nil && p.framer.fleet == nil
	if plain && (last+1)*protocol.ChunkSize <= r.file.source.Size && r.chunks.Has(chunk+1) && r.chunks[0].End > last {
		r.run = &pinnedRun{File: r.file.source.File, first: chunk}
		r.run.retain()
	}
	return r.run
}

func (r *request) endRun() {
	if r.run != nil {
		r.run.Release()
		r.run = nil
	}
}

func (r *pinnedRun) retain() {
	r.Retain()
	r.users.Add(1)
}

func (r *pinnedRun) Release() {
	if r.users.Add(-1) == 0 && r.pages != nil {
		r.pages.Close()
	}
	r.File.Release()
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
	run.pin.Do(func() {
		defer s.Load.Disk.Since(time.Now())
		if file, offset := run.Mappable(run.first, runChunks); file != nil {
			run.pages = s.Engine.PinPages(file, offset, runChunks)
		}
	})
	if run.pages == nil {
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
