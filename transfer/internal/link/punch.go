package link

import (
	"context"
	"net"
	"net/netip"
	"time"

	"github.com/quic-go/quic-go"
	"golang.org/x/net/ipv4"

	"github.com/warp/warp/protocol"
)

const outsideTimeout = 500 * time.Millisecond // and a few round trips

// A hole is the UDP socket for NAT hole punching, which both listens and dials. A NAT that keeps its
// outside port lets the peer's packets in once it has sent some to the peer.
type hole struct {
	*quic.Transport
	udp *UDP
}

// openHole returns the hole's outside addresses. Without any, there is no hole.
func (s *search) openHole(server *Server) []netip.AddrPort {
	socket, err := s.UDP.openSocket(":0", false)
	if err != nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(s.ctx, outsideTimeout+2*s.link.RTT)
	defer cancel()
	outside := s.Outside(ctx, socket)
	transport := s.UDP.transport(socket)
	listener, err := transport.Listen(serverTLS, quicConfig)
	if err != nil || len(outside) == 0 {
		closeTransport(transport)
		return nil
	}
	s.hole = &hole{transport, s.UDP}
	s.link.closeAtEnd(s.hole)
	go server.acceptQUIC(listener, s.UDP)
	return outside
}

// prepare opens this host's NAT with packets that expire just beyond it. One
// that reached the peer's NAT first could make that move the peer to another port.
func (h *hole) prepare(peer []netip.AddrPort) {
	const pastTheNAT = 2
	options := ipv4.NewPacketConn(h.Conn)
	usual, err := options.TTL()
	if err != nil || options.SetTTL(pastTheNAT) != nil {
		return // dialing punches too, in all but the most awkward NATs
	}
	for _, address := range peer {
		_, _ = h.WriteTo([]byte{0}, net.UDPAddrFromAddrPort(address))
	}
	_ = options.SetTTL(usual)
}

// carries compares ports, since a connection that was accepted names the address at which it arrived.
func (h *hole) carries(conn net.Conn) bool {
	return conn.LocalAddr().(*net.UDPAddr).Port == h.Conn.LocalAddr().(*net.UDPAddr).Port
}

func (h *hole) Close() error {
	closeTransport(h.Transport)
	return nil
}

// A holeRoute dials every connection from the hole, since no other socket would get through.
type holeRoute struct {
	*hole
	to netip.AddrPort
}

func (r holeRoute) Dial(ctx context.Context, _ protocol.Transport) (net.Conn, error) {
	conn, err := r.Transport.Dial(ctx, net.UDPAddrFromAddrPort(r.to), clientTLS, quicConfig)
	if err != nil {
		return nil, err
	}
	stream, err := conn.OpenStream()
	return r.udp.wrap(conn, stream, err)
}

func (r holeRoute) String() string { return r.to.String() }
