package link

import (
	"context"
	"net"
	"net/netip"

	"github.com/warp/warp/protocol"
)

// An Address is the Route straight to one IP address and port.
type Address struct {
	netip.AddrPort
	UDP *UDP
}

// Dial implements Route.
func (a Address) Dial(ctx context.Context, transport protocol.Transport) (net.Conn, error) {
	if transport == protocol.QUIC {
		return a.UDP.dial(ctx, a.AddrPort)
	}
	return new(net.Dialer).DialContext(ctx, "tcp", a.String())
}

// Resolve returns a Client's Routes: one to each address of host.
func Resolve(host string, port uint16, udp *UDP) func(context.Context) ([]Route, error) {
	if host == "" {
		host = "localhost"
	}
	return func(ctx context.Context) (routes []Route, err error) {
		ips, err := net.DefaultResolver.LookupNetIP(ctx, "ip", host)
		for _, ip := range ips {
			routes = append(routes, Address{netip.AddrPortFrom(ip.Unmap(), port), udp})
		}
		return routes, err
	}
}
