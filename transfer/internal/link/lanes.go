package link

import (
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"sync"

	"github.com/warp/warp/internal/wait"
	"github.com/warp/warp/protocol"
	"github.com/warp/warp/transfer/internal/lanes"
	"github.com/warp/warp/transfer/internal/pairing"
)

// A Lane is a byte stream whose other end has proved to be the peer.
type Lane struct {
	net.Conn
	Transport protocol.Transport

	link   *Link
	once   sync.Once
	closed chan struct{}
}

// Close closes the lane. The end that dials then opens another in its place.
func (l *Lane) Close() error {
	l.once.Do(func() {
		close(l.closed)
		l.Conn.Close()
	})
	return nil
}

// PeerSilent reports whether the peer's heartbeats are overdue, in which case this lane's silence is no fault of its own.
func (l *Lane) PeerSilent() bool { return l.link.silence() > 2*heartbeatPeriod }

func (l *Lane) isClosed() bool {
	select {
	case <-l.closed:
		return true
	default:
		return false
	}
}

type laneSet struct {
	route  Route      // nil at the end that listens
	joined chan *Lane // never closed

	mu      sync.Mutex
	open    []*Lane
	ended   bool
	dialing map[protocol.Transport]int
}

func (s *laneSet) init() {
	s.joined = make(chan *Lane)
	s.dialing = map[protocol.Transport]int{}
}

func (s *laneSet) closeAll() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.ended = true
	for _, lane := range s.open {
		lane.Close()
	}
}

// Lanes yields each lane as it joins. It is never closed.
func (l *Link) Lanes() <-chan *Lane {
	return l.lanes.joined
}

// FirstTransport returns the transport with which lanes should begin. On a long link that is
// TCP if it may use BBR, since the least loss holds QUIC's congestion control far below the link's rate.
func (l *Link) FirstTransport() protocol.Transport {
	if l.Transports&protocol.QUIC == 0 || l.Transports&protocol.TCP != 0 && l.isLong() && hasBBR() {
		return protocol.TCP
	}
	return protocol.QUIC
}

func (l *Link) isLong() bool {
	_, rtt := l.Way()
	return rtt >= lanes.LongLink
}

// WantLanes has at least count lanes of one transport kept open.
func (l *Link) WantLanes(transport protocol.Transport, count int) {
	if l.lanes.route == nil {
		l.Send(&protocol.Lanes{Transport: transport, Count: count})
	}
	l.dialLanes(transport, count)
}

func (l *Link) dialLanes(transport protocol.Transport, count int) {
	s := &l.lanes
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.route == nil || transport&l.Transports == 0 {
		return
	}
	for ; s.dialing[transport] < count; s.dialing[transport]++ {
		go l.keepLane(s.route, transport)
	}
}

// keepLane dials a lane, and another whenever that closes.
func (l *Link) keepLane(route Route, transport protocol.Transport) {
	for range wait.Attempts(l.ctx, retryPause, retryPause) {
		for range wait.Attempts(l.ctx, retryPause, maxRetryPause) {
			if conn, err := l.join(route, transport); err == nil {
				<-l.addLane(conn).closed
				break
			}
		}
	}
}

func (l *Link) join(route Route, transport protocol.Transport) (net.Conn, error) {
	ctx, cancel := context.WithTimeout(l.ctx, handshakeTimeout)
	defer cancel()
	conn, err := route.Dial(ctx, transport)
	if err != nil {
		return nil, err
	}
	return conn, handshake(ctx, conn, func() error {
		if _, err := conn.Write([]byte(joinPreamble)); err != nil {
			return err
		}
		return l.secret.Join(conn)
	})
}

func (l *Link) addLane(conn net.Conn) *Lane {
	tuneTCP(conn, l.isLong())
	lane := &Lane{Conn: conn, Transport: transportOf(conn), link: l, closed: make(chan struct{})}
	s := &l.lanes
	s.mu.Lock()
	s.open = append(slices.DeleteFunc(s.open, (*Lane).isClosed), lane)
	// A lane that the dialer gave up may still look open here, so the oldest is dropped.
	if len(s.open) > 2*protocol.MaxLanes {
		s.open[0].Close()
	}
	if s.ended {
		lane.Close()
	}
	s.mu.Unlock()
	select {
	case s.joined <- lane:
	case <-lane.closed:
	}
	return lane
}

// probeWhenSilent ends a silent link early when a new connection shows that
// waiting is useless: the peer has restarted, or only the control channel's
// path is dead, as when a firewall starts to drop UDP.
func (l *Link) probeWhenSilent(route Route, allowed protocol.Transport) {
	transport := protocol.TCP
	if allowed&transport == 0 {
		transport = protocol.QUIC
	}
	for wait.Sleep(l.ctx, heartbeatPeriod/2) == nil {
		if l.silence() < suspectSilence+4*l.RTT {
			continue
		}
		conn, err := l.join(route, transport)
		switch {
		case errors.Is(err, ErrLost):
			l.cancel(err)
		case errors.Is(err, pairing.ErrStranger):
			l.cancel(fmt.Errorf("%w: the peer has restarted", ErrLost))
		case err == nil:
			conn.Close()
			if wait.Sleep(l.ctx, heartbeatPeriod) == nil && l.silence() > suspectSilence && l.streamLimit.Load() == 0 {
				l.cancel(ErrLost)
			}
		}
	}
}
