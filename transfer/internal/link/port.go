package link

import (
	"context"
	"errors"
	"net"
	"net/netip"
	"slices"

	"github.com/quic-go/quic-go"

	"github.com/warp/warp/internal/hostport"
	"github.com/warp/warp/internal/wait"
	"github.com/warp/warp/protocol"
)

// A Port is a Server that listens on one port number, TCP and UDP.
type Port struct {
	*Server
	tcp  net.Listener
	udp  []net.PacketConn
	quic []*quic.Transport
}

// Listen opens a port. Port 0 takes any free one.
func Listen(config Config, host string, port uint16, udp *UDP) (*Port, error) {
	return NewServer(config).listen(host, port, udp)
}

func (s *Server) listen(host string, port uint16, udp *UDP) (p *Port, err error) {
	// A free TCP port may be taken for UDP.
	for range 8 {
		if p, err = s.listenOnce(hostport.Join(host, port), udp); err == nil || port != 0 {
			break
		}
	}
	return p, err
}

func (s *Server) listenOnce(address string, udp *UDP) (*Port, error) {
	// The UDP sockets share their port, so it is the TCP listener that keeps
	// another warp off it.
	tcp, err := net.Listen("tcp", address)
	if err != nil {
		return nil, err
	}
	p := &Port{Server: s, tcp: tcp}
	// A socket added later would take over some of the connections of the others.
	for i := 0; i < listeningSockets() && s.config.Transports&protocol.QUIC != 0; i++ {
		socket, err := udp.openSocket(tcp.Addr().String(), true)
		if err != nil {
			_ = p.closeSockets()
			return nil, err
		}
		p.udp = append(p.udp, socket)
	}
	for _, socket := range p.udp {
		discardEarlyPackets(socket)
		transport := udp.transport(socket)
		p.quic = append(p.quic, transport)
		listener, err := transport.Listen(serverTLS, quicConfig)
		if err != nil {
			_ = p.closeSockets()
			return nil, err
		}
		go p.acceptQUIC(listener, udp)
	}
	go p.acceptTCP()
	return p, nil
}

func (p *Port) acceptTCP() {
	for {
		conn, err := p.tcp.Accept()
		switch {
		case err == nil:
			p.Serve(conn, conn.RemoteAddr().String())
		case errors.Is(err, net.ErrClosed):
			return
		default:
			_ = wait.Sleep(p.ctx, retryPause) // out of descriptors, for now
		}
	}
}

func (s *Server) acceptQUIC(listener *quic.Listener, udp *UDP) {
	for {
		conn, err := listener.Accept(s.ctx)
		if err != nil {
			return
		}
		s.serve(conn.RemoteAddr().String(), func(ctx context.Context) (net.Conn, error) {
			stream, err := conn.AcceptStream(ctx)
			return udp.wrap(conn, stream, err)
		})
	}
}

// Addresses returns where a peer may reach the port, the likeliest first.
func (p *Port) Addresses() []netip.AddrPort {
	bound := p.Bound()
	if !bound.Addr().IsUnspecified() {
		return []netip.AddrPort{bound}
	}
	var addresses []netip.AddrPort
	interfaces, _ := net.InterfaceAddrs() // without them, loopback remains
	for _, address := range interfaces {
		if prefix, err := netip.ParsePrefix(address.String()); err == nil && prefix.Addr().IsGlobalUnicast() {
			addresses = append(addresses, netip.AddrPortFrom(prefix.Addr(), bound.Port()))
		}
	}
	slices.SortStableFunc(addresses, func(a, b netip.AddrPort) int { return a.Addr().BitLen() - b.Addr().BitLen() })
	return append(addresses, netip.AddrPortFrom(netip.AddrFrom4([4]byte{127, 0, 0, 1}), bound.Port()))
}

// Bound returns the address that the port listens on.
func (p *Port) Bound() netip.AddrPort {
	bound := p.tcp.Addr().(*net.TCPAddr).AddrPort()
	return netip.AddrPortFrom(bound.Addr().Unmap(), bound.Port())
}

// Close implements Meeting.
func (p *Port) Close() error {
	p.Server.Close()
	return p.closeSockets()
}

func (p *Port) closeSockets() error {
	for _, transport := range p.quic {
		transport.Close()
	}
	for _, socket := range p.udp {
		socket.Close()
	}
	return p.tcp.Close()
}
