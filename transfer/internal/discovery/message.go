package discovery

import (
	"net/netip"
	"slices"
	"strings"

	dns "golang.org/x/net/dns/dnsmessage"
)

const ttl = 10 // seconds

func serviceName(number string) dns.Name { return dns.MustNewName(number + "._warp._udp.local.") }

// hostName stands in for the host's own name, which stays private.
func hostName(number string) dns.Name { return dns.MustNewName("warp-" + number + ".local.") }

func sameName(a, b dns.Name) bool { return strings.EqualFold(a.String(), b.String()) }

func pack(m dns.Message) []byte {
	packet, _ := m.Pack() // the names are short and the records few
	return packet
}

func question(number string) []byte {
	return pack(dns.Message{Questions: []dns.Question{{Name: serviceName(number), Type: dns.TypeSRV, Class: dns.ClassINET}}})
}

func asksFor(packet []byte, number string) bool {
	var m dns.Message
	return m.Unpack(packet) == nil && !m.Response && slices.ContainsFunc(m.Questions, func(q dns.Question) bool {
		return sameName(q.Name, serviceName(number))
	})
}

func answer(number string, port uint16, ips []netip.Addr) []byte {
	record := func(name dns.Name, body dns.ResourceBody) dns.Resource {
		return dns.Resource{Header: dns.ResourceHeader{Name: name, Class: dns.ClassINET, TTL: ttl}, Body: body}
	}
	host := hostName(number)
	m := dns.Message{
		Header:  dns.Header{Response: true, Authoritative: true},
		Answers: []dns.Resource{record(serviceName(number), &dns.SRVResource{Port: port, Target: host})},
	}
	for _, ip := range ips[:min(len(ips), maxAddresses)] {
		if ip.Is4() {
			m.Additionals = append(m.Additionals, record(host, &dns.AResource{A: ip.As4()}))
		} else {
			m.Additionals = append(m.Additionals, record(host, &dns.AAAAResource{AAAA: ip.As16()}))
		}
	}
	return pack(m)
}

// announced returns the addresses that a packet gives for number.
func announced(packet []byte, number string, from netip.Addr) (addresses []netip.AddrPort) {
	var m dns.Message
	if m.Unpack(packet) != nil || !m.Response {
		return nil
	}
	var port uint16
	var ips []netip.Addr
	for _, r := range slices.Concat(m.Answers, m.Additionals) {
		switch body := r.Body.(type) {
		case *dns.SRVResource:
			if sameName(r.Header.Name, serviceName(number)) {
				port = body.Port
			}
		case *dns.AResource:
			if sameName(r.Header.Name, hostName(number)) {
				ips = append(ips, netip.AddrFrom4(body.A))
			}
		case *dns.AAAAResource:
			if sameName(r.Header.Name, hostName(number)) {
				ips = append(ips, netip.AddrFrom16(body.AAAA).Unmap())
			}
		}
	}
	for _, ip := range ips {
		// Such an address means something only with the interface on which it was heard.
		scoped := ip.Is6() && ip.IsLinkLocalUnicast()
		if scoped {
			ip = ip.WithZone(from.Zone())
		}
		if port != 0 && scoped == (ip.Zone() != "") && !ip.IsMulticast() && !ip.IsUnspecified() {
			addresses = append(addresses, netip.AddrPortFrom(ip, port))
		}
	}
	return addresses
}
