package relay

import (
	"context"
	"crypto/rand"
	"encoding/hex"
	"net"
	"net/http"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"

	"github.com/warp/warp/protocol"
)

// maxCircuits is a room's share: every lane, the control channel, and some that are closing.
const maxCircuits = protocol.MaxLanes + 8

// Under a rate limit, circuits take turns so short that none seems to have stalled.
const turnsPerSecond = 100

// A room takes calls for as long as its owner's connection lasts. Its circuits
// outlast that, since the ends may sit out a silence that the owner's does not.
type room struct {
	ctx      context.Context
	tickets  chan ticket   // never closed
	circuits chan struct{} // holds a token for each; never closed
	limiter  *rate.Limiter // nil without a limit
	activity activity
}

// activity is when something last happened.
type activity struct{ atomic.Pointer[time.Time] }

func (a *activity) touch()              { a.Store(new(time.Now())) }
func (a *activity) idle() time.Duration { return time.Since(*a.Load()) }

// A call waits for the owner's connection.
type call struct {
	ctx    context.Context
	answer chan net.Conn // never closed
}

func (s *server) open(w http.ResponseWriter, r *http.Request, number string) int {
	ctx, cancel := context.WithCancel(r.Context())
	rm := &room{ctx: ctx, tickets: make(chan ticket), circuits: make(chan struct{}, maxCircuits)}
	rm.activity.touch()
	if s.Rate > 0 {
		rm.limiter = rate.NewLimiter(rate.Limit(s.Rate), int(min(s.Rate/turnsPerSecond, maxBuffer)))
	}
	if status := s.add(number, rm); status != 0 {
		cancel()
		return status
	}
	defer s.remove(number, rm)
	defer cancel()
	s.requestLimits.of(r).Allow()
	if owner, err := upgrade(w); err == nil {
		defer owner.Close()
		go func() {
			defer cancel()
			for echo := make([]byte, 1); err == nil; {
				_ = owner.SetDeadline(time.Now().Add(maxSilence))
				_, err = owner.Read(echo)
			}
		}()
		s.forwardCalls(rm, owner)
	}
	return 0
}

func (s *server) add(number string, rm *room) int {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.rooms[number] != nil {
		return http.StatusConflict
	}
	if s.occupied >= s.Rooms {
		return http.StatusServiceUnavailable
	}
	s.rooms[number] = rm
	s.occupied++
	close(s.opened)
	s.opened = make(chan struct{})
	s.metrics.roomsOpened.Add(1)
	return 0
}

// remove frees a room's number at once, and its place when its circuits have ended.
func (s *server) remove(number string, rm *room) {
	s.mu.Lock()
	delete(s.rooms, number)
	s.mu.Unlock()
	for range maxCircuits {
		rm.circuits <- struct{}{}
	}
	s.mu.Lock()
	s.occupied--
	s.mu.Unlock()
}

// forwardCalls passes calls to the owner until the room ends or falls idle.
func (s *server) forwardCalls(rm *room, owner net.Conn) {
	for {
		message := heartbeatTicket
		select {
		case <-rm.ctx.Done():
			return
		case message = <-rm.tickets:
			rm.activity.touch()
		case <-time.After(min(heartbeatPeriod, s.Idle-rm.activity.idle())):
			if rm.activity.idle() >= s.Idle {
				message = idleTicket
			}
		}
		if _, err := owner.Write(message[:]); err != nil || message == idleTicket {
			return
		}
	}
}

func (s *server) find(number string) (rm *room, opened <-chan struct{}) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.rooms[number], s.opened
}

func (s *server) look(w http.ResponseWriter, r *http.Request, number string) int {
	for timeout := time.After(lookTime); ; {
		rm, opened := s.find(number)
		if rm != nil {
			w.WriteHeader(http.StatusNoContent)
			return 0
		}
		select {
		case <-opened:
		case <-r.Context().Done():
			return http.StatusNotFound
		case <-timeout:
			return http.StatusNotFound
		}
	}
}

func (s *server) call(w http.ResponseWriter, r *http.Request, number string) int {
	rm, _ := s.find(number)
	if rm == nil {
		return http.StatusNotFound
	}
	select {
	case rm.circuits <- struct{}{}:
		defer func() { <-rm.circuits }()
	default:
		return http.StatusServiceUnavailable
	}
	owner := s.callOwner(rm)
	if owner == nil {
		return http.StatusGatewayTimeout
	}
	defer owner.Close()
	if caller, err := upgrade(w); err == nil {
		s.forward(r.Context(), rm, caller, owner)
	}
	return 0
}

// callOwner returns the connection with which the owner answers, or nil.
func (s *server) callOwner(rm *room) net.Conn {
	ctx, cancel := context.WithTimeout(rm.ctx, requestTimeout/2)
	defer cancel()
	var t ticket
	rand.Read(t[:])
	c := call{ctx, make(chan net.Conn)}
	s.mu.Lock()
	s.calls[t] = c
	s.mu.Unlock()
	defer s.takeCall(t)
	for tickets := rm.tickets; ; {
		select {
		case tickets <- t:
			tickets = nil
		case owner := <-c.answer:
			return owner
		case <-ctx.Done():
			return nil
		}
	}
}

func (s *server) takeCall(t ticket) (call, bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	c, ok := s.calls[t]
	delete(s.calls, t)
	return c, ok
}

// answer needs no token, since only the room's owner has the ticket.
func (s *server) answer(w http.ResponseWriter, r *http.Request) {
	var t ticket
	given, _ := hex.DecodeString(r.PathValue("ticket")) // a bad one matches no call
	copy(t[:], given)
	c, ok := s.takeCall(t)
	if !ok {
		w.WriteHeader(http.StatusNotFound)
	} else if conn, err := upgrade(w); err == nil {
		select {
		case c.answer <- conn:
		case <-c.ctx.Done():
			conn.Close()
		}
	}
}
