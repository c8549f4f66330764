package receive

import (
	"errors"
	"sync/atomic"

	"github.com/warp/warp/protocol"
	"github.com/warp/warp/transfer/internal/session"
	"github.com/warp/warp/transfer/internal/store"
)

// A SlideSink stores slides.
type SlideSink interface {
	// Open starts or resumes the bundle of an offered slide, and returns the answer to the offer.
	Open(s *session.Session, dir *store.Dir, entry uint64, offer *protocol.Offer) (Bundle, *protocol.Answer, error)
}

// A Bundle takes the rest of one slide's bundle.
type Bundle interface {
	Sink
	// Commit follows the last Write if the content has proved right. It rebuilds the
	// slide, whose source has the given path, and tells the sender and the user.
	Commit(path string) error
	// Close comes last in any case.
	Close()
}

// A slide is a stream that is rebuilt as other files.
type slide struct {
	bundle    Bundle
	withdrawn atomic.Bool // the sender offers the original instead
}

func openSlide(s *session.Session, e *entry, sink SlideSink) error {
	if sink == nil {
		return errors.New("slides are not expected here")
	}
	bundle, answer, err := sink.Open(s, e.parent.dir, e.id, e.offer)
	if err != nil {
		return err
	}
	e.kind = &slide{bundle: bundle}
	e.expect(bundle)
	s.Counts.Unbounded.Store(true)
	s.Link.Send(answer)
	return nil
}

func (s *slide) commit(o *session.Outcome) error { return s.bundle.Commit(o.Path) }

// reportedElsewhere tells that the files rebuilt from the slide, or its original, stand for it.
func (s *slide) reportedElsewhere(o session.Outcome) bool {
	return o.Status.Arrived() || s.withdrawn.Load()
}

func (s *slide) close() {
	if s.withdrawn.Load() {
		s.bundle.Discard()
	}
	s.bundle.Close()
}
