package relay

import (
	"bufio"
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"math"
	"net"
	"net/http"
	"time"
)

const maxAnswerSize = 16 << 10

var (
	// ErrToken reports a relay that wants a token, or another one.
	ErrToken = errors.New("no access")
	// ErrTaken reports a number under which a room is open already.
	ErrTaken = errors.New("number in use")
	// ErrIdle reports a room that the relay closed for want of traffic.
	ErrIdle = errors.New("the relay has closed the room, which was idle for longer than it allows")
)

// A Client speaks to one relay.
type Client struct {
	Address string // HOST:PORT
	Token   string
}

// AwaitRoom succeeds once a room is open, and fails if that takes more than a moment.
func (c *Client) AwaitRoom(ctx context.Context, number string) error {
	conn, err := c.request(ctx, "look/"+number, http.StatusNoContent)
	if err == nil {
		conn.Close()
	}
	return err
}

// Call returns a connection to the owner of a room.
func (c *Client) Call(ctx context.Context, number string) (net.Conn, error) {
	return c.request(ctx, "call/"+number, http.StatusSwitchingProtocols)
}

// A Room is the owner's side of one.
type Room struct {
	client *Client
	conn   net.Conn
}

// Open opens a room, which lasts until Serve returns.
func (c *Client) Open(ctx context.Context, number string) (*Room, error) {
	conn, err := c.request(ctx, "open/"+number, http.StatusSwitchingProtocols)
	if err != nil {
		return nil, err
	}
	return &Room{c, conn}, nil
}

// Serve hands the connection of each caller to serve, until the room is lost or ctx ends.
func (r *Room) Serve(ctx context.Context, serve func(net.Conn)) error {
	defer r.conn.Close()
	defer context.AfterFunc(ctx, func() { r.conn.Close() })()
	answering := make(chan struct{}, maxCircuits)
	for {
		var message ticket
		_ = r.conn.SetDeadline(time.Now().Add(maxSilence))
		if _, err := io.ReadFull(r.conn, message[:]); err != nil {
			return fmt.Errorf("lost the relay %s: %w", r.client.Address, err)
		}
		if message == idleTicket {
			return ErrIdle
		}
		_, _ = r.conn.Write([]byte{0}) // the next read fails too
		if message == heartbeatTicket {
			continue
		}
		answering <- struct{}{}
		go func() {
			defer func() { <-answering }()
			if conn, err := r.client.request(ctx, "answer/"+hex.EncodeToString(message[:]), http.StatusSwitchingProtocols); err == nil {
				serve(conn)
			}
		}()
	}
}

// request returns the connection on which the relay has answered with the wanted status.
func (c *Client) request(ctx context.Context, path string, want int) (net.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", c.Address)
	if err != nil {
		return nil, fmt.Errorf("cannot reach the relay %s: %w", c.Address, err)
	}
	return c.exchange(ctx, conn, path, want)
}

// exchange closes conn if it fails.
func (c *Client) exchange(ctx context.Context, conn net.Conn, path string, want int) (net.Conn, error) {
	stop := context.AfterFunc(ctx, func() { conn.Close() })
	limited := &io.LimitedReader{R: conn, N: maxAnswerSize}
	upgraded := &bufferedConn{conn, bufio.NewReader(limited)}
	answer, err := c.ask(upgraded, path, "")
	if err == nil && answer.StatusCode == http.StatusUnauthorized && c.Token != "" {
		answer, err = c.ask(upgraded, path, proof(c.Token, answer.Header.Get(challengeHeader)))
	}
	switch {
	case !stop():
		err = fmt.Errorf("the relay %s does not answer: %w", c.Address, ctx.Err())
	case errors.As(err, new(*net.OpError)):
		err = fmt.Errorf("cannot reach the relay %s: %w", c.Address, err)
	case err != nil:
		err = fmt.Errorf("%s does not answer like a warp relay: %w", c.Address, err)
	case answer.StatusCode == want && (want != http.StatusSwitchingProtocols || answer.Header.Get("Upgrade") == upgradeName):
		limited.N = math.MaxInt64
		return upgraded, nil
	default:
		err = c.refusal(answer.StatusCode)
	}
	conn.Close()
	return nil, err
}

func (c *Client) ask(conn *bufferedConn, path, authorization string) (*http.Response, error) {
	if _, err := fmt.Fprintf(conn, "GET /v1/%s HTTP/1.1\r\nHost: %s\r\nConnection: Upgrade\r\nUpgrade: %s\r\nAuthorization: %s\r\n\r\n",
		path, c.Address, upgradeName, authorization); err != nil {
		return nil, err
	}
	return http.ReadResponse(conn.reader, nil)
}

func (c *Client) refusal(status int) error {
	refusal, known := refusals[status]
	err := fmt.Errorf("the relay %s %s", c.Address, refusal.message)
	switch {
	case status == http.StatusUnauthorized:
		return fmt.Errorf("%w: the relay %s wants its token in WARP_RELAY_TOKEN", ErrToken, c.Address)
	case status == http.StatusForbidden:
		return fmt.Errorf("%w: %w", ErrToken, err)
	case status == http.StatusConflict:
		return fmt.Errorf("%w: %w", ErrTaken, err)
	case !known:
		return fmt.Errorf("%s does not answer like a warp relay: HTTP status %d", c.Address, status)
	}
	return err
}

// A bufferedConn keeps what arrived together with the relay's answer.
type bufferedConn struct {
	net.Conn
	reader *bufio.Reader
}

func (c *bufferedConn) Read(p []byte) (int, error) { return c.reader.Read(p) }
