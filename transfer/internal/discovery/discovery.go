// Package discovery finds a sender on the local network by multicast DNS. All
// that it tells is the code's public number, a port and addresses.
package discovery

import (
	"context"
	"errors"
	"net/netip"
	"slices"
	"time"

	"github.com/warp/warp/internal/wait"
)

const (
	answerGap    = 100 * time.Millisecond // the least time between two answers
	rejoinPeriod = time.Second            // interfaces and addresses come and go
	findTime     = time.Second
	repeatTime   = 250 * time.Millisecond // multicast gets lost, above all on Wi-Fi
	// After the first answer, those from other interfaces and the other IP version get this long.
	gatherTime   = 20 * time.Millisecond
	maxAddresses = 32
)

// Announce answers questions about number with bound, until stop is called. A
// port that is bound to one address is announced only on that one's interface.
func Announce(number string, bound netip.AddrPort) (stop func(), err error) {
	serves := func(ip netip.Addr) bool { return bound.Addr().IsUnspecified() || ip == bound.Addr().WithZone("") }
	groups, err := open(serves)
	if err != nil {
		return nil, err
	}
	ctx, stop := context.WithCancel(context.Background())
	asked := make(chan struct{}, 1) // never closed
	asked <- struct{}{}             // a receiver may be waiting already
	groups.receive(func(packet []byte, _ netip.Addr) {
		if asksFor(packet, number) {
			select {
			case asked <- struct{}{}:
			default:
			}
		}
	})
	go func() {
		defer groups.close()
		for rejoin := time.Tick(rejoinPeriod); ; {
			select {
			case <-ctx.Done():
				return
			case <-rejoin:
				groups.join(interfaces(serves))
			case <-asked:
				groups.send(func(ips []netip.Addr) []byte { return answer(number, bound.Port(), ips) })
				_ = wait.Sleep(ctx, answerGap)
			}
		}
	}()
	return stop, nil
}

// Find asks for number, and returns the addresses that are announced for it.
func Find(ctx context.Context, number string) (addresses []netip.AddrPort, err error) {
	groups, err := open(func(netip.Addr) bool { return true })
	if err != nil {
		return nil, err
	}
	defer groups.close()
	ctx, cancel := context.WithTimeout(ctx, findTime)
	defer cancel()
	found := make(chan netip.AddrPort) // never closed
	groups.receive(func(packet []byte, from netip.Addr) {
		for _, address := range announced(packet, number, from) {
			select {
			case found <- address:
			case <-ctx.Done():
			}
		}
	})
	ask := func() { groups.send(func([]netip.Addr) []byte { return question(number) }) }
	ask()
	for repeat := time.After(repeatTime); ; {
		select {
		case <-repeat:
			ask()
		case address := <-found:
			if len(addresses) == 0 {
				time.AfterFunc(gatherTime, cancel)
			}
			if len(addresses) < maxAddresses && !slices.Contains(addresses, address) {
				addresses = append(addresses, address)
			}
		case <-ctx.Done():
			if len(addresses) == 0 {
				return nil, errors.New("no sender on the local network announces the code's number")
			}
			return addresses, nil
		}
	}
}
