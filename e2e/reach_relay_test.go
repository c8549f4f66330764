package e2e

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"testing"
)

const (
	relayHost = "198.51.100.1"
	viaRelay  = "--relay=" + relayHost
	relayed   = `^through the relay 198\.51\.100\.1:9277 over TCP$`

	keepsPorts      = "masquerade"
	randomisesPorts = "masquerade fully-random"
)

// An internet is a router, which is also the relay's host.
type internet struct{ *host }

func newInternet(t testing.TB) internet {
	h := newHost(t)
	h.run("ip address add %s/32 dev lo; echo 1 >/proc/sys/net/ipv4/ip_forward", relayHost)
	return internet{h}
}

// public adds a host at 198.18.N.2, where N counts from 0.
func (i internet) public() *host {
	h, n := newHost(i.t), i.wires
	wire(i.host, fmt.Sprintf("198.18.%d.1/24", n), h, fmt.Sprintf("198.18.%d.2/24", n))
	h.run("ip route add default via 198.18.%d.1", n)
	return h
}

// private adds a host behind a NAT. All such hosts have one address, as they often do.
// The NAT has no firewall, so that a packet that comes too early spoils its hole.
func (i internet) private(translation string) (h, nat *host) {
	h, nat = newHost(i.t), i.public()
	wire(nat, "192.168.1.1/24", h, "192.168.1.2/24")
	h.run("ip route add default via 192.168.1.1")
	nat.run("echo 1 >/proc/sys/net/ipv4/ip_forward; nft 'add table nat; add chain nat out { type nat hook postrouting priority 100; }; add rule nat out oifname eth0 %s'", translation)
	return h, nat
}

func (i internet) pair(translation string) (a, b *host) {
	a, _ = i.private(translation)
	b, _ = i.private(translation)
	return a, b
}

func (i internet) relay(flags ...string) *process {
	relay := i.start(append([]string{"relay"}, flags...)...)
	relay.address()
	return relay
}

func (i internet) metric(name string) int {
	i.t.Helper()
	text := i.run(`bash -c 'exec 3<>/dev/tcp/127.0.0.1/9277; printf "GET /metrics HTTP/1.0\r\n\r\n" >&3; cat <&3'`)
	match := regexp.MustCompile(`(?m)^warp_relay_` + name + ` (\d+)$`).FindStringSubmatch(text)
	if match == nil {
		i.t.Fatalf("no %s in %s", name, text)
	}
	value, _ := strconv.Atoi(match[1])
	return value
}

func TestRelayFindsTheBestPath(t *testing.T) {
	for name, c := range map[string]struct {
		hosts func(internet) (sender, receiver *host)
		path  string
	}{
		"sender behind NAT": {func(i internet) (*host, *host) {
			h, _ := i.private(randomisesPorts)
			return h, i.public()
		}, `^direct to 198\.18\.[01]\.2:`},
		"receiver behind NAT": {func(i internet) (*host, *host) {
			h, _ := i.private(randomisesPorts)
			return i.public(), h
		}, `^direct to 198\.18\.[01]\.2:`},
		"both behind port-preserving NAT": {func(i internet) (*host, *host) { return i.pair(keepsPorts) },
			`^direct to 198\.18\.[01]\.2:\d+ \(hole punched\) over QUIC$`},
		"both behind port-randomising NAT": {func(i internet) (*host, *host) { return i.pair(randomisesPorts) }, relayed},
		"UDP blocked, both behind NAT": {func(i internet) (*host, *host) {
			i.filter("forward", "meta l4proto udp drop")
			i.filter("input", "meta l4proto udp drop")
			return i.pair(keepsPorts)
		}, relayed},
		"UDP blocked, one behind NAT": {func(i internet) (*host, *host) {
			h, nat := i.private(keepsPorts)
			nat.filter("forward", "meta l4proto udp drop")
			return h, i.public()
		}, `^direct to 198\.18\.[01]\.2:\d+ over TCP$`},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			net, file := newInternet(t), newCargo(t, 8*mebibyte)
			a, b := c.hosts(net)
			net.relay()
			goesBy(t, c.path, func() event {
				file.out = tempDir(t)
				before := net.metric("forwarded_bytes_total")
				sender := a.startWith(withoutCode, "send", file.source, viaRelay, "--lanes=3")
				done := file.arrives("", sender, b.start("receive", sender.await("ready", nil).Code, "--out", file.out, viaRelay))
				forwarded, direct := net.metric("forwarded_bytes_total")-before, strings.HasPrefix(done.Path, "direct")
				if direct && forwarded > mebibyte || !direct && forwarded < 4*mebibyte {
					t.Errorf("the relay forwarded %d bytes of a transfer %s", forwarded, done.Path)
				}
				return done
			})
		})
	}
}

