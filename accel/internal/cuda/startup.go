package cuda

import (
	"context"
	"errors"
)

// A startup is the loading of a packing's kernels, and the making of its first batch on each device.
type startup struct {
	awaited context.Context // ends with the engine's patience at the latest
	done    chan struct{}
	queues  *queues
	err     error
}

func (e *Engine) begin(p *packing) *startup {
	s, stop := &startup{awaited: context.Background(), done: make(chan struct{})}, func() {}
	if e.Patience > 0 {
		s.awaited, stop = context.WithTimeout(s.awaited, e.Patience)
	}
	e.serving.Go(func() {
		s.queues, s.err = e.startPacking(p)
		close(s.done)
		stop()
	})
	return s
}

func (s *startup) wait() (*queues, error) {
	select {
	case <-s.done:
	case <-s.awaited.Done():
	}
	select {
	case <-s.done:
		return s.queues, s.err
	default:
		return nil, errors.ErrUnsupported
	}
}

func (e *Engine) startPacking(p *packing) (*queues, error) {
	q := &queues{make(chan *request), make(chan *request), make(chan *request), e.closing}
	for _, g := range e.gpus {
		first, err := g.newBatch(p, p.frames)
		if err != nil {
			return nil, err
		}
		e.serving.Go(func() { g.serve(first, q) })
	}
	return q, nil
}
