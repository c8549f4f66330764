package send

import (
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/warp/warp/protocol"
	"github.com/warp/warp/transfer/internal/base"
	"github.com/warp/warp/transfer/internal/failure"
	"github.com/warp/warp/transfer/internal/session"
	"github.com/warp/warp/transfer/internal/spans"
)

// OpenBase returns nil for an empty path.
func OpenBase(path string) (*base.Base, error) {
	if path == "" {
		return nil, nil
	}
	b, err := base.Open(path)
	if err != nil {
		return nil, fmt.Errorf("cannot use %q as the base: %w", path, failure.Cause(err))
	}
	return b, nil
}

// A baseChecker stands before the packer. For each chunk, it finds out whether the receiver's
// base has the same counterpart as this end's, so that no difference is sent in vain.
type baseChecker struct {
	session *session.Session
	base    *base.Base
	packer  *packer
	queue   *session.Queue[request]
	// A chunk keeps its slot until it is packed, so its base is still in the page cache then.
	slots *semaphore.Weighted
}

// A fileBase is a file's part in this.
type fileBase struct {
	plan     *base.Plan // made before the first check
	checks   replies[bool]
	byTensor atomic.Bool // the receiver's base is laid out differently
	resent   spans.Set   // only the goroutine that reads messages uses it
}

// announceBase comes before the first offer. It returns nil if no base is to be used.
func announceBase(s *session.Session, job *Job, packer *packer) *baseChecker {
	switch {
	case job.Base == nil || job.Local != nil || s.Counts.DryRun.Load():
		return nil
	case !s.Link.Has(protocol.Bases):
		s.NoticeBase("warp at the other end is too old for --base, so everything is sent in full")
		return nil
	}
	s.Link.Send(&protocol.Base{Name: job.Base.Name()})
	c := &baseChecker{s, job.Base, packer, session.NewQueue[request](), semaphore.NewWeighted(protocol.MaxCheckedBases)}
	s.Go(func() error { return c.queue.Drain(s.Ctx, c.start, nil) })
	return c
}

// take reports whether it takes the request over, to pass its chunks to the packer one by one.
func (c *baseChecker) take(r request) bool {
	switch answer := r.file.content.answer; {
	case c == nil:
	case answer.HasBase && r.patches == nil:
		c.session.Engine.Expect(r.size()) // the base is hashed too
		c.queue.Push(r)
		return true
	case answer.InOrder:
		c.session.NoticeBase("a base does not apply to standard output, so the file is sent in full")
	default:
		c.session.NoticeBase(fmt.Sprintf("the receiver lacks the base %q, so files are sent in full; check its path there, which is the receiver's --base or, through ssh, --remote-base", c.base.Name()))
	}
	return false
}

func (c *baseChecker) start(r request) error {
	f := r.file
	f.source.File.Retain()
	defer r.finish()
	whole, size, start := f.source.File.Whole()
	if f.base.plan == nil {
		if f.base.plan = c.base.For(f.source.Path).Plan(whole, size); f.base.plan.Foreign {
			c.session.NoticeBase(fmt.Sprintf("no tensor of %q has its name, type and shape in the base", f.source.Path))
		}
	}
	for len(r.chunks) > 0 && !f.content.isClosed() {
		if err := c.slots.Acquire(c.session.Ctx, 1); err != nil {
			return err
		}
		c.check(f, r.chunks.TakeFirst(), start)
	}
	return nil
}

// check starts the check of a chunk, and leaves a goroutine to pass the chunk on with the
// extents that the receiver has too, if any. The file's first chunk is at start in the plan.
func (c *baseChecker) check(f *file, chunk, start int64) {
	piece, plan := protocol.PieceOf(f.content.id, f.source.Size, chunk), f.base.plan
	start += chunk * protocol.ChunkSize
	extents, others := plan.Extents(start, piece.Length), plan.TensorExtents(start, piece.Length)
	byTensor, hasCounterpart := f.base.byTensor.Load(), len(extents) > 0
	if byTensor {
		extents, others = others, extents
	}
	isSame := c.ask(f, piece, extents)
	c.session.Go(func() error {
		same := isSame()
		if !same && !slices.Equal(extents, others) {
			if extents, same = others, c.ask(f, piece, others)(); same {
				f.base.byTensor.Store(!byTensor)
			}
		}
		r := request{file: f, packed: func() { c.slots.Release(1) }}
		r.chunks.Add(chunk)
		if same {
			r.reader = &difference{f.source.File, plan.View, extents}
		} else if hasCounterpart && !f.content.isClosed() && c.session.Ctx.Err() == nil {
			f.session.NoticeWrongBase(f.source.Path)
		}
		c.packer.queue.Push(r)
		return nil
	})
}

// ask has a worker hash the extents, and returns a function that waits for the receiver's reply.
func (c *baseChecker) ask(f *file, piece protocol.Piece, extents []protocol.Extent) (isSame func() bool) {
	s, asked := c.session, make(chan (<-chan bool), 1)
	hashAndAsk := func() error {
		defer close(asked)
		buffer, err := s.Engine.Buffer(s.Ctx)
		if err != nil {
			return err
		}
		defer s.Engine.Release(buffer)
		hash, unreadable := c.packer.framer.fleet.hashOnce(f.source.File, piece.Chunk, extents, func() (protocol.Hash, error) {
			start, data := time.Now(), buffer[:piece.Length]
			err := f.base.plan.Read(data, extents)
			s.Load.Disk.Since(start)
			hash, _ := s.Hash(piece, data)
			return hash, err
		})
		if unreadable == nil {
			m := &protocol.CheckBase{Entry: piece.Entry, Chunk: int64(piece.Chunk), Hash: hash, Extents: extents}
			asked <- f.base.checks.ask(&f.content, m.Chunk, m)
		}
		return nil
	}
	if len(extents) == 0 || s.Work(hashAndAsk) != nil {
		close(asked)
	}
	return func() (same bool) {
		if reply := <-asked; reply != nil {
			select {
			case same = <-reply:
			case <-s.Ctx.Done():
			}
		}
		return same
	}
}

func (f *file) checkedBase(m *protocol.CheckedBase) error {
	if !f.base.checks.answer(m.Chunk, m.Same) {
		return failure.Violation("reply to a check of the base of %q that was not made", f.source.Path)
	}
	return nil
}
