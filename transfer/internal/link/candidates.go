package link

import (
	"encoding/binary"
	"net/netip"
	"slices"
)

// Candidates travel in a fixed number of slots, so that their size tells a
// go-between nothing. A slot is an IPv6 or IPv4-mapped address and a port.
const (
	portSlots = 24
	holeSlots = 4
	slotSize  = 16 + 2
)

// candidates are where an end may be reached.
type candidates struct {
	ports []netip.AddrPort // listening, over TCP and UDP
	holes []netip.AddrPort // the outside addresses of its hole
}

func (c candidates) encode() []byte {
	return appendSlots(appendSlots(nil, c.ports, portSlots), c.holes, holeSlots)
}

func appendSlots(out []byte, addresses []netip.AddrPort, slots int) []byte {
	for i := range slots {
		var address netip.AddrPort
		if i < len(addresses) {
			address = addresses[i]
		}
		ip := address.Addr().As16()
		out = binary.BigEndian.AppendUint16(append(out, ip[:]...), address.Port())
	}
	return out
}

func decodeCandidates(encoded []byte) candidates {
	return candidates{decodeSlots(encoded[:portSlots*slotSize]), decodeSlots(encoded[portSlots*slotSize:])}
}

func decodeSlots(encoded []byte) (addresses []netip.AddrPort) {
	for slot := range slices.Chunk(encoded, slotSize) {
		ip := netip.AddrFrom16([16]byte(slot)).Unmap()
		address := netip.AddrPortFrom(ip, binary.BigEndian.Uint16(slot[16:]))
		if (ip.IsGlobalUnicast() || ip.IsLoopback()) && !slices.Contains(addresses, address) {
			addresses = append(addresses, address)
		}
	}
	return addresses
}

func atPort(hosts []netip.Addr, port uint16) (addresses []netip.AddrPort) {
	for _, host := range hosts {
		addresses = append(addresses, netip.AddrPortFrom(host.Unmap(), port))
	}
	return addresses
}
