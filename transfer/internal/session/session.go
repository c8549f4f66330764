package session

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/warp/warp/accel"
	"github.com/warp/warp/protocol"
	"github.com/warp/warp/transfer/internal/failure"
	"github.com/warp/warp/transfer/internal/link"
)

// ErrFinished is what a message handler returns to end its session with success.
var ErrFinished = errors.New("finished")

// A Session is one pass over the files, on one link. Its first error ends it.
type Session struct {
	Ctx    context.Context // ends with the session
	Link   *link.Link
	Engine *accel.Pipeline
	Report *Reporter
	Counts *Counts
	Load   Load
	Start  time.Time
	Stored atomic.Bool // the receiver has sent Done
	// Mirrors is set before Run in a sync, whose events leave out the top-level name.
	Mirrors bool

	endpoint  *Endpoint
	caller    context.Context
	cancel    context.CancelCauseFunc
	tasks     sync.WaitGroup // no errgroup, since the engine starts the goroutines of Work
	streaming atomic.Bool    // a stream has begun, which no other session could carry on
}

func newSession(ctx context.Context, e *Endpoint, l *link.Link) *Session {
	s := &Session{Link: l, Engine: e.Engine, Report: e.Report, Counts: e.Report.paired(l), Start: time.Now(), endpoint: e, caller: ctx}
	s.Counts.DryRun.Store(e.Options.DryRun)
	s.Ctx, s.cancel = context.WithCancelCause(ctx)
	return s
}

// EngineOptions returns the user's choice of engine.
func (s *Session) EngineOptions() accel.Options { return s.endpoint.EngineOptions() }

// Notice is Report.Notice for what may come just before the session ends. A far end sends it among its
// messages, since a report through ssh could reach the near end too late.
func (s *Session) Notice(text string) {
	if s.endpoint.Far && s.Link.Has(protocol.Syncs) {
		s.Link.Send(&protocol.Notice{Text: text})
	} else {
		s.Report.Notice(text)
	}
}

// End ends the session, unless err is nil.
func (s *Session) End(err error) {
	if err != nil {
		s.cancel(err)
	}
}

// Go runs task on a new goroutine, which Run waits for. Its error ends the session.
func (s *Session) Go(task func() error) {
	s.tasks.Go(func() { s.End(task()) })
}

// Work is Go for a task that handles about a frame of content. It waits for a free worker
// of the engine, and fails without running task if the session ends first.
func (s *Session) Work(task func() error) error {
	s.tasks.Add(1)
	defer s.Load.waitForWorker()()
	err := s.Engine.Go(s.Ctx, func() {
		defer s.tasks.Done()
		s.End(task())
	})
	if err != nil {
		s.tasks.Done()
	}
	return err
}

// EachLane runs use, on a goroutine of its own, for every lane that joins.
func (s *Session) EachLane(use func(*link.Lane)) {
	s.tasks.Go(func() {
		for {
			select {
			case lane := <-s.Link.Lanes():
				s.tasks.Go(func() { use(lane) })
			case <-s.Ctx.Done():
				return
			}
		}
	})
}

// BeginStream marks the session as one that cannot be resumed, so its link outlasts long silences.
func (s *Session) BeginStream() {
	s.streaming.Store(true)
	s.Counts.Unbounded.Store(true)
	s.Link.Persist(s.endpoint.Timeout())
}

// Run hands each message to handle until the session ends, tells the peer how it did, and
// waits for every task. last, if not nil, makes the last message of a session that succeeded.
func (s *Session) Run(handle func(protocol.Message) error, last func() protocol.Message) error {
	var reading sync.WaitGroup
	reading.Go(func() { s.readMessages(handle) })
	<-s.Ctx.Done()
	err := context.Cause(s.Ctx)
	var reason link.PeerError
	switch {
	case errors.Is(err, ErrFinished):
		if err = nil; last != nil {
			s.Link.CloseWith(last())
		}
	case errors.As(err, &reason):
		err = failure.FromPeer(fmt.Errorf("%w: %w", failure.ErrPeer, reason), reason.Kind)
	case s.caller.Err() != nil:
		err = s.caller.Err()
		s.Link.CloseWith(&protocol.Fail{Reason: "it was interrupted; run both commands again to resume"})
	case !errors.Is(err, link.ErrLost):
		err = failure.Classify(err)
		fail := &protocol.Fail{Reason: err.Error()}
		if s.Link.Has(protocol.FailKinds) {
			fail.Kind = failure.Kind(err)
		}
		s.Link.CloseWith(fail)
	}
	s.Link.Close()
	reading.Wait()
	s.tasks.Wait()
	return err
}

// readMessages goes on after the session's end, so that the link sees the peer leave.
func (s *Session) readMessages(handle func(protocol.Message) error) {
	for {
		m, err := s.Link.Receive()
		if err != nil {
			s.End(err)
			return
		}
		if notice, ok := m.(*protocol.Notice); ok {
			s.Report.Notice("the other end: " + notice.Text)
		} else if s.Ctx.Err() == nil {
			s.End(handle(m))
		}
	}
}
