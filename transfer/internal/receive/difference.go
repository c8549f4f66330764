package receive

import (
	"time"

	"github.com/warp/warp/protocol"
	"github.com/warp/warp/transfer/internal/failure"
)

// decode opens a frame, with its base if it names one. A base that cannot be read counts as a wrong one.
// shared has the entries of a fleet's frame.
func (o *opener) decode(key *protocol.Key, frame *protocol.Frame, shared []protocol.SharedPiece) (onGPU bool, err error) {
	s := o.session
	if o.bases.announced.Load() {
		if preview, ok := protocol.Peek(key, frame.Sealed); ok && preview.Extents != nil {
			renumber(preview.Pieces, shared)
			buffer, err := s.Engine.Buffer(s.Ctx)
			if err != nil {
				return false, err
			}
			defer s.Engine.Release(buffer)
			if data := buffer[:preview.ContentLength]; o.readBase(data, preview) {
				frame.Base = data
				defer func() { frame.Base = nil }()
			}
		}
	}
	defer s.Load.Engine.Since(time.Now())
	return s.Engine.Open(key, frame)
}

// readBase fills dst with a frame's extents. The preview is not authentic, so nothing in it is an error.
func (o *opener) readBase(dst []byte, preview protocol.Preview) bool {
	defer o.session.Load.Disk.Since(time.Now())
	end, extents := 0, preview.Extents
	for i, start := range protocol.PieceOffsets(preview.Pieces) {
		piece, count := preview.Pieces[i], 0
		clear(dst[end:start])
		for end = start + piece.Length; count < len(extents) && extents[count].Start < end; count++ {
			e := &extents[count]
			if e.Start -= start; e.Start < 0 || e.Start+e.Length > piece.Length {
				return false
			}
		}
		if !o.readPieceBase(dst[start:end], piece, extents[:count]) {
			return false
		}
		extents = extents[count:]
	}
	return true
}

func (o *opener) readPieceBase(dst []byte, piece protocol.Piece, extents []protocol.Extent) bool {
	e, _ := o.entries.refContent(piece.Entry)
	if e == nil {
		return false
	}
	defer o.finalizer.release(e)
	f, isFile := e.kind.(*file)
	if !isFile || f.base == nil {
		return false
	}
	k := f.base.pick(int64(piece.Chunk))
	return k != nil && k.read(dst, piece, extents)
}

// refuse acknowledges a frame whose base was wrong, and asks for its chunks again.
func (o *opener) refuse(frame *protocol.Frame, acknowledge func()) error {
	s := o.session
	if !o.bases.announced.Load() {
		return failure.Violation("a difference from a base that was not announced")
	}
	acknowledge()
	for _, piece := range frame.Pieces {
		e, err := o.entries.refContent(piece.Entry)
		if err != nil {
			return err
		}
		if e != nil { // the reference keeps its result from going first
			s.NoticeWrongBase(e.path())
			s.Link.Send(&protocol.Resend{Entry: e.id, Chunk: int64(piece.Chunk)})
			o.finalizer.release(e)
		}
	}
	return nil
}
