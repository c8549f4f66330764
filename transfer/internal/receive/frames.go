package receive

import (
	"errors"
	"fmt"
	"io"
	"math"
	"sync"
	"sync/atomic"
	"time"

	"github.com/warp/warp/protocol"
	"github.com/warp/warp/transfer/internal/failure"
	"github.com/warp/warp/transfer/internal/forward"
	"github.com/warp/warp/transfer/internal/lanes"
	"github.com/warp/warp/transfer/internal/link"
	"github.com/warp/warp/transfer/internal/session"
	"github.com/warp/warp/transfer/internal/spans"
)

// maxForged frames in a row show a path that no retry will get through.
const maxForged = 100

// An opener opens the frames that the lanes bring, and writes their chunks.
type opener struct {
	session   *session.Session
	entries   *table
	finalizer *finalizer
	bases     *baseChecker
	holder    *forward.Holder // nil outside a fleet
	forged    atomic.Int64    // frames in a row that failed authentication

	mu     sync.Mutex
	opened spans.Set // frame numbers
}

func (o *opener) start() {
	s := o.session
	inbox := &lanes.Inbox{Buffer: s.Engine.Buffer, Release: s.Engine.Release, RTT: s.Link.RTT, Received: &s.Report.Wire}
	inbox.Deliver = func(sealed []byte, lane io.Closer) error {
		if o.holder != nil && forward.IsShared(sealed) {
			return o.takeShared(sealed, lane)
		}
		err := s.Work(func() error { return o.open(sealed, lane) })
		if err != nil {
			s.Engine.Release(sealed)
		}
		return err
	}
	if o.holder != nil {
		s.Go(o.openDeliveries)
	}
	s.EachLane(func(lane *link.Lane) { inbox.Drain(s.Ctx, lane, lane.Transport) })
}

// open authenticates, decodes and hashes a frame. A damaged one closes its lane, so that it is sent again.
func (o *opener) open(sealed []byte, lane io.Closer) error {
	s := o.session
	buffer, err := s.Engine.Buffer(s.Ctx)
	if err != nil {
		s.Engine.Release(sealed)
		return err
	}
	defer s.Engine.Release(buffer)
	frame := &protocol.Frame{Sealed: sealed, Content: buffer[:0]}
	onGPU, err := o.decode(&s.Link.ReceiveKey, frame, nil)
	wrongBase := errors.Is(err, protocol.ErrWrongBase)
	s.Engine.Release(sealed)
	switch {
	case errors.Is(err, protocol.ErrForged):
		return o.damaged(lane, err)
	case err != nil && !wrongBase:
		return err
	}
	o.forged.Store(0)
	// Only now is the number authentic, so only now can it mark a duplicate.
	if first, err := o.markOpened(frame.Number); !first {
		return err
	}
	number := frame.Number
	acknowledge := func() { o.acknowledge(number) }
	if wrongBase {
		return o.refuse(frame, acknowledge)
	}
	return o.write(frame, onGPU, acknowledge)
}

// acknowledge also tells of the engine, so that the sender follows a GPU that joins or leaves here.
func (o *opener) acknowledge(number uint64) {
	s, ack := o.session, &protocol.Ack{Frame: number}
	if s.Link.Has(protocol.Ciphers) {
		ack.Wanted, ack.HasGPU = s.Engine.WantedCipher(), s.Engine.HasGPU()
	}
	s.Link.Send(ack)
}

func (o *opener) damaged(lane io.Closer, err error) error {
	if o.forged.Add(1) < maxForged {
		lane.Close()
		return nil
	}
	return fmt.Errorf("%d frames in a row were damaged on their way; try another network path, or --transport quic: %w", maxForged, err)
}

func (o *opener) markOpened(number uint64) (first bool, err error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if number >= math.MaxInt64 || len(o.opened) > protocol.MaxSpans {
		return false, failure.Violation("frame numbers are too scattered")
	}
	return o.opened.Add(int64(number)), nil
}

// write writes each piece, and acknowledges the frame when the last is written.
func (o *opener) write(frame *protocol.Frame, onGPU bool, acknowledge func()) error {
	s := o.session
	var unwritten atomic.Int64
	unwritten.Store(int64(len(frame.Pieces)))
	written := func() {
		if unwritten.Add(-1) == 0 {
			acknowledge()
		}
	}
	for i, start := range protocol.PieceOffsets(frame.Pieces) {
		piece := frame.Pieces[i]
		s.Counts.Done.Add(int64(piece.Length))
		s.Report.Moved.Add(int64(piece.Length))
		if frame.Extents != nil {
			s.Report.Delta.Add(int64(piece.Length))
		}
		if onGPU {
			s.Report.GPU.Add(int64(piece.Length))
		}
		if err := o.writePiece(piece, frame.Content[start:][:piece.Length], written); err != nil {
			return err
		}
	}
	return nil
}

func (o *opener) writePiece(piece protocol.Piece, data []byte, written func()) error {
	e, err := o.entries.refContent(piece.Entry)
	if e == nil {
		written()
		return err
	}
	if f, isFile := e.kind.(*file); isFile {
		if copies := f.patches.take(int64(piece.Chunk)); copies != nil {
			return o.writeLiterals(e, f, copies, int64(piece.Chunk), data, written)
		}
	}
	return o.writeChunk(e, piece, data, written)
}

// writeChunk writes a whole chunk, and drops the caller's reference to e.
func (o *opener) writeChunk(e *entry, piece protocol.Piece, data []byte, written func()) error {
	if err := e.content.add(piece); err != nil {
		return err
	}
	if piece.Whole {
		// Its End is on its way, and with that the file needs no descriptor held open.
		select {
		case <-e.content.ended:
		case <-o.session.Ctx.Done():
			return nil
		}
	}
	if e.offer.Kind == protocol.Stream {
		o.session.Engine.Expect(int64(piece.Length))
	}
	start := time.Now()
	err := e.content.sink.Write(int64(piece.Chunk), data, written)
	o.session.Load.Disk.Since(start)
	if err := o.finalizer.skipOnError(e, err); err != nil {
		return err
	}
	if !piece.Whole {
		o.finalizer.release(e)
	} else if e.unref() { // here and now, or small files would pile up with their descriptors open
		return o.finalizer.finalize(e)
	}
	return nil
}
