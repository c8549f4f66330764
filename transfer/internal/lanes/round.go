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
	paced        bool // the pacer, not the lanes, set the rate
	lossy        bool // the path loses packets even when it is not full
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
		r.delivered[t], r.writeTime[t] = o.meters[t].endRound()
	}
	o.prefetch.endRound(o.plan, len(o.queue))
	r.paced, r.lossy = o.pacer.endRound()
	return r, len(o.unacked) > 0
}
