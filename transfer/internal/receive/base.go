package receive

import (
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/warp/warp/protocol"
	"github.com/warp/warp/transfer/internal/base"
	"github.com/warp/warp/transfer/internal/failure"
	"github.com/warp/warp/transfer/internal/session"
	"github.com/warp/warp/transfer/internal/spans"
)

// A baseChecker finds this end's base, and compares its extents with the sender's hashes.
type baseChecker struct {
	session   *session.Session
	job       *Job
	entries   *table
	finalizer *finalizer
	queue     *session.Queue[baseCheck]
	waiting   atomic.Int64 // unanswered checks
	announced atomic.Bool  // the sender has a base

	// These belong to the goroutine that reads messages.
	offered  bool
	given    *base.Base // by this end's user
	replaced *base.Base // the top-level entry in which offers are coming
	named    *base.Base // by the sender
	lack     string     // why neither given nor named is there
}

// A baseCheck holds a reference to its entry.
type baseCheck struct {
	*protocol.CheckBase
	entry *entry
	base  *fileBase
}

func newBaseChecker(s *session.Session, job *Job, entries *table, finalizer *finalizer) *baseChecker {
	return &baseChecker{session: s, job: job, entries: entries, finalizer: finalizer, queue: session.NewQueue[baseCheck]()}
}

func (c *baseChecker) announce(m *protocol.Base) error {
	if c.offered || c.announced.Swap(true) {
		return failure.Violation("%T out of turn", m)
	}
	var err error
	switch path := c.job.Options.Base; {
	case path != "":
		if c.given, err = base.Open(path); err != nil {
			c.lack = fmt.Sprintf("cannot use %q as the base, so files come in full: %v", path, failure.Cause(err))
		}
	case !base.Hidden(m.Name):
		c.named, _ = base.OpenIn(c.job.baseDir(), m.Name)
		fallthrough
	default:
		c.lack = fmt.Sprintf("the sender's base %q is not in %q, so files come in full; name it with --base", m.Name, c.job.baseDir())
	}
	return nil
}

func (j *Job) baseDir() string {
	if j.BaseDir != "" {
		return j.BaseDir
	}
	return j.Out
}

// prepare comes before anything is done about an offer. It returns nil unless that is a file with a base.
func (c *baseChecker) prepare(e *entry) *fileBase {
	s, options := c.session, c.job.Options
	first := !c.offered
	c.offered = true
	if !c.announced.Load() {
		if first && options.Base != "" && c.job.Local == nil && !s.Counts.DryRun.Load() {
			s.Report.Notice("the sender has no base, or is too old for one, so files come in full; a base is needed at both ends, and through ssh --remote-base names the sender's")
		}
		return nil
	}
	if e.offer.Depth == 0 && options.Overwrite && options.Base == "" {
		name := e.offer.Name
		if c.job.Sync != nil {
			name = c.job.Sync.Name
		}
		c.replaced, _ = base.OpenIn(c.job.Out, name)
	}
	if e.offer.Kind != protocol.File || options.Stream != nil {
		return nil
	}
	f := &fileBase{session: s}
	for _, b := range []*base.Base{c.given, c.replaced, c.named} {
		if b != nil {
			f.candidates = append(f.candidates, &candidate{view: b.For(e.path()), guarded: b == c.named})
		}
	}
	if f.candidates == nil {
		s.NoticeBase(c.lack)
		return nil
	}
	return f
}

// A fileBase is the places where a file's base may be, the likeliest first.
type fileBase struct {
	session    *session.Session
	candidates []*candidate

	mu      sync.Mutex
	checked spans.Set
}

type candidate struct {
	view *base.View
	// This end's user has not chosen it, so the sender must show that it knows a chunk's base,
	// and may not compare an ordinary file a few bytes at a time.
	guarded bool
	matched spans.Set // chunks; under the fileBase's lock
}

// read fills dst with the extents of a piece, and reports whether it could.
func (k *candidate) read(dst []byte, piece protocol.Piece, extents []protocol.Extent) bool {
	return (!k.guarded || !k.view.Private(piece, extents)) && k.view.Read(dst, extents) == nil
}

func (f *fileBase) note(set *spans.Set, chunk int64) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if len(*set) < protocol.MaxSpans {
		set.Add(chunk)
	}
}

// pick returns the candidate for a chunk, or nil.
func (f *fileBase) pick(chunk int64) *candidate {
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, k := range f.candidates {
		if k.matched.Has(chunk) {
			return k
		}
	}
	if k := f.candidates[0]; !k.guarded {
		return k
	}
	return nil
}

// report tells the user if a chunk has failed all its checks. It comes after the last of them.
func (f *fileBase) report(path string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	unmatched := f.checked.Count()
	for _, k := range f.candidates {
		unmatched -= k.matched.Count()
	}
	if unmatched > 0 {
		f.session.NoticeWrongBase(path)
	}
}

// push queues a check, and does not wait.
func (c *baseChecker) push(m *protocol.CheckBase) error {
	e, err := c.entries.refContent(m.Entry)
	if e == nil {
		return err
	}
	f, isFile := e.kind.(*file)
	last := m.Extents[len(m.Extents)-1]
	switch {
	case !isFile || f.base == nil || m.Chunk >= protocol.Chunks(e.offer.Size) || last.Start+last.Length > protocol.ChunkLength(e.offer.Size, m.Chunk):
		return failure.Violation("impossible check of the base of chunk %d of %q", m.Chunk, e.path())
	case c.waiting.Add(1) > protocol.MaxCheckedBases:
		return failure.Violation("more checks of the base at once than the limit")
	}
	c.queue.Push(baseCheck{m, e, f.base})
	return nil
}

func (c *baseChecker) run() error {
	return c.queue.Drain(c.session.Ctx, func(next baseCheck) error {
		return c.session.Work(func() error { return c.check(next) })
	}, nil)
}

func (c *baseChecker) check(m baseCheck) error {
	s := c.session
	buffer, err := s.Engine.Buffer(s.Ctx)
	if err != nil {
		return err
	}
	defer s.Engine.Release(buffer)
	piece, reply := protocol.PieceOf(m.Entry, m.entry.offer.Size, m.Chunk), &protocol.CheckedBase{Entry: m.Entry, Chunk: m.Chunk}
	m.base.note(&m.base.checked, m.Chunk)
	for _, k := range m.base.candidates {
		start, data := time.Now(), buffer[:piece.Length]
		readable := k.read(data, piece, m.Extents)
		s.Load.Disk.Since(start)
		if !readable {
			continue
		}
		if hash, _ := s.Hash(piece, data); hash == m.Hash {
			reply.Same = true
			m.base.note(&k.matched, m.Chunk)
			break
		}
	}
	c.waiting.Add(-1)
	s.Link.Send(reply)
	c.finalizer.release(m.entry)
	return nil
}
