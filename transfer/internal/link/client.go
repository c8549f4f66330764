package link

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"sync"
	"time"

	"github.com/warp/warp/internal/wait"
	"github.com/warp/warp/protocol"
	"github.com/warp/warp/transfer/internal/pairing"
)

const (
	raceTimeout = 3 * time.Second
	// Once TCP has connected, QUIC gets this long, and a few round trips, to do the same.
	quicGrace = 400 * time.Millisecond
)

// A Route is one way to open connections to the end that waits.
type Route interface {
	// Dial fails at once for a transport that the route lacks, and with
	// ErrLost if the peer that was at its end is gone.
	Dial(ctx context.Context, transport protocol.Transport) (net.Conn, error)
	// String names the route for people.
	String() string
}

// Final marks an error from a Client's Routes as permanent, so that it is not retried.
func Final(err error) error { return finalError{err} }

type finalError struct{ error }

func (e finalError) Unwrap() error { return e.error }

// A Client is the Meeting of the end that dials.
type Client struct {
	Config
	// Routes is asked before every attempt. The first route to connect wins.
	Routes func(context.Context) ([]Route, error)
}

// Next implements Meeting.
func (c *Client) Next(ctx context.Context) (*Link, error) {
	var lastErr error
	for range wait.Attempts(ctx, 4*retryPause, 4*retryPause) {
		l, err := c.attempt(ctx)
		switch {
		case err == nil:
			return l, nil
		case errors.Is(err, pairing.ErrWrongCode), errors.Is(err, errMismatch), errors.As(err, new(finalError)):
			return nil, err
		case lastErr == nil || ctx.Err() == nil:
			lastErr = err
		}
	}
	return nil, lastErr
}

// Close implements Meeting.
func (c *Client) Close() error { return nil }

func (c *Client) attempt(ctx context.Context) (l *Link, err error) {
	routes, err := c.Routes(ctx)
	if err != nil {
		return nil, err
	}
	conn, route, err := c.connect(ctx, routes)
	if err != nil {
		return nil, err
	}
	brief, cancel := context.WithTimeout(ctx, handshakeTimeout)
	defer cancel()
	if err := handshake(brief, conn, func() error {
		if c.PipeRTT != nil {
			l, err = c.pairInPipe(conn, route)
		} else if _, err = conn.Write([]byte(pairPreamble)); err == nil {
			l, err = c.pair(conn, true)
		}
		return err
	}); err != nil {
		return nil, fmt.Errorf("pairing with %v: %w", route, err)
	}
	if _, direct := route.(Address); direct && c.Transports&l.Peer.Transports&^l.Transports != 0 {
		c.Notify(fmt.Sprintf("UDP does not get through to %v; using TCP", route))
	}
	l.Path, l.lanes.route = route.String(), route
	probeBy := l.Transports // a shortcut changes them, but is no way to a peer that has restarted
	if err := c.goDirect(ctx, l); err != nil {
		return nil, err
	}
	l.start()
	go l.probeWhenSilent(route, probeBy)
	return l, nil
}

func (c *Client) connect(ctx context.Context, routes []Route) (net.Conn, Route, error) {
	if c.Shortcuts == nil {
		return c.race(ctx, routes)
	}
	// Through ssh or a relay there is one route. It is a plain stream, whatever --transport says.
	ctx, cancel := context.WithTimeout(ctx, handshakeTimeout)
	defer cancel()
	conn, err := routes[0].Dial(ctx, protocol.TCP)
	return conn, routes[0], err
}

// race dials every route with every transport, and keeps the first to connect. Routes through
// the fastest network card get a head start.
func (c *Client) race(ctx context.Context, routes []Route) (winner net.Conn, by Route, err error) {
	ctx, cancel := context.WithTimeout(ctx, raceTimeout)
	defer cancel()
	var mu sync.Mutex
	var racers sync.WaitGroup
	delays := headStarts(routes, speedTo)
	for i, route := range routes {
		for transport, dial := range map[protocol.Transport]func(context.Context, Route) (net.Conn, error){protocol.QUIC: dialQUICOnly, protocol.TCP: c.dialTCPThenQUIC} {
			if c.Transports&transport == 0 {
				continue
			}
			racers.Go(func() {
				if delays[i] > 0 && wait.Sleep(ctx, delays[i]) != nil {
					return
				}
				conn, dialErr := dial(ctx, route)
				mu.Lock()
				defer mu.Unlock()
				switch {
				case dialErr == nil && winner == nil:
					winner, by = conn, route
					cancel()
				case dialErr == nil:
					conn.Close()
				case err == nil || transport == protocol.TCP: // TCP's errors say more
					err = fmt.Errorf("cannot reach %v: %w", route, dialErr)
				}
			})
		}
	}
	racers.Wait()
	if winner == nil {
		return nil, nil, err
	}
	return winner, by, nil
}

func dialQUICOnly(ctx context.Context, route Route) (net.Conn, error) {
	return route.Dial(ctx, protocol.QUIC)
}

// dialTCPThenQUIC retries TCP, which learns at once when the peer starts to
// listen, and then prefers QUIC if that connects too.
func (c *Client) dialTCPThenQUIC(ctx context.Context, route Route) (net.Conn, error) {
	var start time.Time
	var tcp net.Conn
	var err, firstErr error // the last may only say that ctx has ended
	for range wait.Attempts(ctx, retryPause, 8*retryPause) {
		start = time.Now()
		if tcp, err = route.Dial(ctx, protocol.TCP); err == nil {
			break
		}
		firstErr = cmp.Or(firstErr, err)
	}
	if err != nil {
		return nil, firstErr
	}
	if c.Transports&protocol.QUIC == 0 {
		return tcp, nil
	}
	// The grace outlasts the race's deadline, but not a win by another racer.
	grace, cancel := context.WithTimeout(context.WithoutCancel(ctx), quicGrace+3*time.Since(start))
	defer cancel()
	defer context.AfterFunc(ctx, func() {
		if errors.Is(ctx.Err(), context.Canceled) {
			cancel()
		}
	})()
	if quic, err := route.Dial(grace, protocol.QUIC); err == nil {
		tcp.Close()
		return quic, nil
	}
	return tcp, nil
}
