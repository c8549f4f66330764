package relay

import (
	"context"
	"errors"
	"io"
	"net"
	"os"
	"sync"
	"time"
)

// A direction's buffer grows only while reads fill it, so quiet ones cost little.
const (
	minBuffer = 2 << 10
	maxBuffer = 64 << 10
)

// A splice ends at whichever it reaches first.
const (
	spliceSize = 16 << 20
	spliceTime = 100 * time.Millisecond
)

// A circuit is two connections joined.
type circuit struct {
	*server
	room     *room
	ctx      context.Context
	activity activity
}

// forward copies both ways until an end leaves, the circuit falls idle, or ctx ends.
func (s *server) forward(ctx context.Context, rm *room, caller, owner net.Conn) {
	s.metrics.circuits.Add(1)
	defer s.metrics.circuits.Add(-1)
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	c := &circuit{server: s, room: rm, ctx: ctx}
	c.activity.touch()
	var directions sync.WaitGroup
	for from, to := range map[net.Conn]net.Conn{caller: owner, owner: caller} {
		context.AfterFunc(ctx, func() { from.Close() })
		directions.Go(func() {
			defer cancel()
			c.copy(to, from)
		})
	}
	directions.Wait()
}

func (c *circuit) copy(to, from net.Conn) {
	largest := maxBuffer
	if c.room.limiter != nil {
		largest = c.room.limiter.Burst()
	}
	for buffer := make([]byte, min(minBuffer, largest)); c.activity.idle() < c.Idle; {
		_ = from.SetReadDeadline(time.Now().Add(c.Idle - c.activity.idle()))
		n, err := from.Read(buffer)
		if errors.Is(err, os.ErrDeadlineExceeded) {
			continue // the other direction may have been busy
		}
		if err != nil || c.room.limiter != nil && c.room.limiter.WaitN(c.ctx, n) != nil {
			return
		}
		c.count(int64(n))
		_ = to.SetWriteDeadline(time.Now().Add(c.Idle))
		if _, err := to.Write(buffer[:n]); err != nil {
			return
		}
		if n == len(buffer) && n < largest {
			buffer = make([]byte, min(8*n, largest))
		} else if n == len(buffer) && c.room.limiter == nil && !c.splice(to, from) {
			return
		}
	}
}

// splice has the kernel move a stretch of a busy direction, which spares two copies but takes
// a pipe. It reports whether the direction can go on.
func (c *circuit) splice(to, from net.Conn) bool {
	readBy := time.Now().Add(min(spliceTime, c.Idle/2))
	writeBy := readBy.Add(c.Idle)
	_, _ = from.SetReadDeadline(readBy), to.SetWriteDeadline(writeBy)
	n, err := io.CopyN(to, from, spliceSize)
	c.count(n)
	// A write that timed out has lost what it had read.
	return err == nil || errors.Is(err, os.ErrDeadlineExceeded) && time.Now().Before(writeBy)
}

func (c *circuit) count(bytes int64) {
	c.activity.touch()
	c.room.activity.touch()
	c.metrics.bytes.Add(bytes)
}
