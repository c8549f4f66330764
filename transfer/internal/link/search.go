package link

import (
	"context"
	"errors"
	"io"
	"net"
	"net/netip"
	"slices"
	"time"

	"github.com/warp/warp/internal/hostport"
	"github.com/warp/warp/protocol"
)

// A binding identifies a TLS session to its two ends.
type binding [32]byte

// A shortcut is a direct connection to the peer, fit to be a control channel.
type shortcut struct {
	net.Conn
	binding    binding
	transports protocol.Transport // those that lanes beside it may use
	punched    bool
	peer       netip.Addr
	rank       int // set by choose
	rtt        time.Duration
	path       string
	route      Route // nil at the end that accepted it
}

// A search finds shortcuts for one link.
type search struct {
	*Shortcuts
	ctx        context.Context // ends with the search
	link       *Link
	channel    net.Conn           // to the peer's search
	transports protocol.Transport // those that both ends allow
	hole       *hole              // nil unless a relay can tell outside addresses
	found      chan *shortcut     // never closed
	rank       func(peer netip.Addr) int
	topRank    int // of the addresses that were dialed
}

// begin listens, exchanges candidates with the peer, and starts to dial them.
func (s *search) begin() error {
	theirs, err := s.swap(s.listen().encode())
	if err != nil {
		return err
	}
	peer := decodeCandidates(theirs)
	named := s.namedHosts()
	if len(peer.ports) > 0 {
		for _, address := range atPort(named, peer.ports[0].Port()) {
			if !slices.Contains(peer.ports, address) {
				peer.ports = append(peer.ports, address)
			}
		}
	}
	forbidden := func(address netip.AddrPort) bool { return !s.allows(address.Addr()) }
	peer.ports, peer.holes = slices.DeleteFunc(peer.ports, forbidden), slices.DeleteFunc(peer.holes, forbidden)
	s.rank = ranking(named, speedTo)
	for _, address := range peer.ports {
		s.topRank = max(s.topRank, s.rank(address.Addr()))
	}
	if s.hole != nil {
		s.hole.prepare(peer.holes)
	}
	// Without a hole, no packet can spoil a NAT's mapping, and dialing now saves a round trip.
	if s.hole == nil && len(peer.holes) == 0 {
		s.dialPorts(peer.ports)
		peer.ports = nil
	}
	// Neither end may dial before the other's NAT is open.
	if _, err := s.swap([]byte{0}); err != nil {
		return err
	}
	for _, address := range peer.holes {
		if s.hole != nil {
			go s.dial(holeRoute{s.hole, address}, protocol.QUIC)
		}
	}
	s.dialPorts(peer.ports)
	return nil
}

func (s *search) namedHosts() (named []netip.Addr) {
	if s.PeerHosts == nil || s.Disabled {
		return nil
	}
	ctx, cancel := context.WithTimeout(s.ctx, searchTime)
	defer cancel()
	for _, host := range s.PeerHosts(ctx) {
		named = append(named, host.Unmap())
	}
	return named
}

// allows reports whether a direct path may lead to this address of the peer.
func (s *search) allows(peer netip.Addr) bool {
	return !s.Disabled && (s.Interface == "" || interfaceWith(sourceFor(peer)) == s.Interface)
}

// listen opens what it can. An end that can open nothing may still dial.
func (s *search) listen() (ours candidates) {
	if s.Disabled {
		return ours
	}
	server := NewServer(Config{Transports: s.transports})
	server.search, server.current = s, s.link
	s.link.closeAtEnd(server)
	var outside []netip.Addr
	if s.Outside != nil && s.transports&protocol.QUIC != 0 {
		ours.holes = s.openHole(server)
		for _, address := range ours.holes {
			outside = append(outside, address.Addr())
		}
	}
	for _, number := range []uint16{hostport.DefaultPort, 0} {
		if port, err := server.listen("", number, s.UDP); err == nil {
			s.link.closeAtEnd(port)
			// A cloud host, or one with a forwarded port, does not carry the address at which it is reached.
			ours.ports = append(atPort(outside, port.Bound().Port()), slices.DeleteFunc(port.Addresses(), func(a netip.AddrPort) bool {
				return s.Interface != "" && interfaceWith(a.Addr()) != s.Interface
			})...)
			break
		}
	}
	return ours
}

// swap sends ours on the control channel, and returns what the peer has sent.
func (s *search) swap(ours []byte) ([]byte, error) {
	written := make(chan error, 1)
	go func() {
		_, err := s.channel.Write(ours)
		written <- err
	}()
	theirs := make([]byte, len(ours))
	if _, err := io.ReadFull(s.channel, theirs); err != nil {
		return nil, err
	}
	return theirs, <-written
}

func (s *search) dialPorts(addresses []netip.AddrPort) {
	for _, address := range addresses {
		for _, transport := range []protocol.Transport{protocol.QUIC, protocol.TCP} {
			if s.transports&transport != 0 {
				go s.dial(Address{address, s.UDP}, transport)
			}
		}
	}
}

func (s *search) dial(route Route, transport protocol.Transport) {
	conn, err := route.Dial(s.ctx, transport)
	if err != nil {
		return
	}
	var found *shortcut
	if handshake(s.ctx, conn, func() (err error) {
		if _, err = conn.Write([]byte(shortcutPreamble)); err == nil {
			found, err = s.prove(conn, route)
		}
		return err
	}) == nil {
		s.report(found)
	}
}

// prove secures a connection that is past its preamble, and has both ends show
// that they are the link's. route is nil at the end that accepted it.
func (s *search) prove(conn net.Conn, route Route) (*shortcut, error) {
	dialed := route != nil
	remote, _ := netip.ParseAddrPort(conn.RemoteAddr().String())
	peer := remote.Addr().Unmap()
	if !s.allows(peer) {
		return nil, errors.New("not on the chosen interface")
	}
	secured, exported, err := secure(conn, dialed)
	if err != nil {
		return nil, err
	}
	secret, timed := s.link.secret.Bind(exported, dialed == s.link.initiator), &timedConn{Conn: secured}
	exchange := secret.Admit
	if dialed {
		exchange = secret.Join
	}
	if err := exchange(timed); err != nil {
		return nil, err
	}
	found := &shortcut{
		Conn: secured, binding: binding(exported), transports: s.transports, rtt: timed.shortestTrip,
		peer: peer, route: route, path: "direct to " + conn.RemoteAddr().String(),
	}
	switch {
	case transportOf(conn) == protocol.TCP:
		found.transports = protocol.TCP
	case s.hole != nil && s.hole.carries(conn):
		found.transports, found.punched = protocol.QUIC, true
		found.path += " (hole punched)"
	}
	return found, nil
}

func (s *search) report(found *shortcut) {
	select {
	case s.found <- found:
	case <-s.ctx.Done():
		found.Close()
	}
}
