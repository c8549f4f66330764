package forward

import (
	"context"
	"encoding/binary"
	"errors"
	"io"
	"net"
	"net/netip"
	"slices"
	"sync"
	"time"

	"github.com/warp/warp/internal/wait"
	"github.com/warp/warp/protocol"
)

const (
	maxIdle = 128
	// maxKnown members leave room for restarts, each of which makes a new one.
	maxKnown = 8 * protocol.MaxReceivers
	// dialStagger is the start that each address has over the next.
	dialStagger = 100 * time.Millisecond
)

// A client fetches frames from other receivers, until its context ends.
type client struct {
	ctx context.Context
	key protocol.Key

	mu        sync.Mutex
	addresses map[uint64][]netip.AddrPort
	idle      []*connection // the least recently used first
}

type connection struct {
	net.Conn
	member uint64
	forget func() bool // stops the context from closing it
}

func newClient(ctx context.Context, key protocol.Key) *client {
	return &client{ctx: ctx, key: key, addresses: map[uint64][]netip.AddrPort{}}
}

func (c *client) introduce(member uint64, addresses []netip.AddrPort) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(addresses) > 0 && len(c.addresses) < maxKnown {
		c.addresses[member] = addresses
	}
}

// fetch returns what a member sends for a frame of the given size, which the caller must check.
func (c *client) fetch(member, number uint64, size int) ([]byte, protocol.FetchOutcome) {
	for {
		conn, reused := c.take(member)
		if conn == nil {
			return nil, protocol.FetchUnreachable
		}
		sealed, err := conn.request(number, size)
		switch {
		case err == nil && sealed == nil:
			c.put(conn)
			return nil, protocol.FetchMissing
		case err == nil:
			c.put(conn)
			return sealed, protocol.FetchOK
		}
		conn.close()
		// The member may have closed an idle connection.
		if timeout, ok := errors.AsType[net.Error](err); !reused || ok && timeout.Timeout() {
			return nil, protocol.FetchUnreachable
		}
	}
}

// take returns an idle connection or a new one, or nil.
func (c *client) take(member uint64) (conn *connection, reused bool) {
	c.mu.Lock()
	for i, conn := range slices.Backward(c.idle) {
		if conn.member == member {
			c.idle = slices.Delete(c.idle, i, i+1)
			c.mu.Unlock()
			return conn, true
		}
	}
	addresses := c.addresses[member]
	c.mu.Unlock()
	return c.dial(member, addresses), false
}

func (c *client) put(conn *connection) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.idle = append(c.idle, conn); len(c.idle) > maxIdle {
		c.idle[0].close()
		c.idle = slices.Delete(c.idle, 0, 1)
	}
}

// dial returns the first connection on which the member proves itself, or nil.
func (c *client) dial(member uint64, addresses []netip.AddrPort) *connection {
	ctx, cancel := context.WithTimeout(c.ctx, stallTimeout)
	defer cancel()
	winner := make(chan net.Conn, 1)
	var racers sync.WaitGroup
	for i, address := range addresses {
		racers.Go(func() {
			if wait.Sleep(ctx, time.Duration(i)*dialStagger) != nil {
				return
			}
			if conn, err := c.join(ctx, member, address); err == nil {
				select {
				case winner <- conn:
					cancel()
				default:
					conn.Close()
				}
			}
		})
	}
	if racers.Wait(); len(winner) == 0 {
		return nil
	}
	conn := <-winner
	return &connection{conn, member, context.AfterFunc(c.ctx, func() { conn.Close() })}
}

func (c *client) join(ctx context.Context, member uint64, address netip.AddrPort) (net.Conn, error) {
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", address.String())
	if err != nil {
		return nil, err
	}
	stop := context.AfterFunc(ctx, func() { conn.Close() })
	if _, err = io.WriteString(conn, preamble); err == nil {
		err = memberSecret(c.key, member).Join(conn)
	}
	if !stop() || err != nil {
		conn.Close()
		return nil, errors.Join(err, ctx.Err())
	}
	return conn, nil
}

// request returns nil if the member does not have the frame.
func (c *connection) request(number uint64, size int) ([]byte, error) {
	var status [1]byte
	if err := binary.Write(c, binary.LittleEndian, number); err != nil {
		return nil, err
	}
	if _, err := io.ReadFull(c, status[:]); err != nil || status[0] == statusMissing {
		return nil, err
	}
	sealed := make([]byte, size)
	_, err := io.ReadFull(c, sealed)
	return sealed, err
}

// Read fails if nothing comes for stallTimeout.
func (c *connection) Read(p []byte) (int, error) {
	_ = c.SetReadDeadline(time.Now().Add(stallTimeout)) // a closed connection fails its read anyway
	return c.Conn.Read(p)
}

func (c *connection) close() {
	c.forget()
	c.Close()
}
