package link

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/warp/warp/protocol"
	"github.com/warp/warp/transfer/internal/pairing"
)

// Most syncs have little to send, and over a long link pairing and the search for a direct path
// would be most of their time. So a sync does less inside ssh's pipe, which is private already:
//
//  1. The near end makes up the secret, and the two exchange Hellos.
//  2. Only if the sender calls GoDirect do they search, on a stream of its own, while messages flow.
//  3. Each end then writes Direct as its last message in the pipe, and the next on the new path.

// A lateSearch is the search of a link that has begun inside ssh's pipe.
type lateSearch struct {
	config *Config
	pipe   Route // nil at the far end
	asked  atomic.Bool
	once   sync.Once
	done   chan struct{} // closed once found is final
	found  atomic.Pointer[shortcut]
}

// pairInPipe is pair for a connection that only the peer can have opened, and nobody else can read.
func (c *Config) pairInPipe(conn net.Conn, pipe Route) (*Link, error) {
	var secret pairing.Secret
	hello := c.hello()
	if pipe != nil {
		rand.Read(secret[:])
		hello = slices.Concat([]byte(pipePreamble), secret[:], hello)
	} else if _, err := io.ReadFull(conn, secret[:]); err != nil {
		return nil, err
	}
	if _, err := conn.Write(hello); err != nil {
		return nil, err
	}
	theirs, err := protocol.ReadMessage(conn)
	if err != nil {
		return nil, err
	}
	peer, err := c.match(theirs, protocol.TCP)
	if err != nil {
		return nil, err
	}
	l := c.newLink(conn, secret, peer, pipe != nil)
	l.RTT, l.Transports = c.PipeRTT(), protocol.TCP
	l.late = &lateSearch{config: c, pipe: pipe, done: make(chan struct{})}
	return l, nil
}

// GoDirect starts to look for a direct path, unless the link has looked before. It does not wait.
func (l *Link) GoDirect() {
	switch {
	case l.late == nil || l.late.config.Shortcuts.Disabled || l.late.asked.Swap(true):
	case l.initiator:
		go l.searchLate(nil)
	default:
		l.Send(&protocol.Direct{})
	}
}

// AwaitDirect waits for the search that GoDirect has started, if any. It comes before any lane is asked for.
func (l *Link) AwaitDirect(ctx context.Context) {
	if l.late != nil && l.late.asked.Load() {
		select {
		case <-l.late.done:
		case <-l.ctx.Done():
		case <-ctx.Done():
		}
	}
}

// searchLate runs the one search of the link on conn, which the near end has yet to open.
func (l *Link) searchLate(conn net.Conn) {
	l.late.once.Do(func() {
		defer close(l.late.done)
		var best *shortcut
		var err error
		if l.initiator {
			if conn, err = l.late.pipe.Dial(l.ctx, protocol.TCP); err == nil {
				_, err = conn.Write([]byte(searchPreamble))
			}
		}
		if err == nil {
			best, err = l.late.config.findShortcut(l.ctx, l, conn)
		}
		if best != nil {
			l.closeAtEnd(best)
		}
		if err != nil {
			l.cancel(fmt.Errorf("%w: %w", ErrLost, err))
		} else if best != nil {
			l.moveTo(best)
		}
	})
	if conn != nil {
		conn.Close()
	}
}

// moveTo has later lanes and messages take the shortcut.
func (l *Link) moveTo(best *shortcut) {
	l.late.found.Store(best)
	l.lanes.mu.Lock()
	l.Transports, l.lanes.route = best.transports, best.route
	l.lanes.mu.Unlock()
	l.mu.Lock()
	l.unsent = protocol.AppendMessage(l.unsent, &protocol.Direct{Moved: true})
	l.lastInPipe, l.unsent = l.unsent, nil
	l.mu.Unlock()
	l.Send(&protocol.Heartbeat{}) // which wakes the writer
}

// direct takes the peer's request for a search, or its last message in the pipe.
func (l *Link) direct(m *protocol.Direct) error {
	if l.late == nil {
		return errors.New("no direct path is to be found")
	}
	if !m.Moved {
		l.GoDirect()
		return nil
	}
	select {
	case <-l.late.done:
	case <-l.ctx.Done():
		return nil // the next read fails
	}
	best := l.late.found.Load()
	if best == nil || l.incoming == best.Conn {
		return errors.New("the peer has moved to no direct path")
	}
	l.incoming = best.Conn
	l.reader.Reset(watchedReader{l})
	return nil
}

// Way returns Path and RTT, or those of the direct path that the link has moved to since.
func (l *Link) Way() (path string, rtt time.Duration) {
	if best := l.movedTo(); best != nil {
		return best.path, best.rtt
	}
	return l.Path, l.RTT
}

func (l *Link) movedTo() *shortcut {
	if l.late == nil {
		return nil
	}
	return l.late.found.Load()
}
