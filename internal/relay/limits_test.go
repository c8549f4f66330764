package relay

import (
	"errors"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"
	"time"
)

func TestRoomsAreBounded(t *testing.T) {
	c := start(t, func(l *Limits) { l.Rooms = 1 })
	openEcho(t.Context(), t, c, "1")
	_, err := c.Open(t.Context(), "2")
	refused(t, err, "is full")
}

func TestCircuitsAreBounded(t *testing.T) {
	c := start(t, nil)
	openEcho(t.Context(), t, c, "1")
	var last net.Conn
	for range maxCircuits {
		last = dial(t, c, "1")
	}
	call := func() error {
		_, err := c.Call(t.Context(), "1")
		return err
	}
	refused(t, call(), "is full")
	last.Close()
	eventually(t, call)
}

func TestOnlyNumbersNameRooms(t *testing.T) {
	c := start(t, nil)
	for _, number := range []string{"4711-lemon", "1x1", strings.Repeat("1", maxNumberLength+1)} {
		_, err := c.Open(t.Context(), number)
		refused(t, err, "does not take the code's number")
	}
}

func TestScanningForRoomsIsSlowed(t *testing.T) {
	c := start(t, func(l *Limits) { l.RequestRate = 1 })
	for tries := 0; ; tries++ {
		if _, err := c.Call(t.Context(), "1"); strings.Contains(err.Error(), "too many requests") && tries >= burstSeconds {
			return
		} else if !strings.Contains(err.Error(), "knows no sender") || tries > 10*burstSeconds {
			t.Fatalf("try %d: %v", tries, err)
		}
	}
}

func TestRateIsSharedByARoom(t *testing.T) {
	const rate, size = 1_000_000, 100_000
	c := start(t, func(l *Limits) { l.Rate = rate })
	openEcho(t.Context(), t, c, "1")
	begin := time.Now()
	echoes(t, dial(t, c, "1"), size)
	echoes(t, dial(t, c, "1"), size)
	if least := (4*size - rate/turnsPerSecond) * time.Second / rate; time.Since(begin) < least {
		t.Errorf("took %v, less than %v", time.Since(begin), least)
	}
}

func TestIdleRoomsAndCircuitsAreClosed(t *testing.T) {
	t.Parallel()
	c := start(t, func(l *Limits) { l.Idle = 5 * time.Second })
	ended := openEcho(t.Context(), t, c, "1")
	idle := dial(t, c, "1")
	if _, err := idle.Read(make([]byte, 1)); !errors.Is(err, io.EOF) {
		t.Errorf("the idle circuit: %v", err)
	}
	if err := <-ended; !errors.Is(err, ErrIdle) {
		t.Errorf("the room: %v", err)
	}
}

func TestTheOldestPendingConnectionIsDropped(t *testing.T) {
	l := newPendingConns(2)
	var conns [4]net.Conn
	for i := range conns {
		conns[i], _ = net.Pipe()
		if l.track(conns[i], http.StateNew); i == 0 {
			l.track(conns[i], http.StateHijacked)
		}
	}
	for i, conn := range conns {
		if closed := conn.SetDeadline(time.Time{}) != nil; closed != (i == 1) {
			t.Errorf("connection %d: closed is %v", i, closed)
		}
		l.track(conn, http.StateClosed)
	}
	if len(l.places)+l.order.Len() != 0 {
		t.Error("closed connections are remembered")
	}
}

func TestUselessLimitsAreRefused(t *testing.T) {
	for _, l := range []Limits{{Rooms: 0, RequestRate: 1}, {Rooms: 1, RequestRate: -1}, {Rooms: 1 << 30, RequestRate: 1}, {Rooms: 1, RequestRate: 1, Rate: 50}} {
		if l.Check() == nil {
			t.Errorf("%+v passes", l)
		}
	}
}
