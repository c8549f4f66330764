package lanes

import (
	"cmp"
	"context"
	"runtime"
	"sync"
	"time"

	"github.com/warp/warp/protocol"
)

const (
	maxShortLanes = 16
	maxFirstLanes = 8
	firstHold     = 16 // rounds; it doubles each time, as trials cost a little
	shortHold     = 2  // the first on a short link, where they cost next to nothing
	longestHold   = 1024
	minLaneGain   = 1.1 // the gain in rate for which lanes are added
	minSwitchGain = 1.2 // the gain in a lane's speed for which the transport is changed
	tcpWinsRatio  = 3   // the advantage in a lane's speed at which TCP needs no further trials
	slowStart     = 1.3 // the gain from round to round of lanes that are still speeding up
	laneSaturated = 0.7 // the share of its time that a full lane spends writing
	lossThreshold = 0.6 // the share of the link's rate below which loss is holding the lanes back
)

// easyRate is about a third of the bytes a second that a core moves through one lane.
var easyRate = [...]float64{protocol.QUIC: 150e6, protocol.TCP: 500e6}

// A plan says how many lanes of each transport carry frames.
type plan [protocol.TCP + 1]int

func (p plan) lanes() int { return p[protocol.QUIC] + p[protocol.TCP] }

// A tuner finds the transport and the number of lanes by trial.
type tuner struct {
	allowed   protocol.Transport
	fixed     bool // the user chose the count
	short     bool // the round trip is below LongLink
	limit     float64
	transport protocol.Transport
	count     int
	maxCount  int
	lastRate  float64
	linkRate  float64 // the most that two rounds in a row have reached, since the last trial began
	quicSpeed float64 // of a lane, when the transports were last compared

	// try applies a plan and measures a round under it. It fails when the transfer ends.
	try func(plan) (round, error)
}

func (t *tuner) current() (p plan) {
	p[t.transport] = t.count
	return p
}

// capped reports whether the pacer or the user's limit set the rate.
func (t *tuner) capped(r round) bool { return r.paced || t.limit > 0 && r.rate() > 0.8*t.limit }

// saturated reports whether the lanes of the current plan always had more to write than they could carry.
func (t *tuner) saturated(r round) bool {
	return !t.capped(r) && r.writeTime[t.transport].Seconds() > laneSaturated*r.elapsed.Seconds()*float64(t.count)
}

// needsLanes reports whether more lanes are allowed and might carry more.
func (t *tuner) needsLanes(r round) bool {
	return t.count < t.maxCount && t.saturated(r) && !r.receiverBusy
}

// fast reports whether the rate is so high that the cores may be what limits a lane.
func (t *tuner) fast(r round) bool { return t.short && r.rate() > easyRate[t.transport] }

// spread gives a fast link the lanes that carry its rate easily, up to half the limit. Rates
// there vary so much from round to round that a trial often misses the gain.
func (t *tuner) spread(r round) {
	if t.short && !t.fixed {
		t.count = max(t.count, min(1+int(r.rate()/easyRate[t.transport]), t.maxCount/2))
	}
}

// observe calls try and records the peak rate. New lanes reach it before their first
// lost packet, even where loss later keeps them far below it.
func (t *tuner) observe(p plan) (round, error) {
	r, err := t.try(p)
	if err == nil && !t.short { // on a short link, the rate follows the processors' load
		t.linkRate, t.lastRate = max(t.linkRate, min(r.rate(), t.lastRate)), r.rate()
	}
	return r, err
}

// warmUp discards a round, in which new lanes connect and speed up, and measures the next.
func (t *tuner) warmUp(p plan) (round, error) {
	if _, err := t.observe(p); err != nil {
		return round{}, err
	}
	return t.observe(p)
}

func (t *tuner) run() error {
	least := firstHold
	if t.short {
		least = shortHold
	}
	for hold := 1; ; hold = min(max(2*hold, least), longestHold) {
		r, err := t.hold(hold)
		t.linkRate = 0
		if err == nil && t.allowed == protocol.QUIC|protocol.TCP && !t.tcpHasWon(r) {
			r, err = t.compareTransports(r)
		} else if err == nil && !t.short {
			r, err = t.warmUp(t.current()) // slow start may only have paused
		}
		count := t.count
		if err == nil && !t.fixed {
			err = t.addLanes(r)
		}
		if err != nil {
			return err
		}
		if t.short && t.count > count {
			hold = 0 // the ends may still be speeding up, as when a GPU joins
		}
	}
}

