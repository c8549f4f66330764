package transfer

import (
	"errors"
	"fmt"
	"io"
	"math"
	"sync/atomic"
	"time"

	"github.com/warp/warp/protocol"
	"github.com/warp/warp/transfer/internal/lanes"
	"github.com/warp/warp/transfer/internal/link"
)

// maxForged frames in a row show a path that no retry will get through.
const maxForged = 100

func (r *receiver) receiveFrames() {
	inbox := &lanes.Inbox{Buffer: r.engine.Buffer, Release: r.engine.Release, RTT: r.link.RTT, Received: &r.report.wire}
	inbox.Deliver = func(sealed []byte, lane io.Closer) error {
		err := r.work(func() error { return r.receiveFrame(sealed, lane) })
		if err != nil {
			r.engine.Release(sealed)
		}
		return err
	}
	r.eachLane(func(lane *link.Lane) { inbox.Drain(r.ctx, lane, lane.Transport) })
}

func (r *receiver) receiveFrame(sealed []byte, lane io.Closer) error {
	buffer, err := r.engine.Buffer(r.ctx)
	if err != nil {
		r.engine.Release(sealed)
		return err
	}
	defer r.engine.Release(buffer)
	frame := &protocol.Frame{Sealed: sealed, Content: buffer[:0]}
	start := time.Now()
	onGPU, err := r.engine.Open(&r.link.ReceiveKey, frame)
	r.load.engine.since(start)
	r.engine.Release(sealed)
	switch {
	case errors.Is(err, protocol.ErrForged) && r.forged.Add(1) < maxForged:
		lane.Close()
		return nil
	case errors.Is(err, protocol.ErrForged):
		return fmt.Errorf("%d frames in a row were damaged on their way; try another network path, or --transport quic: %w", maxForged, err)
	case err != nil:
		return err
	}
	r.forged.Store(0)
	// Only now is the number authentic, so only now can it mark a duplicate.
	if first, err := r.firstOpening(frame.Number); !first {
		return err
	}
	return r.writeFrame(frame, onGPU)
}

func (r *receiver) firstOpening(number uint64) (bool, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if number >= math.MaxInt64 || len(r.opened) > protocol.MaxSpans {
		return false, violation("frame numbers are too scattered")
	}
	return r.opened.Add(int64(number)), nil
}

// writeFrame writes each piece, and acknowledges the frame when the last is written.
func (r *receiver) writeFrame(frame *protocol.Frame, onGPU bool) error {
	var unwritten atomic.Int64
	unwritten.Store(int64(len(frame.Pieces)))
	number := frame.Number
	written := func() {
		if unwritten.Add(-1) == 0 {
			r.link.Send(&protocol.Ack{Frame: number})
		}
	}
	end := 0
	for _, piece := range frame.Pieces {
		start := protocol.NextPieceOffset(end)
		end = start + piece.Length
		r.done.Add(int64(piece.Length))
		r.report.moved.Add(int64(piece.Length))
		if onGPU {
			r.report.gpu.Add(int64(piece.Length))
		}
		if err := r.writePiece(piece, frame.Content[start:end], written); err != nil {
			return err
		}
	}
	return nil
}

func (r *receiver) writePiece(piece protocol.Piece, data []byte, written func()) error {
	e, err := r.useFile(piece.Entry)
	if e == nil {
		written()
		return err
	}
	if err := e.add(piece); err != nil {
		return err
	}
	if piece.Whole {
		// Its End is on its way, and with that the file needs no descriptor held open.
		select {
		case <-e.ended:
		case <-r.ctx.Done():
			return nil
		}
	}
	if e.offer.Kind == protocol.Stream {
		r.engine.Expect(int64(piece.Length))
	}
	start := time.Now()
	err = e.sink.Write(int64(piece.Chunk), data, written)
	r.load.disk.since(start)
	if err := r.fail(e, err); err != nil {
		return err
	}
	if !piece.Whole {
		return r.doneWith(e)
	}
	if e.lastOut() {
		return r.commit(e)
	}
	return nil
}
