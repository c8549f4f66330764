package relay

import (
	"container/list"
	"fmt"
	"hash/maphash"
	"net"
	"net/http"
	"net/netip"
	"sync"
	"time"

	"golang.org/x/time/rate"
)

const (
	// Clients share limiters by hash, which bounds the memory that they take.
	allowanceCount = 4096
	burstSeconds   = 60
)

// Limits bound what clients may take.
type Limits struct {
	Token       string // if set, what clients must know
	Rooms       int
	Rate        int64 // bytes a second for each room; 0 for no limit
	RequestRate int   // rooms opened, and requests refused, a second for one address
	Idle        time.Duration
}

// Check fails for limits under which no transfer could work.
func (l Limits) Check() error {
	const most, minRate = 1_000_000, 100_000
	switch {
	case min(l.Rooms, l.RequestRate) < 1 || max(l.Rooms, l.RequestRate) > most:
		return fmt.Errorf("--rooms and --request-rate run from 1 to %d", most)
	case l.Rate != 0 && l.Rate < minRate:
		return fmt.Errorf("a limit of %d bytes a second is too low: give at least 100k, with a unit, such as 50M", l.Rate)
	}
	return nil
}

// requestLimits limit how often a client may open a room or be refused. Lanes do not count.
type requestLimits struct {
	seed     maphash.Seed
	limiters [allowanceCount]*rate.Limiter
}

func newRequestLimits(perSecond int) *requestLimits {
	a := &requestLimits{seed: maphash.MakeSeed()}
	for i := range a.limiters {
		a.limiters[i] = rate.NewLimiter(rate.Limit(perSecond), burstSeconds*perSecond)
	}
	return a
}

// of takes an IPv6 network for one client, since each host has a whole one.
func (a *requestLimits) of(r *http.Request) *rate.Limiter {
	from, _ := netip.ParseAddrPort(r.RemoteAddr)
	network, _ := from.Addr().Prefix(min(64, from.Addr().BitLen()))
	return a.limiters[maphash.Comparable(a.seed, network)%allowanceCount]
}

// pendingConns holds the connections that are in no room yet. The oldest is
// dropped, so idle ones cannot keep clients out.
type pendingConns struct {
	size int

	mu     sync.Mutex
	order  list.List
	places map[net.Conn]*list.Element
}

func newPendingConns(size int) *pendingConns {
	return &pendingConns{size: size, places: map[net.Conn]*list.Element{}}
}

func (l *pendingConns) track(conn net.Conn, state http.ConnState) {
	l.mu.Lock()
	defer l.mu.Unlock()
	switch state {
	case http.StateNew:
		if l.places[conn] = l.order.PushBack(conn); l.order.Len() > l.size {
			l.order.Remove(l.order.Front()).(net.Conn).Close()
		}
	case http.StateHijacked, http.StateClosed:
		if place := l.places[conn]; place != nil {
			l.order.Remove(place)
			delete(l.places, conn)
		}
	}
}
