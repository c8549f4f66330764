// Package link finds the peer, pairs with it, and keeps a control channel and
// lanes open to it. Either end may listen (Server) while the other dials (Client).
package link

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/netip"
	"sync"
	"sync/atomic"
	"time"

	"github.com/warp/warp/protocol"
	"github.com/warp/warp/transfer/internal/pairing"
)

const (
	heartbeatPeriod = 500 * time.Millisecond
	suspectSilence  = 2 * time.Second  // after this, a restarted peer may take the link's place
	maxSilence      = 20 * time.Second // after this, the link is lost
	maxUnsent       = 64 << 20         // bytes of messages that a peer may leave unread
)

var (
	// ErrLost reports a link that broke. Pairing again may restore it.
	ErrLost = errors.New("lost the connection")
	// ErrCodeInUse reports a peer that is already paired with another holder of the code.
	ErrCodeInUse = errors.New("the code is in use by another peer")
)

// SilenceLimit returns the silence after which a link is lost, given the user's timeout or 0.
func SilenceLimit(timeout time.Duration) time.Duration {
	return min(max(cmp.Or(timeout, maxSilence), suspectSilence), maxSilence)
}

// A PeerError is the reason that the peer gave for ending the transfer.
type PeerError protocol.Fail

func (e PeerError) Error() string { return e.Reason }

// Is matches ErrCodeInUse, which every version reports in the same words.
func (e PeerError) Is(target error) bool { return target == ErrCodeInUse && e.Reason == target.Error() }

// A Meeting yields links to the one peer that holds the code.
type Meeting interface {
	// Next waits for the peer. When ctx ends first, the error gives the last failure.
	Next(ctx context.Context) (*Link, error)
	Close() error
}

// A Link is one pairing: its keys, its control channel and its lanes.
type Link struct {
	SendKey, ReceiveKey protocol.Key
	Peer                protocol.Hello
	Transports          protocol.Transport // those that lanes may use
	RTT                 time.Duration
	Path                string // how the peer was reached, for people

	initiator bool // this end dialed to pair, whichever dials the lanes
	peerHost  netip.Addr

	secret  pairing.Secret
	control net.Conn
	reader  *bufio.Reader
	ctx     context.Context // ends with the link
	cancel  context.CancelCauseFunc
	lanes   laneSet
	late    *lateSearch // nil unless the link has begun in ssh's pipe without a search
	// incoming is control, until the peer has moved to what late has found.
	incoming net.Conn

	waitingSince atomic.Pointer[time.Time] // set while a read waits for the peer
	lastHeard    atomic.Pointer[time.Time]
	silenceLimit time.Duration
	streamLimit  atomic.Int64 // see Persist

	mu      sync.Mutex
	unsent  []byte
	pending chan struct{} // holds a token while unsent is not empty; never closed

	lastInPipe []byte      // messages for control, after which the rest go to what late has found
	sockets    []io.Closer // opened in search of a shortcut
	released   bool
}

func (l *Link) start() {
	l.incoming = l.control
	l.reader = bufio.NewReaderSize(watchedReader{l}, 64<<10)
	l.pending = make(chan struct{}, 1)
	l.lastHeard.Store(new(time.Now()))
	go l.write()
	go l.watch()
}

// Has reports whether both ends speak the given features.
func (l *Link) Has(features protocol.Features) bool {
	return (l.Peer.Features & protocol.KnownFeatures).Has(features)
}

// Send queues a message and returns at once, so that messages sent close
// together share a packet. A broken link shows in Receive.
func (l *Link) Send(m protocol.Message) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.unsent) > maxUnsent {
		l.cancel(fmt.Errorf("%w: the peer does not read its messages", protocol.ErrMalformed))
		return
	}
	l.unsent = protocol.AppendMessage(l.unsent, m)
	select {
	case l.pending <- struct{}{}:
	default:
	}
}

func (l *Link) write() {
	var batch, lastInPipe []byte
	for conn := l.control; ; {
		select {
		case <-l.ctx.Done():
			return
		case <-l.pending:
		}
		l.mu.Lock()
		batch, l.unsent = l.unsent, batch[:0]
		lastInPipe, l.lastInPipe = l.lastInPipe, nil
		l.mu.Unlock()
		if lastInPipe != nil {
			if _, err := conn.Write(lastInPipe); err != nil {
				return
			}
			conn = l.movedTo().Conn
		}
		if _, err := conn.Write(batch); err != nil {
			return // Receive reports it, after whatever the peer said last
		}
	}
}

