package transfer

import (
	"context"
	"time"

	"github.com/warp/warp/protocol"
	"github.com/warp/warp/transfer/internal/spans"
)

func (s *sender) offerAll() error {
	walking, walked := context.WithCancel(s.ctx)
	defer walked()
	s.tasks.Go(func() { s.countAll(walking) })

	var id uint64
	slides := &slideSender{sender: s}
	for entry := range slides.walk() {
		if entry.Problem != nil {
			reason := "the sender cannot read it: " + cause(entry.Problem).Error()
			s.link.Send(&protocol.Omit{Path: entry.Path, Reason: reason})
			s.record(outcome{path: entry.Path, status: protocol.Skipped, reason: reason})
			continue
		}
		if err := slides.offer(&outgoing{Entry: entry, id: id}); err != nil {
			return err
		}
		id++
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.finished = true
	s.link.Send(&protocol.Finish{})
	return nil
}

func (s *sender) offer(e *outgoing) error {
	if err := s.entryRoom.Acquire(s.ctx, 1); err != nil {
		return err
	}
	if e.Kind == protocol.Directory {
		if err := s.dirRoom.Acquire(s.ctx, 1); err != nil {
			return err
		}
	}
	if e.Kind == protocol.File {
		s.offered.Add(e.Size)
	}
	s.mu.Lock()
	s.pending[e.id] = e
	s.mu.Unlock()
	s.link.Send(&e.Offer)
	return nil
}

// countAll sizes a job with more entries than may be offered at once, so that
// its time left can be told. A walk that soon ends needs no second one.
func (s *sender) countAll(walking context.Context) {
	select {
	case <-walking.Done():
		return
	case <-time.After(10 * time.Second):
	}
	var total int64
	for entry := range s.tree.Walk {
		if walking.Err() != nil {
			return
		}
		if entry.File != nil {
			total += entry.Size
		}
	}
	s.counted.Store(total)
	s.link.Send(&protocol.Total{Bytes: total})
}

func (s *sender) entry(id uint64) (*outgoing, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if e := s.pending[id]; e != nil {
		return e, nil
	}
	return nil, violation("entry %d is not on offer", id)
}

// answered divides an entry's chunks into those to check and those to send.
func (s *sender) answered(m *protocol.Answer) error {
	e, err := s.entry(m.Entry)
	if err != nil {
		return err
	}
	chunks, kept := protocol.Chunks(e.Size), spans.Set(m.Kept)
	if e.answer != nil || e.Kind > protocol.Stream || !kept.Valid(chunks) {
		return violation("impossible answer for %q", e.Path)
	}
	if e.answer = m; e.IsSlide() {
		e.slide.answered <- m
		return nil
	}
	if e.Kind == protocol.Stream || m.InOrder {
		s.beginStream()
	}
	switch {
	case e.Kind == protocol.Stream:
		s.spawn(func() error { return s.sendStream(e, s.options.Stream) })
	case chunks == 0 || e.Sparse && !m.InOrder:
		e.toSurvey = spans.Below(chunks) // which finds the holes, too
		s.surveys.push(e)
	default:
		if e.toSurvey = kept; len(kept) > 0 {
			s.surveys.push(e)
		}
		if missing := kept.Missing(chunks); len(missing) > 0 {
			s.want(demand{entry: e, chunks: missing})
		}
	}
	return nil
}
