package link

import (
	"context"
	"errors"
	"math/rand/v2"
	"net"
	"net/netip"
	"slices"
	"time"

	"github.com/warp/warp/internal/wait"
	"github.com/warp/warp/protocol"
	"github.com/warp/warp/transfer/internal/pairing"
)

// A Server whose Config has several Peers yields every link that pairs, and leaves it to
// its caller to refuse those that are too many.

// PeerHost returns the address at which this end sees the peer. It is not valid through ssh or a relay.
func (l *Link) PeerHost() netip.Addr { return l.peerHost }

func hostOf(conn net.Conn) netip.Addr {
	if conn.RemoteAddr() == nil {
		return netip.Addr{}
	}
	address, _ := netip.ParseAddrPort(conn.RemoteAddr().String())
	return address.Addr().Unmap()
}

// Dead waits until it is known whether the peer has been alive since the given time, and closes the link if not.
func (l *Link) Dead(ctx context.Context, since time.Time) bool {
	for range wait.Attempts(ctx, retryPause, retryPause) {
		switch {
		case l.ctx.Err() != nil:
			return true
		case l.silence() > suspectSilence:
			l.Close()
			return true
		// What a dead peer sent last may still arrive for a moment.
		case l.LastHeard().Sub(since) > suspectSilence/2+4*l.RTT, time.Since(since) > 2*suspectSilence:
			return false
		}
	}
	return false
}

// adoptAnother yields a link beside the others.
func (s *Server) adoptAnother(l *Link) {
	s.mu.Lock()
	s.current = l
	s.links = append(slices.DeleteFunc(s.links, func(l *Link) bool { return l.ctx.Err() != nil }), l)
	s.mu.Unlock()
	select {
	case s.paired <- l:
	case <-s.ctx.Done():
		l.Refuse()
	}
}

// pendingContext ends a connection that has proved nothing. Those that have
// paired still get their lanes after strangers have used the code up.
func (s *Server) pendingContext() context.Context {
	if s.config.Peers > 1 && errors.Is(context.Cause(s.ctx), pairing.ErrCodeSpent) {
		return context.Background()
	}
	return s.ctx
}

// admitAnother adds a lane to the link that its challenge names.
func (s *Server) admitAnother(conn net.Conn) (proceed func(), err error) {
	var l *Link
	err = pairing.AdmitAny(conn, func(names func(*pairing.Secret) bool) *pairing.Secret {
		if l = s.findLink(conn, names); l == nil {
			return pairing.Stranger()
		}
		return &l.secret
	})
	return func() { l.addLane(conn) }, err
}

// findLink has to guess for a peer too old to name its link: those at the lane's
// address have equal chances. A wrong guess only makes the peer dial again.
func (s *Server) findLink(conn net.Conn, names func(*pairing.Secret) bool) *Link {
	s.mu.Lock()
	defer s.mu.Unlock()
	var older, near []*Link
	for _, l := range s.links {
		switch {
		case l.ctx.Err() != nil:
		case names(&l.secret):
			return l
		case l.Has(protocol.Fleets):
		case l.peerHost == hostOf(conn):
			near = append(near, l)
		default:
			older = append(older, l)
		}
	}
	if near != nil {
		older = near
	}
	if older == nil {
		return nil
	}
	return older[rand.IntN(len(older))]
}
