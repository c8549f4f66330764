package send

import (
	"context"
	"io"
	"iter"
	"sync/atomic"

	"github.com/warp/warp/protocol"
	"github.com/warp/warp/transfer/internal/failure"
	"github.com/warp/warp/transfer/internal/session"
	"github.com/warp/warp/transfer/internal/source"
)

// A SlideSource walks a tree and puts slides in the place of the images in it.
type SlideSource interface {
	// Walk yields each entry, with a nil Slide unless it is one. A slide has been sent or
	// withdrawn when yield returns.
	Walk(*session.Session, *source.Tree) iter.Seq2[*source.Entry, Slide]
}

// A Slide makes the content of one entry: a stream that can resume.
type Slide interface {
	// Encode writes the bundle, less the families that the receiver has.
	Encode(ctx context.Context, to io.Writer, answer *protocol.Answer) error
	// Withdraw is told why Encode failed. It returns nil if the walk offers the
	// original instead, and otherwise the error that ends the transfer.
	Withdraw(cause error) error
	// Record reports a slide that was not withdrawn. rebuilt is nil if the receiver sent none.
	Record(o session.Outcome, rebuilt *protocol.Rebuilt) error
}

// A slide is sent while the walk waits: its original can be offered in its
// place only as long as the walk is in its directory.
type slide struct {
	session   *session.Session
	framer    *framer
	source    Slide
	content   content
	hasAnswer chan struct{}   // closed by answered
	ctx       context.Context // ends once the entry has its result
	cancel    context.CancelFunc
	withdrawn atomic.Bool
	delivered *protocol.Rebuilt
}

func (s *slide) answered(m *protocol.Answer) error {
	if err := s.content.setAnswer(m, 0); err != nil {
		return err
	}
	close(s.hasAnswer)
	return nil
}

// send waits for the answer, and streams the bundle.
func (s *slide) send() error {
	defer s.cancel()
	select {
	case <-s.ctx.Done():
		return s.session.Ctx.Err()
	case <-s.hasAnswer:
	}
	reader, writer := io.Pipe()
	encoded := make(chan error, 1)
	go func() {
		err := s.source.Encode(s.ctx, writer, s.content.answer)
		encoded <- err
		writer.CloseWithError(err)
	}()
	sendErr := sendStream(s.session, s.framer, &s.content, reader)
	reader.Close()
	switch err := <-encoded; {
	case s.session.Ctx.Err() != nil:
		return s.session.Ctx.Err()
	case s.content.isClosed():
		return nil // it is complete, or the receiver has skipped it
	case err != nil:
		return s.withdraw(err)
	}
	return sendErr
}

func (s *slide) withdraw(cause error) error {
	if err := s.source.Withdraw(cause); err != nil {
		return err
	}
	s.withdrawn.Store(true)
	s.content.abandon(protocol.Skipped, "its original follows")
	return nil
}

func (s *slide) rebuilt(m *protocol.Rebuilt) error {
	if s.delivered != nil || len(m.Files) == 0 {
		return failure.Violation("%q is no slide that could be rebuilt", s.content.path)
	}
	s.delivered = m
	return nil
}

// finalize says nothing of a slide that was withdrawn, since its original tells the outcome.
func (s *slide) finalize(o session.Outcome) error {
	defer s.cancel()
	if err := s.content.close(&o); err != nil || s.withdrawn.Load() {
		return err
	}
	return s.source.Record(o, s.delivered)
}
