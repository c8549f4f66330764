package transfer

import (
	"time"

	"github.com/warp/warp/protocol"
	"github.com/warp/warp/transfer/internal/spans"
	"github.com/warp/warp/transfer/internal/store"
)

// zeroChunk is what a hole reads as.
var zeroChunk [protocol.ChunkSize]byte

// survey starts the checks of an entry's kept chunks and holes.
func (s *sender) survey(e *outgoing) error {
	e.File.Retain()
	defer e.File.Release()
	if e.Size == 0 {
		s.sendEmpty(e)
		return nil
	}
	for _, span := range e.toSurvey {
		for start := span.Start; start < span.End && !e.isClosed(); start += protocol.MaxCheckChunks {
			group := protocol.Span{Start: start, End: min(start+protocol.MaxCheckChunks, span.End)}
			if err := s.checkRoom.Acquire(s.ctx, group.End-group.Start); err != nil {
				return err
			}
			e.File.Retain()
			if err := s.work(func() error { return s.check(e, group) }); err != nil {
				e.File.Release()
				return err
			}
		}
	}
	return nil
}

func (s *sender) sendEmpty(e *outgoing) {
	if err := e.File.ReadEmpty(); err != nil {
		s.unreadable(e, err)
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	s.endIfComplete(e)
}

// check hashes a group of chunks and leaves a goroutine to wait for the reply.
// The group keeps its room until what differs has been packed, which bounds how
// far checking runs ahead of sending.
func (s *sender) check(e *outgoing, group protocol.Span) error {
	defer e.File.Release()
	buffer, err := s.engine.Buffer(s.ctx)
	if err != nil {
		return err
	}
	defer s.engine.Release(buffer)
	s.checks.Add(1)
	claims, missing, err := s.claim(e, group, buffer)
	if err != nil {
		s.unreadable(e, err)
	}
	reply := s.sendCheck(e, claims)
	s.tasks.Go(func() {
		defer s.checks.Add(-1)
		select {
		case differing, answered := <-reply:
			if answered {
				missing = s.sortClaims(e, claims, differing, missing)
			}
		case <-s.ctx.Done():
			return
		}
		if len(missing) > 0 && e.answer.CompareOnly {
			s.abandon(e, protocol.Conflict, store.ErrDiffers.Error())
		}
		release := func() { s.checkRoom.Release(group.End - group.Start) }
		if len(missing) == 0 || e.isClosed() {
			release()
			return
		}
		s.want(demand{entry: e, chunks: missing, packed: release})
	})
	return nil
}

// claim hashes the chunks of group that are holes or kept. The others are missing.
func (s *sender) claim(e *outgoing, group protocol.Span, buffer []byte) (claims []protocol.Claim, missing spans.Set, err error) {
	for chunk := group.Start; chunk < group.End && !e.isClosed(); chunk++ {
		start := time.Now()
		hole, err := e.File.IsHole(chunk)
		data := zeroChunk[:protocol.ChunkLength(e.Size, chunk)]
		if err == nil && !hole {
			if !spans.Set(e.answer.Kept).Has(chunk) {
				missing.Add(chunk)
				continue
			}
			data = buffer[:len(data)]
			err = e.File.ReadChunk(chunk, data)
		}
		if err != nil {
			return nil, nil, err
		}
		s.load.disk.since(start)
		start = time.Now()
		claims = append(claims, protocol.Claim{Chunk: chunk, Hash: protocol.HashPiece(protocol.PieceOf(e.id, e.Size, chunk), data), Hole: hole})
		s.load.engine.since(start)
	}
	return claims, missing, nil
}

// sendCheck returns a channel that yields the reply, or is closed if none will come.
func (s *sender) sendCheck(e *outgoing, claims []protocol.Claim) <-chan uint64 {
	reply := make(chan uint64, 1)
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.closed || len(claims) == 0 {
		close(reply)
		return reply
	}
	if e.replies == nil {
		e.replies = map[int64]chan uint64{}
	}
	e.replies[claims[0].Chunk] = reply
	s.link.Send(&protocol.Check{Entry: e.id, Claims: claims})
	return reply
}

func (s *sender) checked(m *protocol.Checked) error {
	e, err := s.entry(m.Entry)
	if err != nil {
		return err
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	reply := e.replies[m.Chunk]
	if reply == nil {
		return violation("reply to a check of %q that was not made", e.Path)
	}
	delete(e.replies, m.Chunk)
	reply <- m.Differing
	return nil
}

// sortClaims counts the claims that matched, and adds the others to missing.
func (s *sender) sortClaims(e *outgoing, claims []protocol.Claim, differing uint64, missing spans.Set) spans.Set {
	for i, claim := range claims {
		if differing>>i&1 != 0 {
			missing.Add(claim.Chunk)
			continue
		}
		length := int64(protocol.ChunkLength(e.Size, claim.Chunk))
		s.done.Add(length)
		if !claim.Hole {
			s.matched.Add(length)
			e.mu.Lock()
			e.reused += length
			e.mu.Unlock()
		}
		s.hashed(e, claim.Chunk, claim.Hash)
	}
	return missing
}
