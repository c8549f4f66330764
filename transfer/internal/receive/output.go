package receive

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"sync"

	"github.com/warp/warp/protocol"
	"github.com/warp/warp/transfer/internal/failure"
	"github.com/warp/warp/transfer/internal/session"
)

// streamWindow bounds the frames that an output holds back in memory.
const streamWindow = 64

// An output writes an entry to the user's stream, in order. A chunk that comes early
// waits as a copy and unacknowledged, so the sender's window bounds how many do.
type output struct {
	ctx    context.Context
	cancel context.CancelFunc
	ready  chan heldChunk // closed by commit
	ended  chan struct{}  // closed once everything is written

	mu    sync.Mutex
	next  int64
	early map[int64]heldChunk
}

type heldChunk struct {
	data    []byte
	written func()
}

// openOutput asks for every chunk. Nothing waits for the goroutine that writes
// them, since a write to a pipe cannot be interrupted.
func openOutput(s *session.Session, e *entry, to io.Writer) {
	o := &output{ready: make(chan heldChunk, streamWindow), ended: make(chan struct{}), early: map[int64]heldChunk{}}
	o.ctx, o.cancel = context.WithCancel(s.Ctx)
	go func() { s.End(o.writeAll(to)) }()
	e.kind = o
	e.expect(o)
	s.BeginStream()
	s.Link.Send(&protocol.Answer{Entry: e.id, InOrder: true})
}

func (o *output) writeAll(to io.Writer) error {
	for o.ctx.Err() == nil {
		select {
		case <-o.ctx.Done():
		case chunk, more := <-o.ready:
			if !more {
				close(o.ended)
				return nil
			}
			if _, err := to.Write(chunk.data); err != nil {
				return outputError(err)
			}
			chunk.written()
		}
	}
	return nil //nolint:nilerr // the session has its cause already
}

func outputError(err error) error {
	return fmt.Errorf("cannot write to the output: %w", failure.Cause(err))
}

func (o *output) Write(chunk int64, data []byte, written func()) error {
	held := heldChunk{bytes.Clone(data), written}
	o.mu.Lock()
	defer o.mu.Unlock()
	if len(o.early)+len(o.ready) >= streamWindow {
		return failure.Violation("more frames in flight than the window")
	}
	o.early[chunk] = held
	for held, ok := o.early[o.next]; ok; held, ok = o.early[o.next] {
		o.ready <- held
		delete(o.early, o.next)
		o.next++
	}
	return nil
}

func (*output) Discard() {}

func (o *output) commit(*session.Outcome) error {
	close(o.ready)
	select {
	case <-o.ended:
		return nil
	case <-o.ctx.Done():
		return context.Cause(o.ctx)
	}
}

func (o *output) close() { o.cancel() }
