package lanes

import (
	"context"
	"time"

	"github.com/warp/warp/internal/wait"
	"github.com/warp/warp/protocol"
)

const (
	watchPeriod = 50 * time.Millisecond // at most
	// No frame is late before this. On a short link, a busy or paused peer is the likelier cause, and shows by then.
	lateOnLongLink  = 200 * time.Millisecond
	lateOnShortLink = 3 * stallTimeout / 4
	// Late frames are repeated only while the repeats are less than this share of all that was sent.
	maxRepeated = 0.2
)

// watch closes stalled lanes, has idle ones repeat late frames, and tells the pacer about the path, until ctx ends.
func (o *Outbox) watch(ctx context.Context) {
	period := watchPeriod
	if o.rtt >= LongLink {
		period = min(o.rtt/4, period)
	}
	for wait.Sleep(ctx, period) == nil {
		o.mu.Lock()
		var stalled []*laneWriter
		for _, c := range o.lanes {
			if c.measureRate(period, max(lateOnLongLink, 3*o.rtt)); c.owe(period) > stallTimeout+8*o.rtt {
				stalled = append(stalled, c)
			}
		}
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

// measureRate updates the lane's rate, which is a moving average over about the given span.
func (c *laneWriter) measureRate(period, span time.Duration) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.rate += (float64(c.received-c.measured) - c.rate*period.Seconds()) / span.Seconds()
	c.measured = c.received
}

// owe adds to the time for which c has owed a receipt and its frames, and returns the first. Counting
// periods leaves out any pause of this process. A pause of the peer or the whole path is left out too:
// other lanes would fare no better, and every frame in flight would be sent twice.
func (c *laneWriter) owe(period time.Duration) time.Duration {
	c.mu.Lock()
	defer c.mu.Unlock()
	silent := c.conn.PeerSilent()
	for i := range c.carrying {
		if c.carrying[i].age += period; silent || c.busy {
			c.carrying[i].age = 0
		}
	}
	if c.owed += period; silent || c.written == c.received {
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
	least, longest := lateOnShortLink, time.Duration(0)
	if o.pacer.baseRTT() >= LongLink { // the round trip of pairing may only show that a host was busy
		least = lateOnLongLink
	}
	for _, c := range o.lanes {
		c.mu.Lock()
		for _, p := range c.carrying {
			// A fleet's receiver takes a second copy of a shared frame for a fault.
			if f := p.frame; f.repeated || o.unacked[f.number] != f || f.number&protocol.SharedFrame != 0 {
				continue
			}
			needed := max(least, scale(last.took, max(float64(p.size)/float64(last.size), 1)))
			if left := c.timeLeft(p); p.age > needed && left > max(needed, longest) {
				latest, longest = p.frame, left
			}
		}
		c.mu.Unlock()
	}
	return latest
}

// timeLeft estimates when a frame will have arrived. A lane that has been silent for a while may stay so as long again.
func (c *laneWriter) timeLeft(p passage) time.Duration {
	return max(c.owed, scale(time.Second, float64(p.end-c.received)/max(c.rate, 1)))
}

func scale(d time.Duration, factor float64) time.Duration { return time.Duration(float64(d) * factor) }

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
