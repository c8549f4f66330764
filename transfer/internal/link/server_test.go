package link

import (
	"context"
	"errors"
	"net"
	"testing"
	"testing/synctest"
	"time"

	"github.com/warp/warp/internal/testtree"
	"github.com/warp/warp/protocol"
	"github.com/warp/warp/transfer/internal/pairing"
)

// A memoryRoute leads to a server in this process, so that tests can run on a fake clock.
type memoryRoute struct{ *Server }

func (r memoryRoute) Dial(context.Context, protocol.Transport) (net.Conn, error) {
	near, far := net.Pipe()
	r.Serve(far, "memory")
	return near, nil
}

func (memoryRoute) String() string { return "memory" }

func testConfig(t *testing.T, role protocol.Role) Config {
	code, err := pairing.ParseCode("4711-lemon-otter")
	testtree.Must(t, err)
	return Config{Code: code, Role: role, Transports: protocol.TCP, Notify: func(string) {}}
}

func dialInMemory(t *testing.T, server *Server) *Link {
	client := &Client{Config: testConfig(t, protocol.Receiver), Routes: func(context.Context) ([]Route, error) { return []Route{memoryRoute{server}}, nil }}
	l, err := client.Next(t.Context())
	testtree.Must(t, err)
	t.Cleanup(l.Close)
	return l
}

func TestASecondPeerIsToldThatTheCodeIsInUse(t *testing.T) {
	for _, firstLasts := range []time.Duration{700 * time.Millisecond, time.Minute} {
		synctest.Test(t, func(t *testing.T) {
			server := NewServer(testConfig(t, protocol.Sender))
			first := dialInMemory(t, server)
			served, err := server.Next(t.Context())
			testtree.Must(t, err)
			for _, l := range []*Link{first, served} {
				go func() { _, _ = l.Receive() }()
			}
			finished := make(chan struct{})
			time.AfterFunc(firstLasts, func() {
				served.Close()
				server.Close()
				close(finished)
			})
			start := time.Now()
			if _, err := dialInMemory(t, server).Receive(); !errors.Is(err, ErrCodeInUse) || time.Since(start) > suspectSilence {
				t.Errorf("beside a transfer of %v: %v, after %v", firstLasts, err, time.Since(start))
			}
			<-finished
		})
	}
}

func TestAShortTimeoutEndsASilentLink(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		config := testConfig(t, protocol.Sender)
		config.Timeout = 3 * time.Second
		server := NewServer(config)
		defer server.Close()
		conn, _ := memoryRoute{server}.Dial(t.Context(), protocol.TCP)
		_, err := conn.Write([]byte(pairPreamble))
		testtree.Must(t, err)
		silent := testConfig(t, protocol.Receiver)
		_, err = silent.pair(conn, true) // never started, so it sends no heartbeats
		testtree.Must(t, err)
		l, err := server.Next(t.Context())
		testtree.Must(t, err)
		if _, err := l.Receive(); !errors.Is(err, ErrLost) || !l.Silent() || time.Since(l.LastHeard()) > config.Timeout+heartbeatPeriod {
			t.Errorf("%v, after %v", err, time.Since(l.LastHeard()))
		}
	})
}
