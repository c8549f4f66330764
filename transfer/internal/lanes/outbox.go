// Package lanes carries sealed frames over any number of byte streams. On each
// lane, frames flow one way and receipts the other.
package lanes

import (
	"errors"
	"fmt"
	"net"
	"slices"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"github.com/warp/warp/protocol"
)

// An Outbox keeps each sealed frame until it is acknowledged, and hands the
// frames of a lane that fails to the others.
type Outbox struct {
	window  int
	rtt     time.Duration
	limiter *rate.Limiter // nil without a limit
	pacer   *pacer
	release func([]byte)
	sent    *Tally

	mu       sync.Mutex
	space    sync.Cond // Reserve waits on it
	work     sync.Cond // lanes wait on it
	reserved int
	prefetch prefetch
	unacked  map[uint64]*frame
	queue    []*frame
	lanes    []*laneWriter
	plan     plan
	meters   [protocol.TCP + 1]meter
	put      int64 // frames
	repeated int64 // bytes that idle lanes were given to send again
	closed   bool
}

type frame struct {
	number   uint64
	sealed   []byte
	content  int64
	lanes    []*laneWriter // the open lanes that have taken it; none while it is queued
	writers  int
	repeated bool // an idle lane was given a second copy
}

// NewOutbox returns an outbox that sends at most limit bytes a second, if that
// is not 0, adds them to sent, and hands spent buffers to release.
func NewOutbox(window int, rtt time.Duration, limit int64, release func([]byte), sent *Tally) *Outbox {
	o := &Outbox{window: window, rtt: rtt, pacer: newPacer(), release: release, sent: sent, unacked: map[uint64]*frame{}}
	o.space.L, o.work.L = &o.mu, &o.mu
	o.limiter = NewLimiter(limit)
	return o
}

// NewLimiter returns a limiter of the given bytes a second, or nil for 0.
func NewLimiter(limit int64) *rate.Limiter {
	if limit <= 0 {
		return nil
	}
	// Slices this small keep every lane's receipts coming at any rate.
	return rate.NewLimiter(rate.Limit(limit), int(min(max(limit/64, 1), protocol.MaxFrameSize)))
}

// SetLimiter replaces the outbox's own limit with one that others share. It comes before any Carry.
func (o *Outbox) SetLimiter(limiter *rate.Limiter) { o.limiter = limiter }

// Reserve waits until another frame may be sealed. Put or Cancel must follow.
func (o *Outbox) Reserve() error {
	o.mu.Lock()
	defer o.mu.Unlock()
	for !o.closed && (o.reserved+len(o.unacked) >= o.window || o.reserved+len(o.queue) >= o.prefetch.depth(o.plan)) {
		o.space.Wait()
	}
	if o.closed {
		return net.ErrClosed
	}
	o.reserved++
	return nil
}

// Cancel gives a reservation back.
func (o *Outbox) Cancel() {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.reserved--
	o.space.Broadcast()
}

// Put queues a frame with content bytes in it, and takes over its buffer.
func (o *Outbox) Put(number uint64, sealed []byte, content int64) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.reserved--
	if o.closed {
		o.release(sealed)
		return
	}
	f := &frame{number: number, sealed: sealed, content: content}
	o.unacked[number] = f
	o.put++
	o.queue = append(o.queue, f)
	o.work.Broadcast()
}

// Ack forgets a frame and returns how much content it had.
func (o *Outbox) Ack(number uint64) (content int64, err error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	f := o.unacked[number]
	if f == nil {
		return 0, fmt.Errorf("%w: acknowledgement of frame %d, which is not in flight", protocol.ErrMalformed, number)
	}
	o.forget(f)
	o.space.Broadcast()
	return f.content, nil
}

// Frames returns how many frames have been queued, and how many of those acknowledged.
func (o *Outbox) Frames() (put, acked int64) {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.put, o.put - int64(len(o.unacked))
}

func (o *Outbox) forget(f *frame) {
	delete(o.unacked, f.number)
	if len(f.lanes) == 0 {
		o.queue = slices.DeleteFunc(o.queue, func(queued *frame) bool { return queued == f })
	}
	o.releaseIfDone(f)
}

func (o *Outbox) releaseIfDone(f *frame) {
	if f.writers == 0 && o.unacked[f.number] != f {
		o.release(f.sealed)
	}
}

// Close drops all frames and ends every Carry and Reserve.
func (o *Outbox) Close() {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.closed = true
	for _, f := range o.unacked {
		o.forget(f)
	}
	o.space.Broadcast()
	o.work.Broadcast()
}

var errLaneEnded = errors.New("lane ended")

// take waits for the next frame that c should write.
func (o *Outbox) take(c *laneWriter) (*frame, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	for !o.closed && !c.ended {
		f := o.next(c)
		if f == nil {
			c.waiting = true
			o.work.Wait()
			c.waiting = false
			continue
		}
		f.lanes = append(f.lanes, c)
		f.writers++
		c.begin(f)
		o.meters[c.transport].startWrite()
		return f, nil
	}
	return nil, errLaneEnded
}

// next returns the late frame that c was told to repeat, or the first in the queue, or nil.
func (o *Outbox) next(c *laneWriter) *frame {
	if f := c.repeat; f != nil {
		if c.repeat = nil; o.unacked[f.number] == f && len(f.lanes) > 0 {
			return f
		}
	}
	if len(o.queue) == 0 || !o.inUse(c) {
		return nil
	}
	f := o.queue[0]
	o.queue = o.queue[1:]
	o.prefetch.taken(o.plan, len(o.queue), o.reserved)
	o.space.Broadcast()
	return f
}

func (o *Outbox) written(c *laneWriter, f *frame) {
	o.mu.Lock()
	defer o.mu.Unlock()
	f.writers--
	o.meters[c.transport].endWrite()
	o.releaseIfDone(f)
}

// inUse reports whether the plan wants c to carry frames. While none of the
// lanes that it wants is open, any will do.
func (o *Outbox) inUse(c *laneWriter) bool {
	rank, anyWanted := 0, false
	for i, other := range o.lanes {
		anyWanted = anyWanted || o.plan[other.transport] > 0
		if other.transport == c.transport && i < slices.Index(o.lanes, c) {
			rank++
		}
	}
	return rank < o.plan[c.transport] || !anyWanted
}

// removeLane puts the frames that only c carried first in the queue: any of them may be lost.
func (o *Outbox) removeLane(c *laneWriter) {
	o.mu.Lock()
	defer o.mu.Unlock()
	c.ended = true
	o.lanes = slices.DeleteFunc(o.lanes, func(other *laneWriter) bool { return other == c })
	for _, f := range o.unacked {
		if i := slices.Index(f.lanes, c); i >= 0 {
			if f.lanes = slices.Delete(f.lanes, i, i+1); len(f.lanes) == 0 {
				o.queue = slices.Insert(o.queue, 0, f)
			}
		}
	}
	o.work.Broadcast()
}
