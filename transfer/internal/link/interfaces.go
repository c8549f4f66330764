package link

import (
	"math"
	"net"
	"net/netip"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"
)

// sourceFor returns the address from which this host reaches peer, or the zero address. No packet is sent.
func sourceFor(peer netip.Addr) netip.Addr {
	socket, err := net.DialUDP("udp", nil, net.UDPAddrFromAddrPort(netip.AddrPortFrom(peer, 9)))
	if err != nil {
		return netip.Addr{}
	}
	defer socket.Close()
	return socket.LocalAddr().(*net.UDPAddr).AddrPort().Addr().Unmap()
}

// interfaceWith returns the name of the interface that has an address, or "".
func interfaceWith(local netip.Addr) string {
	if local.Zone() != "" {
		return local.Zone()
	}
	interfaces, _ := net.Interfaces()
	for _, candidate := range interfaces {
		addresses, _ := candidate.Addrs()
		for _, address := range addresses {
			if prefix, err := netip.ParsePrefix(address.String()); err == nil && prefix.Addr() == local {
				return candidate.Name
			}
		}
	}
	return ""
}

// speedTo returns the Mbit/s of the network card through which this host reaches peer.
// It is 0 where the system does not tell, and for this host's own addresses.
func speedTo(peer netip.Addr) int {
	source := sourceFor(peer)
	if source == peer {
		return 0
	}
	text, _ := os.ReadFile("/sys/class/net/" + interfaceWith(source) + "/speed")
	speed, _ := strconv.Atoi(strings.TrimSpace(string(text)))
	return max(speed, 0)
}

// ranking orders a peer's addresses, the best highest. One that the user named loses only to
// one that is known to be faster.
func ranking(named []netip.Addr, speedTo func(netip.Addr) int) func(netip.Addr) int {
	return func(peer netip.Addr) int {
		switch speed := speedTo(peer); {
		case !slices.Contains(named, peer):
			return 2 * speed
		case speed == 0:
			return math.MaxInt
		default:
			return 2*speed + 1
		}
	}
}

// headStarts returns how long to hold each route back, so that the fastest card wins if it works.
func headStarts(routes []Route, speedTo func(netip.Addr) int) []time.Duration {
	speeds, delays := make([]int, len(routes)), make([]time.Duration, len(routes))
	for i, route := range routes {
		if address, ok := route.(Address); ok && len(routes) > 1 {
			speeds[i] = speedTo(address.Addr())
		}
	}
	for i, speed := range speeds {
		if speed > 0 && speed < slices.Max(speeds) {
			delays[i] = quicGrace
		}
	}
	return delays
}
