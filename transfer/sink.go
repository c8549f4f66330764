package transfer

import (
	"bytes"
	"context"
	"io"
	"sync"

	"github.com/warp/warp/protocol"
	"github.com/warp/warp/transfer/internal/store"
)

// A sink takes the content of one entry.
type sink interface {
	// Write takes each chunk once, in any order and concurrently. It keeps no
	// reference to data, and calls written once the chunk is written or never will be.
	Write(chunk int64, data []byte, written func()) error
	// Commit follows the last Write, if the content has proved right.
	Commit(size int64, hash protocol.Hash) (protocol.Status, error)
	// Discard follows it if the content has proved wrong.
	Discard()
	// Close comes last in any case.
	Close()
}

type fileSink struct{ *store.File }

func (s fileSink) Write(chunk int64, data []byte, written func()) error {
	defer written()
	return s.File.Write(chunk, data)
}

// An orderedSink writes to a stream. A chunk that comes early waits as a copy
// and unacknowledged, so the sender's window bounds how many do.
type orderedSink struct {
	ctx    context.Context
	cancel context.CancelCauseFunc
	ready  chan heldChunk // closed by Commit
	ended  chan struct{}  // closed once everything is written

	mu    sync.Mutex
	next  int64
	early map[int64]heldChunk
}

type heldChunk struct {
	data    []byte
	written func()
}

// newOrderedSink writes on a goroutine of its own, since a write to a pipe cannot
// be interrupted. A write that fails is handed to failed.
func newOrderedSink(ctx context.Context, to io.Writer, failed func(error)) *orderedSink {
	s := &orderedSink{ready: make(chan heldChunk, streamWindow), ended: make(chan struct{}), early: map[int64]heldChunk{}}
	s.ctx, s.cancel = context.WithCancelCause(ctx)
	go func() {
		for s.ctx.Err() == nil {
			select {
			case <-s.ctx.Done():
			case chunk, more := <-s.ready:
				if !more {
					close(s.ended)
					return
				}
				if _, err := to.Write(chunk.data); err != nil {
					failed(err)
					return
				}
				chunk.written()
			}
		}
	}()
	return s
}

func (s *orderedSink) Write(chunk int64, data []byte, written func()) error {
	held := heldChunk{bytes.Clone(data), written}
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.early)+len(s.ready) >= streamWindow {
		return violation("more frames in flight than the window")
	}
	s.early[chunk] = held
	for held, ok := s.early[s.next]; ok; held, ok = s.early[s.next] {
		s.ready <- held
		delete(s.early, s.next)
		s.next++
	}
	return nil
}

func (s *orderedSink) Commit(int64, protocol.Hash) (protocol.Status, error) {
	close(s.ready)
	select {
	case <-s.ended:
		return protocol.Transferred, nil
	case <-s.ctx.Done():
		return 0, context.Cause(s.ctx)
	}
}

func (s *orderedSink) Discard() {}
func (s *orderedSink) Close()   { s.cancel(nil) }
