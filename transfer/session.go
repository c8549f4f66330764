package transfer

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/warp/warp/protocol"
	"github.com/warp/warp/transfer/internal/link"
)

// errFinished is the cause with which a session ends well.
var errFinished = errors.New("finished")

// A session is one pass over the files, on one link. Its first error ends it.
type session struct {
	*endpoint
	*pass
	link   *link.Link
	start  time.Time
	caller context.Context
	ctx    context.Context // ends with the session
	cancel context.CancelCauseFunc
	tasks  sync.WaitGroup
	load   load

	streaming atomic.Bool // a stream has begun, which no other session could carry on
	stored    atomic.Bool // the receiver has sent Done
}

func newSession(ctx context.Context, e *endpoint, l *link.Link) *session {
	s := &session{endpoint: e, pass: e.report.paired(l.Path), link: l, caller: ctx, start: time.Now()}
	s.ctx, s.cancel = context.WithCancelCause(ctx)
	return s
}

// end ends the session, unless err is nil.
func (s *session) end(err error) {
	if err != nil {
		s.cancel(err)
	}
}

func (s *session) spawn(task func() error) {
	s.tasks.Go(func() { s.end(task()) })
}

// work runs task, which handles about a frame of content, once the engine has room.
func (s *session) work(task func() error) error {
	s.tasks.Add(1)
	defer s.load.waitForRoom()()
	err := s.engine.Go(s.ctx, func() {
		defer s.tasks.Done()
		s.end(task())
	})
	if err != nil {
		s.tasks.Done()
	}
	return err
}

// eachLane runs use for every lane that joins.
func (s *session) eachLane(use func(*link.Lane)) {
	s.tasks.Go(func() {
		for {
			select {
			case lane := <-s.link.Lanes():
				s.tasks.Go(func() { use(lane) })
			case <-s.ctx.Done():
				return
			}
		}
	})
}

func (s *session) beginStream() {
	s.streaming.Store(true)
	s.unbounded.Store(true)
	s.link.Persist(s.timeout())
}

// run hands each message to handle until the session ends, tells the peer how
// it did, and waits for every task. farewell, if not nil, makes the last message
// of a session that has finished.
func (s *session) run(handle func(protocol.Message) error, farewell func() protocol.Message) error {
	listening := make(chan struct{})
	go func() {
		defer close(listening)
		for {
			m, err := s.link.Receive()
			if err != nil {
				s.end(err)
				return
			}
			// After the end, reading goes on so that Part sees the peer leave.
			if s.ctx.Err() == nil {
				s.end(handle(m))
			}
		}
	}()
	<-s.ctx.Done()
	err := context.Cause(s.ctx)
	var reason link.PeerError
	switch {
	case errors.Is(err, errFinished):
		if err = nil; farewell != nil {
			s.link.Part(farewell())
		}
	case errors.As(err, &reason):
		err = fmt.Errorf("%w: %w", ErrPeer, reason)
	case s.caller.Err() != nil:
		err = s.caller.Err()
		s.link.Part(&protocol.Fail{Reason: "it was interrupted; run both commands again to resume"})
	case !errors.Is(err, link.ErrLost):
		s.link.Part(&protocol.Fail{Reason: err.Error()})
	}
	s.link.Close()
	<-listening
	s.tasks.Wait()
	return err
}

// violation reports a peer that breaks the protocol.
func violation(format string, args ...any) error {
	return fmt.Errorf("%w from the peer: %s", protocol.ErrMalformed, fmt.Sprintf(format, args...))
}