// hold keeps the plan for some rounds, and then for as long as the rate still rises or the
// lanes carry all that they may: a trial would gain nothing, and cost the lanes their windows.
// It ends early, to probe again, if packet loss cuts throughput below 60% of its peak.
func (t *tuner) hold(rounds int) (last round, err error) {
	for rising := true; rounds > 0 || rising || t.capped(last); rounds-- {
		r, err := t.observe(t.current())
		if err != nil || r.rate() == 0 { // the transport may be blocked
			return r, err
		}
		t.spread(r)
		rising = (last.elapsed == 0 || r.rate() > slowStart*last.rate()) && !t.fast(r)
		if r.lossy && !rising && !t.fixed && t.needsLanes(r) {
			// Loss holds each lane to a rate of its own, so more of them need no trial.
			t.count, rising = min(2*t.count, t.maxCount), true
		} else if last.elapsed > 0 && t.saturated(r) && max(r.rate(), last.rate()) < lossThreshold*t.linkRate {
			return r, nil
		}
		last = r
	}
	return last, nil
}

// tcpHasWon skips the QUIC trials on a short, fast link, where they would take the cores from TCP.
func (t *tuner) tcpHasWon(r round) bool {
	return t.short && t.transport == protocol.TCP && (t.fast(r) || r.speed(protocol.TCP) > tcpWinsRatio*t.quicSpeed)
}

// compareTransports runs both side by side, which never leaves the link idle. A
// transport that only takes the other's share of a full link is no better. It
// returns a round of the one that it keeps.
func (t *tuner) compareTransports(before round) (round, error) {
	r, err := t.warmUp(plan{protocol.QUIC: t.count, protocol.TCP: t.count})
	if err != nil {
		return r, err
	}
	t.quicSpeed = r.speed(protocol.QUIC)
	other := t.allowed &^ t.transport
	if r.speed(other) > minSwitchGain*r.speed(t.transport) && (!t.saturated(before) || r.rate() > minLaneGain*before.rate()) {
		t.transport = other
		t.spread(r)
	}
	return t.warmUp(t.current())
}

// addLanes doubles the lanes for as long as they are full and the rate rises. It takes
// the last ones back if they only share a full link; lanes with time to spare cost nothing.
func (t *tuner) addLanes(before round) (err error) {
	for err == nil && t.needsLanes(before) {
		count := t.count
		t.count = min(2*count, t.maxCount)
		var after round
		if after, err = t.warmUp(t.current()); t.saturated(after) && after.rate() <= minLaneGain*before.rate() {
			t.count = count
			break
		}
		before = after
	}
	return err
}

// FirstCount is the number of lanes with which Tune begins. Rounds are slow on a long
// link, and one connection's window is too small for it.
func FirstCount(rtt time.Duration) int { return min(1+int(rtt/(12*time.Millisecond)), maxFirstLanes) }

// maxLanes bounds the trials. On a short link lanes only spread work over the cores,
// and further ones, which noise would add in time, hold memory for nothing.
func maxLanes(rtt time.Duration, cores int) int {
	if rtt >= LongLink {
		return protocol.MaxLanes
	}
	return min(max(cores, 2), maxShortLanes)
}

// Tune chooses the lanes and watches them until ctx ends. It begins with the transport
// first, and asks for lanes through want. A count of 0 leaves their number to it.
func (o *Outbox) Tune(ctx context.Context, allowed, first protocol.Transport, count int, want func(protocol.Transport, int)) {
	var watcher sync.WaitGroup
	defer watcher.Wait()
	watcher.Go(func() { o.watch(ctx) })
	t := tuner{allowed: allowed, fixed: count > 0, short: o.rtt < LongLink, count: cmp.Or(count, FirstCount(o.rtt)), maxCount: maxLanes(o.rtt, runtime.GOMAXPROCS(0)), transport: first}
	if o.limiter != nil {
		t.limit = float64(o.limiter.Limit())
	}
	var opened plan
	t.try = func(p plan) (round, error) {
		for transport, count := range p {
			if count > opened[transport] {
				opened[transport] = count
				want(protocol.Transport(transport), count)
			}
		}
		return o.measure(ctx, p)
	}
	_ = t.run() // it ends with ctx
}
