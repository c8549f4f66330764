package lanes

import (
	"sync"
	"sync/atomic"
	"time"
)

// Lanes write a millisecond's worth at a time, or this many packets.
const minSlice = 4

// A pacer holds all the lanes together to one congestion window for each round trip.
// It lets everything through until the path is first congested.
type pacer struct {
	on   atomic.Bool
	turn chan struct{} // holds a token while a lane waits, so that the others follow in order

	mu      sync.Mutex
	window  window
	rate    float64       // bytes a second
	slice   int           // bytes that a lane writes at a time
	slack   time.Duration // how far a lane that woke late may catch up
	next    time.Time     // when the next slice may go
	sampled time.Time
	used    float64 // bytes admitted in this round
	allowed float64 // and how many the rate allowed
}

func newPacer() *pacer { return &pacer{turn: make(chan struct{}, 1), sampled: time.Now()} }

// admit waits until some of size bytes may be written, and returns how many.
func (p *pacer) admit(size int) int {
	if !p.on.Load() {
		return size
	}
	p.turn <- struct{}{}
	defer func() { <-p.turn }()
	p.mu.Lock()
	size = min(size, p.slice)
	delay := p.spend(size)
	p.mu.Unlock()
	time.Sleep(delay) // less than two round trips
	return size
}

// spend books the time that size bytes take, and returns how far off its start is.
func (p *pacer) spend(size int) time.Duration {
	now := time.Now()
	delay := max(p.next.Sub(now), -p.slack)
	p.next = now.Add(delay + time.Duration(float64(size)/p.rate*float64(time.Second)))
	p.used += float64(size)
	return delay
}

// update takes what the lanes have sent and lost since the last call.
func (p *pacer) update(sample Stats) {
	p.mu.Lock()
	defer p.mu.Unlock()
	elapsed := time.Since(p.sampled)
	p.sampled = p.sampled.Add(elapsed)
	p.allowed += p.rate * elapsed.Seconds()
	p.window.update(sample, elapsed)
	if p.window.size == 0 || sample.RTT == 0 || sample.PacketSize == 0 {
		return
	}
	packetSize := float64(sample.PacketSize)
	p.rate, p.slack = p.window.size*packetSize/sample.RTT.Seconds(), sample.RTT/8
	p.slice = int(max(p.rate/1000, minSlice*packetSize))
	if p.on.Swap(true) {
		p.spend(int(min(float64(sample.Lost)*packetSize, p.rate*elapsed.Seconds()))) // the transports send these again
	}
}

// baseRTT is the path's round trip without a queue, or 0 if the lanes have not told.
func (p *pacer) baseRTT() time.Duration {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.window.baseRTT
}

// endRound reports whether the lanes have used nearly all of the rate since the last call,
// and whether the path loses packets at random.
func (p *pacer) endRound() (paced, lossy bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	paced = p.used > windowUsed*p.allowed
	p.used, p.allowed = 0, 0
	return paced, p.window.lossy()
}
