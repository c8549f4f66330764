package link

import (
	"io"
	"net"
	"net/netip"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/warp/warp/protocol"
)

var (
	slow    = netip.MustParseAddr("192.0.2.1")
	fast    = netip.MustParseAddr("192.0.2.2")
	alike   = netip.MustParseAddr("192.0.2.3")
	unknown = netip.MustParseAddr("192.0.2.4")
)

func mockSpeed(peer netip.Addr) int {
	return map[netip.Addr]int{slow: 100, fast: 10_000, alike: 10_000}[peer]
}

func TestTheFastestInterfaceWinsWhicheverConnectsFirst(t *testing.T) {
	for name, c := range map[string]struct {
		named    netip.Addr
		arrivals []netip.Addr
		want     netip.Addr
	}{
		"the named one is faster":       {fast, []netip.Addr{slow, fast}, fast},
		"another is faster":             {slow, []netip.Addr{slow, fast}, fast},
		"both are as fast":              {fast, []netip.Addr{alike, fast}, fast},
		"the named one has no speed":    {unknown, []netip.Addr{slow, unknown}, unknown},
		"the named one does not answer": {fast, []netip.Addr{slow}, slow},
	} {
		synctest.Test(t, func(t *testing.T) {
			control, peer := net.Pipe()
			defer control.Close()
			go func() { _, _ = io.Copy(io.Discard, peer) }()
			s := &search{
				Shortcuts: &Shortcuts{}, ctx: t.Context(), channel: control, link: &Link{}, transports: protocol.TCP,
				found: make(chan *shortcut), rank: ranking([]netip.Addr{c.named}, mockSpeed),
			}
			s.topRank = max(s.rank(c.named), s.rank(c.want))
			go func() {
				for _, address := range c.arrivals {
					time.Sleep(100 * time.Millisecond)
					conn, _ := net.Pipe()
					s.report(&shortcut{Conn: conn, transports: protocol.TCP, peer: address})
				}
			}()
			if best, err := s.choose(); err != nil || best.peer != c.want {
				t.Errorf("%s: chose %+v, %v", name, best, err)
			}
		})
	}
}

func TestSlowerInterfacesAreDialedLater(t *testing.T) {
	var routes []Route
	for _, ip := range []netip.Addr{slow, fast, unknown} {
		routes = append(routes, Address{AddrPort: netip.AddrPortFrom(ip, 1)})
	}
	if delays := headStarts(routes, mockSpeed); !slices.Equal(delays, []time.Duration{quicGrace, 0, 0}) {
		t.Errorf("delays of %v", delays)
	}
}
