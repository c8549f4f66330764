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

// Ends that have paired through ssh or a relay look for a direct path, called a shortcut:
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

// Shortcuts configures the search for a direct path.
type Shortcuts struct {
	UDP *UDP
	// Outside, if set, asks how socket appears from beyond this host's NAT.
	Outside func(ctx context.Context, socket net.PacketConn) []netip.AddrPort
	// PeerHosts, if set, returns addresses of the peer that it may not know itself.
	// They are those that the user named, and win among paths of equal speed.
	PeerHosts func(context.Context) []netip.Addr
	// Interface, if set, is the only network interface of this host that a direct path may use.
	Interface string
	// Disabled keeps this end from listening and dialing.
	Disabled bool
}

// goDirect moves a new link to a direct path, if it came through ssh or a relay
// and one opens. If it fails, the link is closed.
func (c *Config) goDirect(ctx context.Context, l *Link) error {
	if c.Shortcuts == nil || l.late != nil {
		return nil
	}
	best, err := c.findShortcut(ctx, l, l.control)
	if best != nil {
		l.control.Close()
		l.peerHost = hostOf(best.Conn)
		l.control, l.Transports, l.RTT, l.Path, l.lanes.route = best.Conn, best.transports, best.rtt, best.path, best.route
	}
	if err != nil {
		l.Close()
		l.release()
	}
	return err
}

// findShortcut searches along with the peer, which is at the other end of channel. It may return both a shortcut and an error.
func (c *Config) findShortcut(ctx context.Context, l *Link, channel net.Conn) (best *shortcut, err error) {
	ctx, cancel := context.WithTimeout(ctx, 2*handshakeTimeout)
	defer cancel()
	s := &search{
		Shortcuts: c.Shortcuts, ctx: ctx, link: l, channel: channel,
		transports: c.Transports & l.Peer.Transports, found: make(chan *shortcut),
	}
	err = handshake(ctx, channel, func() (err error) {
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
	if err != nil {
		return best, fmt.Errorf("looking for a direct path: %w", err)
	}
	if best == nil && s.Interface != "" {
		c.Notify(fmt.Sprintf("no direct path opens on %s; carrying on %s", s.Interface, l.Path))
	}
	return best, nil
}

// grace is how long a better connection than found is waited for.
func (s *search) grace(found *shortcut) time.Duration {
	switch {
	case found.rank < s.topRank:
		return quicGrace + 3*found.rtt
	case found.transports == s.transports && !found.punched:
		return 0
	case found.punched:
		return holeGrace + 3*found.rtt
	}
	return quicGrace + 3*found.rtt
}

// better prefers the faster interface, and then QUIC, and an open port to a punched hole.
func (s *search) better(found, best *shortcut) bool {
	if found.rank != best.rank {
		return found.rank > best.rank
	}
	return found.transports == s.transports && !found.punched || found.transports&^best.transports&protocol.QUIC != 0
}

// choose is the initiator's part: it waits for the best shortcut, and names it to the peer.
func (s *search) choose() (best *shortcut, err error) {
	limit := searchTime + 8*s.link.RTT
	if s.Disabled {
		limit = 0
	}
	for deadline := time.After(limit); ; {
		select {
		case found := <-s.found:
			if found.rank = s.rank(found.peer); best == nil || s.better(found, best) {
				best, found = found, best
				deadline = time.After(s.grace(best))
			}
			if found != nil {
				found.Close()
			}
		case <-deadline:
			var choice binding
			if best != nil {
				choice = best.binding
			}
			_, err := s.channel.Write(choice[:])
			return best, err
		case <-s.ctx.Done():
			return best, s.ctx.Err()
		}
	}
}

// follow is the other end's part: it waits for the shortcut that the initiator names.
func (s *search) follow() (*shortcut, error) {
	var choice binding
	if _, err := io.ReadFull(s.channel, choice[:]); err != nil || choice == (binding{}) {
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
