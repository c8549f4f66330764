package lanes

import (
	"context"
	"time"

	"github.com/warp/warp/internal/wait"
	"github.com/warp/warp/protocol"
)

// A round is what the lanes of each transport did during one period.
type round struct {
	elapsed      time.Duration
	queued       bool // packets waited at a bottleneck
	receiverBusy bool // the receiver, not the lanes, held the frames up
	delivered    [protocol.TCP + 1]int64
	writeTime    [protocol.TCP + 1]time.Duration
}

func (r round) rate() float64 {
	return float64(r.delivered[protocol.QUIC]+r.delivered[protocol.TCP]) / r.elapsed.Seconds()
}

// speed is the rate of one lane while it has something to write.
func (r round) speed(t protocol.Transport) float64 {
	return float64(r.delivered[t]) / max(r.writeTime[t], time.Microsecond).Seconds()
}

// measure applies p and returns the next round in which there were frames to carry.
func (o *Outbox) measure(ctx context.Context, p plan) (round, error) {
	o.mu.Lock()
	o.plan = p
	o.work.Broadcast()
	o.space.Broadcast()
	o.mu.Unlock()
	for {
		start, before := time.Now(), o.Receipts()
		o.endRound()
		if err := wait.Sleep(ctx, 25*time.Millisecond+5*o.rtt); err != nil {
			return round{}, err
		}
		r, waiting := o.endRound()
		r.receiverBusy = o.Receipts().BusySince(before)
		if r.elapsed = time.Since(start); waiting || r.rate() > 0 {
			return r, nil
		}
	}
}

func (o *Outbox) endRound() (r round, waiting bool) {
	o.mu.Lock()
	defer o.mu.Unlock()
	for t := range o.meters {
		m := &o.meters[t]
		m.advance()
		r.delivered[t], r.writeTime[t], m.writeTime = m.delivered.Swap(0), m.writeTime, 0
	}
	o.prefetch.endRound(o.plan, len(o.queue))
	// On a short link, busy processors delay packets as much as a queue does.
	for _, c := range o.lanes {
		r.queued = r.queued || o.rtt >= longLink && o.inUse(c) && c.conn.QueueDelay() > max(o.rtt/6, longLink)
	}
	return r, len(o.unacked) > 0
}
