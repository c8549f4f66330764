package receive

import (
	"cmp"
	"errors"
	"io"
	"slices"

	"github.com/warp/warp/protocol"
	"github.com/warp/warp/transfer/internal/failure"
	"github.com/warp/warp/transfer/internal/forward"
)

// handleFleet takes the messages that a sender with several receivers adds. It reports whether m is one.
func (r *receiver) handleFleet(m protocol.Message) (handled bool, err error) {
	if r.holder != nil {
		return r.holder.Handle(m)
	}
	if _, ok := m.(*protocol.Invite); !ok || r.hasManifest {
		return false, nil
	}
	options := r.job.Options
	// Forwarding would open a port, and use any interface.
	forwards := !options.SSHOnly && options.Interface == ""
	r.holder = forward.Join(r.session, r.job.Out, forwards, options.Limit)
	return true, nil
}

// takeShared hands the holder one of the fleet's frames that has come on a lane. A damaged one closes the lane.
func (o *opener) takeShared(sealed []byte, lane io.Closer) error {
	defer o.session.Engine.Release(sealed)
	if err := o.holder.FromSender(sealed); err != nil {
		err = o.damaged(lane, err)
		o.session.End(err)
		return err
	}
	o.forged.Store(0)
	return nil
}

// openDeliveries has a worker open each of the fleet's frames, once it is here.
func (o *opener) openDeliveries() error {
	return o.holder.Ready.Drain(o.session.Ctx, func(d forward.Delivery) error {
		return o.session.Work(func() error { return o.openShared(d) })
	}, nil)
}

// openShared writes the pieces that the sender has named. The frame has the sender's digest, so any fault in it is the sender's.
func (o *opener) openShared(d forward.Delivery) error {
	s := o.session
	var buffers [2][]byte
	for i := range buffers {
		buffer, err := s.Engine.Buffer(s.Ctx)
		if err != nil {
			return err
		}
		defer s.Engine.Release(buffer)
		buffers[i] = buffer[:0]
	}
	// Opening overwrites a frame, which other receivers may be fetching.
	frame := &protocol.Frame{Sealed: append(buffers[0], d.Sealed...), Content: buffers[1]}
	onGPU, err := o.decode(&o.holder.Key, frame, d.Pieces)
	renumber(frame.Pieces, d.Pieces)
	written := func() { o.holder.Written(d) }
	if errors.Is(err, protocol.ErrWrongBase) {
		return o.refuse(frame, written)
	} else if err != nil {
		return err
	}
	if err := keepPieces(frame, d.Pieces); err != nil {
		return err
	}
	return o.write(frame, onGPU, written)
}

// renumber gives a frame's pieces this session's entries.
func renumber(pieces []protocol.Piece, shared []protocol.SharedPiece) {
	for _, p := range shared {
		if p.Index < len(pieces) {
			pieces[p.Index].Entry = p.Entry
		}
	}
}

// keepPieces cuts an opened frame down to the given pieces.
func keepPieces(frame *protocol.Frame, wanted []protocol.SharedPiece) error {
	slices.SortFunc(wanted, func(a, b protocol.SharedPiece) int { return cmp.Compare(a.Index, b.Index) })
	kept, to := frame.Pieces[:0], 0
	for i, from := range protocol.PieceOffsets(frame.Pieces) {
		if len(wanted) == 0 || wanted[0].Index != i {
			continue
		}
		piece := frame.Pieces[i]
		if to = protocol.NextPieceOffset(to); to != from {
			copy(frame.Content[to:], frame.Content[from:][:piece.Length])
		}
		kept, wanted, to = append(kept, piece), wanted[1:], to+piece.Length
	}
	if len(wanted) > 0 || len(kept) == 0 {
		return failure.Violation("a share names pieces that its frame does not have")
	}
	frame.Pieces, frame.Content = kept, frame.Content[:to]
	return nil
}
