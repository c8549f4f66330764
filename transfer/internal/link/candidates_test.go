package link

import (
	"net/netip"
	"reflect"
	"slices"
	"testing"
)

func FuzzCandidates(f *testing.F) {
	at := netip.MustParseAddrPort
	usable := candidates{[]netip.AddrPort{at("192.0.2.1:9277"), at("[2001:db8::1]:1")}, []netip.AddrPort{at("192.0.2.2:65535")}}
	all := candidates{append([]netip.AddrPort{at("224.0.0.1:1"), at("255.255.255.255:1"), at("169.254.0.1:80")}, usable.ports...), slices.Repeat(usable.holes, 9)}
	if got := decodeCandidates(all.encode()); !reflect.DeepEqual(got, usable) {
		f.Errorf("decoded %v", got)
	}
	f.Add(all.encode())
	f.Fuzz(func(t *testing.T, data []byte) {
		encoded := candidates{}.encode()
		copy(encoded, data)
		c := decodeCandidates(encoded)
		if again := c.encode(); len(again) != len(encoded) || !reflect.DeepEqual(decodeCandidates(again), c) {
			t.Errorf("%v does not survive encoding", c)
		}
	})
}
