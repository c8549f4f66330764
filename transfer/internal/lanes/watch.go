package lanes

import (
	"context"
	"slices"
	"time"

	"github.com/warp/warp/internal/wait"
	"github.com/warp/warp/protocol"
)

const (
	// No frame is late before this. Busy processors hold a lane up for less.
	minLateness = 200 * time.Millisecond
	// Late frames are repeated only while the repeats are less than this share of all that was sent.
	maxRepeated = 0.2
)

// watch closes stalled lanes, has idle ones repeat late frames, and tells the pacer about the path, until ctx ends.
func (o *Outbox) watch(ctx context.Context) {
	period := minLateness / 4
	if o.rtt >= LongLink {
		period = min(o.rtt/4, period)
	}
	for wait.Sleep(ctx, period) == nil {
		o.mu.Lock()
		stalled := slices.DeleteFunc(slices.Clone(o.lanes), func(c *laneWriter) bool { return c.owe(period) <= stallTimeout+8*o.rtt })
		o.repeatLateFrames()
		if o.rtt >= LongLink {
			o.pacer.update(o.sample())
		}
		o.mu.Unlock()
		for _, c := range stalled {
			c.conn.Close()
		}
	}
}

// owe adds to the time for which c has owed a receipt, and returns that. Counting periods leaves out
// any pause of this process. A pause of the peer or the whole path is left out too: new lanes would
// fare no better, and every frame in flight would be sent twice.
func (c *laneWriter) owe(period time.Duration) time.Duration {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.owed += period; c.written == c.received || c.conn.PeerSilent() {
		c.owed = 0
	}
	return c.owed
}

// repeatLateFrames gives each lane that has nothing to do the frame that it would speed up most.
// The receiver takes whichever copy comes first.
func (o *Outbox) repeatLateFrames() {
	if len(o.queue) > 0 || o.limiter != nil || len(o.pacer.turn) > 0 { // under a limit, a copy takes its rate from the original
		return
	}
	for _, idle := range o.lanes {
		if !idle.waiting || idle.repeat != nil || !o.inUse(idle) || float64(o.repeated) > maxRepeated*float64(o.sent.Total()) {
			continue
		}
		if f := o.latestFrame(idle); f != nil {
			idle.repeat, f.repeated = f, true
			o.repeated += int64(len(f.sealed))
			o.work.Broadcast()
		}
	}
}

// latestFrame returns the frame that is furthest from arriving, of those that idle would deliver sooner.
func (o *Outbox) latestFrame(idle *laneWriter) (latest *frame) {
	idle.mu.Lock()
	last, free := idle.last, len(idle.carrying) == 0
	idle.mu.Unlock()
	if !free || last.size == 0 {
		return nil
	}
	var longest time.Duration
	for _, c := range o.lanes {
		c.mu.Lock()
		for _, p := range c.carrying {
			// A fleet's receiver takes a second copy of a shared frame for a fault.
			if f := p.frame; c.busy || f.repeated || o.unacked[f.number] != f || f.number&protocol.SharedFrame != 0 {
				continue
			}
			needed := max(minLateness, scale(last.took, max(p.size, last.size), last.size))
			if left := c.timeLeft(p); time.Since(p.began) > needed && left > max(needed, longest) {
				latest, longest = p.frame, left
			}
		}
		c.mu.Unlock()
	}
	return latest
}

// timeLeft estimates when a frame will have arrived, from the lane's rate since it took the frame.
// A lane that has been silent for a while may stay so as long again.
func (c *laneWriter) timeLeft(p passage) time.Duration {
	return max(c.owed, scale(time.Since(p.began), int(p.end-c.received), int(c.received-p.receivedBefore)))
}

// scale returns d × numerator ÷ denominator, or an hour if that is more.
func scale(d time.Duration, numerator, denominator int) time.Duration {
	return time.Duration(min(float64(d)*float64(numerator)/float64(max(denominator, 1)), float64(time.Hour)))
}

// sample adds up what the lanes have sent and lost since the last one. Its packet size and round trip are means.
func (o *Outbox) sample() (total Stats) {
	for _, c := range o.lanes {
		now := c.conn.Stats()
		sent := max(now.Sent-c.stats.Sent, 0) // a closed lane has no counts
		total.Sent += sent
		total.Lost += max(now.Lost-c.stats.Lost, 0) // QUIC takes back a loss that was none
		total.PacketSize += now.PacketSize * sent
		total.RTT += now.RTT * time.Duration(sent)
		c.stats = now
	}
	total.PacketSize /= max(total.Sent, 1)
	total.RTT /= time.Duration(max(total.Sent, 1))
	return total
}
