package discovery

import (
	"net/netip"
	"slices"
	"strings"
	"testing"
)

// These tests open no socket. Those that multicast are in e2e, in namespaces of their own.

var neighbour = netip.MustParseAddr("fe80::2%eth0")

func addresses(texts ...string) (ips []netip.Addr) {
	for _, text := range texts {
		ips = append(ips, netip.MustParseAddr(text))
	}
	return ips
}

func TestQuestions(t *testing.T) {
	shouted := []byte(strings.Replace(string(question("4711")), "_warp", "_WARP", 1))
	if !asksFor(question("4711"), "4711") || !asksFor(shouted, "4711") {
		t.Error("a question was missed")
	}
	for _, packet := range [][]byte{nil, question("471"), question("04711"), answer("4711", 1, nil), question("4711")[:20]} {
		if asksFor(packet, "4711") {
			t.Errorf("%q counts as a question", packet)
		}
	}
}

func TestAnswers(t *testing.T) {
	packet := answer("4711", 9277, addresses("192.0.2.1", "2001:db8::1", "fe80::1", "224.0.0.1", "0.0.0.0", "::ffff:224.0.0.1"))
	for from, want := range map[netip.Addr][]netip.Addr{
		neighbour:                        addresses("192.0.2.1", "2001:db8::1", "fe80::1%eth0"),
		netip.MustParseAddr("192.0.2.1"): addresses("192.0.2.1", "2001:db8::1"), // no interface is known
	} {
		got := announced(packet, "4711", from)
		if !slices.EqualFunc(got, want, func(a netip.AddrPort, ip netip.Addr) bool { return a == netip.AddrPortFrom(ip, 9277) }) {
			t.Errorf("from %v: %v", from, got)
		}
	}
	for _, packet := range [][]byte{question("4711"), answer("4712", 1, addresses("192.0.2.1")), answer("4711", 0, addresses("192.0.2.1")), packet[:len(packet)-1]} {
		if got := announced(packet, "4711", neighbour); got != nil {
			t.Errorf("%q announces %v", packet, got)
		}
	}
}

func TestTheLargestAnswerFitsOnePacket(t *testing.T) {
	number := strings.Repeat("9", 18)
	packet := answer(number, 1, slices.Repeat(addresses("2001:db8::1"), 1000))
	if got := announced(packet, number, neighbour); len(got) != maxAddresses || len(packet) > 1232 {
		t.Errorf("%d addresses in %d bytes", len(got), len(packet))
	}
}

func FuzzPackets(f *testing.F) {
	f.Add(question("4711"))
	f.Add(answer("4711", 9277, addresses("192.0.2.1", "fe80::1")))
	f.Fuzz(func(t *testing.T, packet []byte) {
		found := announced(packet, "4711", neighbour)
		if asksFor(packet, "4711") && found != nil {
			t.Error("both a question and an answer")
		}
		for _, address := range found {
			if ip := address.Addr(); !ip.IsValid() || ip.IsMulticast() || ip.IsUnspecified() || address.Port() == 0 {
				t.Errorf("would dial %v", address)
			}
		}
	})
}
