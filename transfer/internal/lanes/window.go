package lanes

import (
	"cmp"
	"math"
	"time"
)

const (
	// CUBIC's constants, from RFC 9438.
	cubicScale   = 0.4
	cubicBackoff = 0.7
	renoGrowth   = 3 * (1 - cubicBackoff) / (1 + cubicBackoff) // packets for each round trip

	firstRecovery = 8 // round trips that other flows get to make room for the new lanes
	leastBackoff  = 0.9
	minWindow     = 16   // packets
	windowUsed    = 0.85 // a window grows only while the lanes use this share of it

	lossMemory    = 0.97 // the weight that earlier counts of random loss keep in each round trip
	maxRandomLoss = 0.06 // more is taken for congestion, whatever the queue
	lossyGrowth   = 1.03 // for each round trip in which a lossy path has no queue

	// After spareTrips without a queue, a path has room that nobody takes, and the window grows faster.
	spareTrips  = 24
	spareGrowth = 1.2
)

// A window is the congestion window of all lanes together, in packets. It follows CUBIC, so that any
// number of lanes takes one TCP flow's share of a bottleneck. Unlike CUBIC, it learns how many
// packets the path loses while its queue is empty, and backs off only for more than that.
type window struct {
	size float64 // 0 until the first congestion

	// Set by the last backoff.
	peak     float64 // the size before it
	plateau  float64 // the age at which CUBIC is back at the peak
	age      float64 // seconds since, while the window was in use
	reno     float64 // the size that Reno would have reached
	spare    int     // round trips in a row that have had no queue
	recovery int     // round trips whose losses it has answered already

	trip               trip          // the current round trip
	lastSent           float64       // in the one before, whose losses show now
	baseRTT            time.Duration // the least mean of any
	queued             bool          // the last one took clearly longer than that
	calmSent, calmLost float64       // in those without a queue
}

// A trip adds up the samples of one round trip.
type trip struct {
	sent, lost float64
	elapsed    time.Duration
	rttSum     time.Duration // over the packets
}

// update takes what the lanes have sent and lost in the time that has elapsed since the last call.
func (w *window) update(sample Stats, elapsed time.Duration) {
	t := &w.trip
	if t.sent += float64(sample.Sent); t.sent == 0 {
		return
	}
	t.lost, t.elapsed = t.lost+float64(sample.Lost), t.elapsed+elapsed
	t.rttSum += sample.RTT * time.Duration(sample.Sent)
	switch rtt := t.rttSum / time.Duration(t.sent); {
	case w.size == 0 && w.baseRTT > 0 && (sample.RTT-w.baseRTT > max(w.baseRTT/4, LongLink) || t.lost > max(w.lastSent/8, minWindow)):
		// The lanes double their rate in each round trip at first, so this cannot wait for the end of one.
		w.backOff(w.lastSent, max(sample.RTT, rtt))
		w.recovery, w.spare = firstRecovery, spareTrips // the delay may have been a mere spike
	case rtt > 0 && t.elapsed >= rtt*7/8:
		w.endTrip(rtt)
	default:
		return
	}
	w.trip, w.lastSent = trip{}, t.sent
}

func (w *window) endTrip(rtt time.Duration) {
	w.baseRTT = min(rtt, cmp.Or(w.baseRTT+w.baseRTT/1024, rtt)) // it creeps up, in case the route has become longer
	hadQueue := w.queued                                        // when the packets were sent whose losses show now
	if w.queued = w.isQueue(rtt); w.recovery > 0 {
		w.recovery--
		return
	}
	t, calm := w.trip, !hadQueue && !w.queued
	expected := w.randomLoss() * w.lastSent
	plausible := 1.25*expected + 4*math.Sqrt(expected)
	if calm {
		// A buffer too small to show as a queue overflows in bursts, whereas random loss is steady.
		// So no one round trip may raise the estimate by much.
		plausible += 2
		w.calmSent, w.calmLost = lossMemory*w.calmSent+w.lastSent, lossMemory*w.calmLost+min(t.lost, plausible)
	}
	perRTT := rtt.Seconds() / t.elapsed.Seconds()
	switch {
	case t.lost > plausible && (!calm || w.size > 0):
		w.backOff(max(w.lastSent, t.sent)*perRTT, rtt)
	case w.size > 0 && t.sent*perRTT > windowUsed*w.size:
		w.grow(t.elapsed)
	}
}

func (w *window) isQueue(rtt time.Duration) bool {
	return rtt-w.baseRTT > max(w.baseRTT/10, 2*time.Millisecond)
}

func (w *window) randomLoss() float64 { return min(w.calmLost/max(w.calmSent, 1), maxRandomLoss) }

// lossy reports whether the path loses a packet at random in every other round trip, or more.
// One CUBIC flow then cannot fill it.
func (w *window) lossy() bool { return w.randomLoss()*max(w.size, w.lastSent) > 0.5 }

// backOff shrinks the window as CUBIC does. On a lossy path it is enough to empty the queue. So it is
// at the first congestion, unless no queue shows: that may have been full all along.
func (w *window) backOff(inFlight float64, rtt time.Duration) {
	factor := cubicBackoff
	if w.size == 0 && w.isQueue(rtt) || w.size > 0 && w.lossy() {
		factor = min(max(w.baseRTT.Seconds()/rtt.Seconds(), cubicBackoff), leastBackoff)
	}
	if w.size > 0 {
		inFlight = min(inFlight, w.size)
	}
	w.size = max(inFlight*factor, minWindow)
	w.peak, w.age, w.reno, w.recovery, w.spare = inFlight, 0, w.size, 2, 0
	w.plateau = math.Cbrt(max(w.peak-w.size, 0) / cubicScale)
}

func (w *window) grow(elapsed time.Duration) {
	if w.spare++; w.queued {
		w.spare = 0
	}
	w.age, w.reno = w.age+elapsed.Seconds(), w.reno+renoGrowth
	switch {
	case w.spare > spareTrips:
		w.size *= spareGrowth
	case !w.lossy():
		t := w.age - w.plateau
		w.size = min(max(w.peak+cubicScale*t*t*t, w.reno, w.size), 1.5*w.size)
	case !w.queued:
		w.size *= lossyGrowth
	default: // with no CUBIC flow to keep up with, a short queue is enough
		w.size += renoGrowth
	}
}
