package receive

import (
	"sync/atomic"
	"time"

	"github.com/warp/warp/protocol"
	"github.com/warp/warp/transfer/internal/chunkbuf"
	"github.com/warp/warp/transfer/internal/failure"
	"github.com/warp/warp/transfer/internal/session"
)

// A checker compares the chunks that are here already with the sender's hashes, and uses those that match.
type checker struct {
	session   *session.Session
	entries   *table
	finalizer *finalizer
	queue     *session.Queue[check]
	chunks    atomic.Int64 // in unanswered checks

	waitingCopies atomic.Int64 // whose literals have not come
}

// A check holds a reference to its entry.
type check struct {
	entry  *entry
	file   *file
	claims []protocol.Claim
}

func newChecker(s *session.Session, entries *table, finalizer *finalizer) *checker {
	return &checker{session: s, entries: entries, finalizer: finalizer, queue: session.NewQueue[check]()}
}

// push queues a check, and does not wait.
func (c *checker) push(m *protocol.Check) error {
	e, err := c.entries.refContent(m.Entry)
	if e == nil {
		return err
	}
	if c.chunks.Add(int64(len(m.Claims))) > protocol.MaxCheckedChunks {
		return failure.Violation("more checks at once than the limit")
	}
	f, isFile := e.kind.(*file)
	for _, claim := range m.Claims {
		if len(claim.Copies) > 0 {
			if !isFile || !f.validCopies(e.offer.Size, claim) {
				return failure.Violation("impossible copies for chunk %d of %q", claim.Chunk, e.path())
			}
			continue
		}
		hole := claim.Hole && e.offer.Sparse && claim.Chunk < protocol.Chunks(e.offer.Size)
		if !isFile || !hole && (claim.Hole || !f.kept.Has(claim.Chunk)) {
			return failure.Violation("check of chunk %d of %q, which is neither kept nor a hole", claim.Chunk, e.path())
		}
	}
	c.session.Counts.Checks.Add(1)
	c.queue.Push(check{e, f, m.Claims})
	return nil
}

func (c *checker) run() error {
	return c.queue.Drain(c.session.Ctx, func(next check) error {
		return c.session.Work(func() error { return c.check(next) })
	}, nil)
}

// check tells the sender which of the chunks it must send.
func (c *checker) check(k check) error {
	s := c.session
	buffer, err := s.Engine.Buffer(s.Ctx)
	if err != nil {
		return err
	}
	defer s.Engine.Release(buffer)
	reply := &protocol.Checked{Entry: k.entry.id, Chunk: k.claims[0].Chunk}
	for i, claim := range k.claims {
		match := c.match
		if len(claim.Copies) > 0 {
			match = c.matchCopies
		}
		matched, err := match(k.entry, k.file, claim, buffer)
		if err != nil {
			return err
		}
		if !matched {
			reply.Differing |= 1 << i
		}
	}
	s.Counts.Checks.Add(-1)
	c.chunks.Add(-int64(len(k.claims)))
	s.Link.Send(reply)
	c.finalizer.release(k.entry)
	return nil
}

// match uses the receiver's own data for a chunk, if that has the claimed hash.
func (c *checker) match(e *entry, f *file, claim protocol.Claim, buffer []byte) (bool, error) {
	s, piece := c.session, protocol.PieceOf(e.id, e.offer.Size, claim.Chunk)
	piece.Hash = claim.Hash
	var hash protocol.Hash
	var onGPU bool
	hasHash := func(data []byte) bool {
		hash, onGPU = s.Hash(piece, data)
		return hash == claim.Hash
	}
	start := time.Now()
	data := buffer[:piece.Length]
	found, use, err := f.readKept(piece, data)
	s.Load.Disk.Since(start)
	if err != nil {
		return false, c.finalizer.skipOnError(e, err)
	}
	if !found || !hasHash(data) {
		if data, use = chunkbuf.Zeros(piece.Length), f.store.Write; !claim.Hole || f.store.CompareOnly() || !hasHash(data) {
			if f.moved != nil {
				f.moved.differs.Store(true)
			}
			return false, nil
		}
	}
	if err := e.content.add(piece); err != nil {
		return false, err
	}
	length := int64(piece.Length)
	s.Counts.Done.Add(length)
	if !claim.Hole {
		s.Counts.Matched.Add(length)
		f.reused.Add(length)
	}
	if onGPU {
		s.Report.GPU.Add(length)
	}
	defer s.Load.Disk.Since(time.Now())
	return true, c.finalizer.skipOnError(e, use(claim.Chunk, data))
}
