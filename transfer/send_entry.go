package transfer

import (
	"sync"

	"github.com/warp/warp/protocol"
	"github.com/warp/warp/transfer/internal/autocodec"
	"github.com/warp/warp/transfer/internal/source"
	"github.com/warp/warp/transfer/internal/spans"
)

// An outgoing entry has been offered and is not yet settled.
type outgoing struct {
	*source.Entry
	id       uint64
	answer   *protocol.Answer
	toSurvey spans.Set
	slide    *outgoingSlide // nil for other entries
	habit    autocodec.Habit

	mu      sync.Mutex
	tree    protocol.Tree
	hashed  int64 // chunks in tree
	sized   bool  // a stream has reached its end, so Size holds
	reused  int64
	end     *protocol.End
	closed  bool                  // no more is read or sent
	replies map[int64]chan uint64 // by the first chunk of each unanswered check
}

func (e *outgoing) isClosed() bool {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.closed
}

// hashed adds the hash of a chunk that the receiver has or will get.
func (s *sender) hashed(e *outgoing, chunk int64, hash protocol.Hash) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.tree.Add(uint32(chunk), hash)
	e.hashed++
	s.endIfComplete(e)
}

// endIfComplete is called with e.mu held.
func (s *sender) endIfComplete(e *outgoing) {
	if e.closed || e.hashed != protocol.Chunks(e.Size) || e.Kind == protocol.Stream && !e.sized {
		return
	}
	hash, _ := e.tree.Sum(e.hashed)
	e.closed, e.end = true, &protocol.End{Entry: e.id, Size: e.Size, Hash: hash}
	s.link.Send(e.end)
}

func (s *sender) abandon(e *outgoing, status protocol.Status, reason string) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if !e.closed {
		e.closed = true
		s.link.Send(&protocol.Abandon{Entry: e.id, Status: status, Reason: reason})
	}
}

func (s *sender) unreadable(e *outgoing, err error) {
	s.abandon(e, protocol.Skipped, "the sender cannot read it: "+cause(err).Error())
}

func (s *sender) settle(m *protocol.Result) error {
	e, err := s.entry(m.Entry)
	if err != nil {
		return err
	}
	e.mu.Lock()
	o := outcome{path: e.Path, kind: e.Kind, status: m.Status, reason: m.Reason, size: e.Size, reused: e.reused}
	end := e.end
	e.closed = true
	for _, reply := range e.replies {
		close(reply)
	}
	e.replies = nil
	e.mu.Unlock()
	if m.Status.Arrived() && e.Kind <= protocol.Stream && end == nil {
		return violation("%q arrived before it was sent", e.Path)
	}

	s.mu.Lock()
	delete(s.pending, e.id)
	if o.hash = s.linkHashes[e.LinkTo]; end != nil {
		o.hash = end.Hash
	}
	if e.Linked {
		s.linkHashes[e.id] = o.hash
	}
	s.syncing.Store(s.finished && len(s.pending) == 0)
	s.mu.Unlock()

	if e.slide == nil {
		s.record(o)
	} else if err := s.settleSlide(e, o); err != nil {
		return err
	}
	s.entryRoom.Release(1)
	if e.Kind == protocol.Directory {
		s.dirRoom.Release(1)
	}
	return nil
}
