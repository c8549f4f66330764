package link

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net"
	"time"

	"github.com/warp/warp/protocol"
	"github.com/warp/warp/transfer/internal/pairing"
)

// Every connection opens with one of these, from the end that dialed.
const (
	pairPreamble     = "warpP"
	joinPreamble     = "warpL"
	shortcutPreamble = "warpS"
	pipePreamble     = "warpQ"
	searchPreamble   = "warpD"
)

const (
	handshakeTimeout = 10 * time.Second
	retryPause       = 25 * time.Millisecond
	maxRetryPause    = time.Second
)

// errMismatch reports a peer that holds the code but cannot work with this end.
var errMismatch = errors.New("the two commands do not match")

// Config is what both kinds of Meeting need.
type Config struct {
	Code       *pairing.Code
	Role       protocol.Role
	Transports protocol.Transport
	Lanes      int                  // 0 leaves the count open
	Notify     func(message string) // tells the user of something that is no error
	// Peers, if it is more than 1, is how many a Server expects.
	Peers int
	// Timeout, if it is shorter than the usual limit, is the silence after which a link is lost.
	Timeout time.Duration
	// Shortcuts is set, at both ends, where they meet through ssh or a relay.
	Shortcuts *Shortcuts
	// PipeRTT is set where the ends may pair in ssh's pipe by themselves. A Client then does.
	PipeRTT func() time.Duration
}

// handshake runs exchange on conn, and closes conn if that fails or outlasts ctx.
func handshake(ctx context.Context, conn net.Conn, exchange func() error) error {
	stop := context.AfterFunc(ctx, func() { conn.Close() })
	err := exchange()
	if !stop() && err == nil {
		err = ctx.Err()
	}
	if err != nil {
		conn.Close()
	}
	return err
}

// pair secures a connection that is past its preamble and pairs over it.
func (c *Config) pair(conn net.Conn, initiator bool) (*Link, error) {
	control, binding, err := secure(conn, initiator)
	if err != nil {
		return nil, err
	}
	exchange := pairing.Respond
	if initiator {
		exchange = pairing.Initiate
	}
	timed := &timedConn{Conn: control}
	secret, peerHello, err := exchange(timed, c.Code, binding, c.hello())
	var peer *protocol.Hello
	if err == nil {
		m, _ := protocol.ReadMessage(bytes.NewReader(peerHello)) // match refuses what is no Hello
		peer, err = c.match(m, transportOf(conn))
	}
	if !initiator && (errors.Is(err, pairing.ErrWrongCode) || errors.Is(err, errMismatch)) {
		// Closing first could discard the answer from which the peer learns the cause.
		_ = control.SetReadDeadline(time.Now().Add(time.Second))
		_, _ = control.Read(make([]byte, 1))
	}
	if err != nil {
		return nil, err
	}
	l := c.newLink(control, secret, peer, initiator)
	l.RTT = timed.shortestTrip
	if c.Shortcuts == nil {
		l.peerHost = hostOf(conn)
	}
	if transportOf(conn) == protocol.TCP {
		l.Transports = protocol.TCP
	}
	return l, nil
}

func (c *Config) hello() []byte {
	hello := protocol.Hello{Version: protocol.Version, Features: protocol.KnownFeatures, Role: c.Role, Transports: c.Transports, Lanes: c.Lanes}
	return protocol.AppendMessage(nil, &hello)
}

func (c *Config) newLink(control net.Conn, secret pairing.Secret, peer *protocol.Hello, initiator bool) *Link {
	l := &Link{
		SendKey:      secret.FrameKey(initiator),
		ReceiveKey:   secret.FrameKey(!initiator),
		Peer:         *peer,
		Transports:   c.Transports & peer.Transports,
		initiator:    initiator,
		secret:       secret,
		control:      control,
		silenceLimit: SilenceLimit(c.Timeout),
	}
	l.ctx, l.cancel = context.WithCancelCause(context.Background())
	l.lanes.init()
	return l
}

func (c *Config) match(m protocol.Message, used protocol.Transport) (*protocol.Hello, error) {
	peer, ok := m.(*protocol.Hello)
	if !ok || peer.Version == 0 {
		return nil, fmt.Errorf("%w: the peer speaks no version of the protocol that this warp does", errMismatch)
	}
	commands := map[protocol.Role]string{protocol.Sender: "send", protocol.Receiver: "receive", protocol.Bench: "bench"}
	partner := map[protocol.Role]protocol.Role{protocol.Sender: protocol.Receiver, protocol.Receiver: protocol.Sender, protocol.Bench: protocol.Bench}[c.Role]
	if peer.Role != partner {
		return nil, fmt.Errorf("%w: the peer must run `warp %s`", errMismatch, commands[partner])
	}
	if c.Shortcuts == nil && c.Transports&peer.Transports&used == 0 {
		return nil, fmt.Errorf("%w: they met over %v, which --transport rules out at one end", errMismatch, used)
	}
	return peer, nil
}

// A timedConn measures the round trip of an exchange of requests and replies.
type timedConn struct {
	net.Conn
	written      time.Time
	shortestTrip time.Duration
}

func (c *timedConn) Write(p []byte) (int, error) {
	c.written = time.Now()
	return c.Conn.Write(p)
}

func (c *timedConn) Read(p []byte) (int, error) {
	n, err := c.Conn.Read(p)
	if trip := time.Since(c.written); !c.written.IsZero() && (c.shortestTrip == 0 || trip < c.shortestTrip) {
		c.shortestTrip = trip
	}
	return n, err
}
