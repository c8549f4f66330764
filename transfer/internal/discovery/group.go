package discovery

import (
	"errors"
	"fmt"
	"net"
	"net/netip"

	"golang.org/x/net/ipv4"
	"golang.org/x/net/ipv6"
)

const maxPacketSize = 9000

// multicaster is what IPv4's and IPv6's socket options have in common.
type multicaster interface {
	JoinGroup(*net.Interface, net.Addr) error
	SetMulticastInterface(*net.Interface) error
}

// A group is the multicast DNS group of one IP version, on every interface that has joined it.
type group struct {
	socket  *net.UDPConn
	options multicaster
	address *net.UDPAddr
	members []member
}

type member struct {
	net.Interface
	ips []netip.Addr
}

type groups []*group

// open joins both groups on the interfaces that have an address for which wanted is true.
func open(wanted func(netip.Addr) bool) (opened groups, err error) {
	for network, address := range map[string]string{"udp4": "224.0.0.251:5353", "udp6": "[ff02::fb]:5353"} {
		g := &group{address: net.UDPAddrFromAddrPort(netip.MustParseAddrPort(address))}
		// Go lets a socket on a multicast address share its port, here with the system's own responder.
		if g.socket, err = net.ListenUDP(network, g.address); err != nil {
			continue
		}
		if g.options = ipv4.NewPacketConn(g.socket); network == "udp6" {
			g.options = ipv6.NewPacketConn(g.socket)
		}
		opened = append(opened, g)
	}
	if len(opened) == 0 {
		return nil, fmt.Errorf("cannot use multicast DNS: %w", err)
	}
	opened.join(interfaces(wanted))
	return opened, nil
}

func (gs groups) join(members []member) {
	for _, g := range gs {
		g.members = members
		for _, m := range members {
			_ = g.options.JoinGroup(&m.Interface, g.address) // it has already, or lacks this IP version
		}
	}
}

func interfaces(wanted func(netip.Addr) bool) (members []member) {
	all, _ := net.Interfaces() // without any, nobody is found, and the user is told so
	for _, device := range all {
		m := member{Interface: device}
		addresses, _ := device.Addrs()
		for _, address := range addresses {
			if prefix, err := netip.ParsePrefix(address.String()); err == nil && wanted(prefix.Addr()) {
				m.ips = append(m.ips, prefix.Addr())
			}
		}
		if len(m.ips) > 0 && device.Flags&net.FlagUp != 0 && device.Flags&(net.FlagMulticast|net.FlagLoopback) != 0 {
			members = append(members, m)
		}
	}
	return members
}

// send sends on each interface the packet that suits its addresses.
func (gs groups) send(packet func([]netip.Addr) []byte) {
	for _, g := range gs {
		for _, m := range g.members {
			if g.options.SetMulticastInterface(&m.Interface) == nil {
				_, _ = g.socket.WriteToUDP(packet(m.ips), g.address) // other interfaces may work
			}
		}
	}
}

// receive has handle called for each packet, until the groups are closed.
func (gs groups) receive(handle func(packet []byte, from netip.Addr)) {
	for _, g := range gs {
		go func() {
			for packet := make([]byte, maxPacketSize); ; {
				n, from, err := g.socket.ReadFromUDPAddrPort(packet)
				if errors.Is(err, net.ErrClosed) {
					return
				}
				handle(packet[:n], from.Addr())
			}
		}()
	}
}

func (gs groups) close() {
	for _, g := range gs {
		g.socket.Close()
	}
}
