package link

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/netip"
	"time"

	"github.com/warp/warp/protocol"
)

// Ends that have paired through a go-between look for a direct path:
//
//  1. Each opens a port, and tells the other where it may be reached (candidates.go).
//  2. Each opens its own NAT for the other (punch.go).
//  3. Each dials all of the other's addresses. A connection counts once both
//     have proved the pairing's secret on it (search.go).
//  4. The initiator names the best connection, or none. That one becomes the
//     control channel, and the end that dialed it dials the lanes.

const (
	// QUIC sends its first packet a third time after 600 ms. A few round trips are added.
	searchTime = 750 * time.Millisecond
	holeGrace  = 100 * time.Millisecond // what an open port gets to overtake a punched hole
)

// Shortcuts is what a go-between contributes to the search for a direct path.
type Shortcuts struct {
	UDP *UDP
	// Outside, if set, asks how socket appears from beyond this host's NAT.
	Outside func(ctx context.Context, socket net.PacketConn) []netip.AddrPort
	// PeerHosts, if set, returns addresses of the peer that it may not know itself.
	PeerHosts func(context.Context) []netip.Addr
}

// shorten moves a new link to a direct path, if it came through a go-between
// and one opens. If it fails, the link is closed.
func (c *Config) shorten(ctx context.Context, l *Link) error {
	if c.Shortcuts == nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, 2*handshakeTimeout)
	defer cancel()
	s := &search{
		Shortcuts: c.Shortcuts, ctx: ctx, link: l,
		transports: c.Transports & l.Peer.Transports, found: make(chan *shortcut),
	}
	var best *shortcut
	err := handshake(ctx, l.control, func() (err error) {
		if err := s.begin(); err != nil {
			return err
		}
		if l.initiator {
			best, err = s.choose()
		} else {
			best, err = s.follow()
		}
		return err
	})
	if best != nil {
		l.control.Close()
		l.control, l.Transports, l.RTT, l.Path, l.lanes.route = best.Conn, best.transports, best.rtt, best.path, best.route
	}
	if err != nil {
		l.Close()
		l.release()
		return fmt.Errorf("looking for a direct path: %w", err)
	}
	return nil
}

// patience is how long a better connection than found is waited for.
func (s *search) patience(found *shortcut) time.Duration {
	switch {
	case found.transports == s.transports && !found.punched:
		return 0
	case found.punched:
		return holeGrace + 3*found.rtt
	}
	return quicGrace + 3*found.rtt
}

func (s *search) choose() (best *shortcut, err error) {
	for deadline := time.After(searchTime + 8*s.link.RTT); ; {
		select {
		case found := <-s.found:
			if best == nil || s.patience(found) == 0 || found.transports&^best.transports&protocol.QUIC != 0 {
				best, found = found, best
				deadline = time.After(s.patience(best))
			}
			if found != nil {
				found.Close()
			}
		case <-deadline:
			var choice binding
			if best != nil {
				choice = best.binding
			}
			_, err := s.link.control.Write(choice[:])
			return best, err
		case <-s.ctx.Done():
			return best, s.ctx.Err()
		}
	}
}

func (s *search) follow() (*shortcut, error) {
	var choice binding
	if _, err := io.ReadFull(s.link.control, choice[:]); err != nil || choice == (binding{}) {
		return nil, err
	}
	for {
		select {
		case found := <-s.found:
			if found.binding == choice {
				return found, nil
			}
			found.Close()
		case <-s.ctx.Done():
			return nil, s.ctx.Err()
		}
	}
}