func TestRelayIsKilledMidTransfer(t *testing.T) {
	for _, translation := range []string{randomisesPorts, keepsPorts} {
		t.Run(translation, func(t *testing.T) {
			t.Parallel()
			net, file := newInternet(t), newCargo(t, slowSize)
			a, b := net.pair(translation)
			relay := net.relay()
			sender, receiver := a.start("send", file.source, viaRelay, slowly), b.start("receive", "--out", file.out, viaRelay)
			receiver.underWay()
			direct := net.metric("forwarded_bytes_total") < mebibyte
			relay.kill()
			if direct {
				file.arrives("", sender, receiver) // a direct path needs no relay
				return
			}
			receiver.await("notice", func(e event) bool { return strings.Contains(e.Message, "still trying") })
			net.relay()
			file.resumes("", sender, receiver)
		})
	}
}

func TestRelayResumesWithARestartedEnd(t *testing.T) {
	for translation, path := range map[string]string{keepsPorts: "", randomisesPorts: relayed} {
		for _, killed := range []string{"send", "receive"} {
			t.Run(translation+" "+killed, func(t *testing.T) {
				t.Parallel()
				net := newInternet(t)
				a, b := net.pair(translation)
				net.relay()
				newCargo(t, slowSize).outlives(killed, path, a, b, viaRelay)
			})
		}
	}
}

func TestRelayTakesOverFromADirectPathThatDies(t *testing.T) {
	t.Parallel()
	net, file := newInternet(t), newCargo(t, slowSize)
	a, b := net.pair(keepsPorts)
	net.relay()
	sender, receiver := a.start("send", file.source, viaRelay, slowly), b.start("receive", "--out", file.out, viaRelay)
	receiver.underWay()
	net.filter("forward", "drop")
	file.arrives("^through the relay", sender, receiver)
}

func TestRelayCarriesSeveralTransfersUnderItsLimit(t *testing.T) {
	t.Parallel()
	net, source := newInternet(t), newCargo(t, mebibyte).source
	a, b := net.pair(randomisesPorts)
	net.relay("--limit=1M")
	senders := make([]*process, 8)
	for i := range senders {
		senders[i] = a.startWith(withoutCode, "send", source, viaRelay)
	}
	for _, sender := range senders {
		file := cargo{t, source, tempDir(t)}
		receiver := b.start("receive", sender.await("ready", nil).Code, "--out", file.out, viaRelay)
		defer func() {
			if done := file.arrives(relayed, sender, receiver); done.Seconds < 0.9 {
				t.Errorf("outran the limit: %+v", done)
			}
		}()
	}
}

func TestRelayTokenAndWrongCode(t *testing.T) {
	h, file := newHost(t), newCargo(t, mebibyte)
	with := func(token string, args ...string) *process {
		return h.startWith([]string{"WARP_RELAY=127.0.0.1", "WARP_RELAY_TOKEN=" + token}, args...)
	}
	with("sesame", "relay").address()
	for token, want := range map[string]string{"": "wants its token", "barley": "refuses the token"} {
		for _, end := range []*process{with(token, "send", file.source), with(token, "receive")} {
			if message := end.exits(1); !strings.Contains(message, want) {
				t.Errorf("token %q: %s", token, message)
			}
		}
	}
	sender := with("sesame\n", "send", file.source)
	if message := with("sesame", "receive", "4711-some-other-words").exits(1); !strings.Contains(message, "wrong code") {
		t.Error(message)
	}
	if message := with("sesame", "receive", "no-number-here").exits(2); !strings.Contains(message, "NUMBER-secret") {
		t.Error(message)
	}
	file.arrives("", sender, with("sesame", "receive", "--out", file.out))
}