// Receive returns the next message. Its error is a PeerError or wraps ErrLost
// or protocol.ErrMalformed. One goroutine at a time may call it.
func (l *Link) Receive() (protocol.Message, error) {
	for {
		m, err := protocol.ReadMessage(l.reader)
		if errors.Is(err, protocol.ErrMalformed) {
			// Someone must go on reading, for CloseWith to see the peer leave.
			go func() {
				_, _ = l.reader.WriteTo(io.Discard)
				l.cancel(ErrLost)
			}()
			return nil, err
		}
		if err != nil {
			l.cancel(ErrLost)
			return nil, context.Cause(l.ctx)
		}
		switch m := m.(type) {
		case *protocol.Heartbeat:
		case *protocol.Lanes:
			l.dialLanes(m.Transport, m.Count)
		case *protocol.Direct:
			if err := l.direct(m); err != nil {
				l.cancel(fmt.Errorf("%w: %w", protocol.ErrMalformed, err))
			}
		case *protocol.Fail:
			l.Close()
			return nil, PeerError(*m)
		default:
			return m, nil
		}
	}
}

type watchedReader struct{ *Link }

func (r watchedReader) Read(p []byte) (int, error) {
	now := time.Now()
	r.waitingSince.Store(&now)
	defer r.waitingSince.Store(nil)
	n, err := r.incoming.Read(p)
	if n > 0 {
		r.lastHeard.Store(new(time.Now()))
	}
	return n, err
}

// LastHeard returns when the peer's last message was read.
func (l *Link) LastHeard() time.Time { return *l.lastHeard.Load() }

// Silent reports whether the peer has not been heard for longer than a working link allows. The peer
// of a link that was lost in this way may not know it yet.
func (l *Link) Silent() bool { return time.Since(l.LastHeard()) > suspectSilence }

// silence returns how long Receive has waited without a byte.
func (l *Link) silence() time.Duration {
	if since := l.waitingSince.Load(); since != nil {
		return time.Since(*since)
	}
	return 0
}

// Persist keeps the link through silences up to limit long. It is for streams, which
// cannot resume on a new link.
func (l *Link) Persist(limit time.Duration) {
	l.streamLimit.Store(int64(limit))
}

func (l *Link) watch() {
	defer l.release()
	ticker := time.NewTicker(heartbeatPeriod)
	defer ticker.Stop()
	for {
		select {
		case <-l.ctx.Done():
			return
		case <-ticker.C:
		}
		// Only the initiator can probe. If the other end hears nothing, it stops its own
		// heartbeats, so that the initiator notices too.
		if l.initiator || l.silence() < suspectSilence/2+4*l.RTT {
			l.Send(&protocol.Heartbeat{})
		}
		if limit := max(l.silenceLimit, time.Duration(l.streamLimit.Load())); l.silence() > limit+4*l.RTT {
			l.cancel(fmt.Errorf("%w: nothing heard for %v", ErrLost, limit))
		}
	}
}

func (l *Link) release() {
	l.lanes.closeAll()
	l.control.Close()
	l.mu.Lock()
	sockets := l.sockets
	l.sockets, l.released = nil, true
	l.mu.Unlock()
	for _, socket := range sockets {
		socket.Close()
	}
}

// closeAtEnd has a socket closed with the link, which may have ended already.
func (l *Link) closeAtEnd(socket io.Closer) {
	l.mu.Lock()
	released := l.released
	l.sockets = append(l.sockets, socket)
	l.mu.Unlock()
	if released {
		socket.Close()
	}
}

// CloseWith sends a last message and closes the link once the peer has had time to
// read it. The peer's own close ends the wait, provided that someone is in Receive.
func (l *Link) CloseWith(last protocol.Message) {
	l.Send(last)
	select {
	case <-l.ctx.Done():
	case <-time.After(2*time.Second + 4*l.RTT):
	}
	l.Close()
}

// Close ends the link and all its lanes.
func (l *Link) Close() {
	l.cancel(ErrLost)
	l.control.Close() // here too, so that the peer hears of it before the program exits
	if best := l.movedTo(); best != nil {
		best.Close()
	}
}
