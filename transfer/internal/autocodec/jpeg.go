package autocodec

import (
	"runtime"
	"sync"
	"time"

	"github.com/warp/warp/transfer/internal/lanes"
)

const (
	// maxCoreRate is more bytes a second than one core packs.
	maxCoreRate = 50e6
	// busyShare is the share of the cores' time above which packing may be what holds the link back.
	busyShare = 0.7
	// A trial of packing on a fast link costs as much as several rounds, so it is rarer.
	packingMemory = 4 * memory
)

// A JPEGSwitch says whether to look for JPEG data and pack it. That saves a fifth or more, but is
// ten times slower than any other codec, so it pays only while the cores outrun the link.
// It is safe for concurrent use.
type JPEGSwitch struct {
	period   time.Duration
	cores    int
	receipts func() lanes.Receipts

	mu            sync.Mutex
	off           bool
	rounds        int
	with, without observation // the rates at which frames went with packing at its limit, and without it
	round         round
	packed        bool // a frame of this round was
}

// NewJPEGSwitch starts on, like New, on the guess that the link is slow.
func NewJPEGSwitch(rtt time.Duration, receipts func() lanes.Receipts) *JPEGSwitch {
	return &JPEGSwitch{period: roundPeriod(rtt), cores: runtime.GOMAXPROCS(0), receipts: receipts}
}

// On is the answer for the next frame.
func (s *JPEGSwitch) On() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return !s.off
}

// A Sealed describes one frame, whatever its codec.
type Sealed struct {
	On      bool // what the switch said
	Packed  bool // as JPEG
	Length  int
	CPUTime time.Duration
}

// Record learns from a frame that has just been sealed.
func (s *JPEGSwitch) Record(now time.Time, frame Sealed) {
	s.mu.Lock()
	defer s.mu.Unlock()
	r := &s.round
	if frame.On == s.off {
		return
	}
	if r.start.IsZero() {
		r.start, r.before = now, s.receipts()
		return
	}
	r.frames, r.bytes, r.engineTime = r.frames+1, r.bytes+int64(frame.Length), r.engineTime+frame.CPUTime
	s.packed = s.packed || frame.Packed
	// The cores finish their frames at about the same time, so a round takes several from each.
	elapsed := now.Sub(r.start)
	if elapsed < s.period || r.frames < int64(3*s.cores) {
		return
	}
	s.rounds++
	busy := r.engineTime.Seconds() > busyShare*float64(s.cores)*elapsed.Seconds() || s.receipts().BusySince(r.before)
	s.decide(observation{rate: float64(r.bytes) / elapsed.Seconds(), round: s.rounds}, busy)
	s.round, s.packed = round{}, false
}

func (s *JPEGSwitch) decide(seen observation, busy bool) {
	stale := func(o observation, memory int) bool { return o.round == 0 || s.rounds-o.round >= memory }
	switch {
	case seen.rate > maxCoreRate*float64(s.cores):
		s.off, s.without = true, seen
	case s.off:
		s.without, s.off = seen, seen.rate >= s.with.rate && !stale(s.with, packingMemory)
	case s.packed && busy:
		// Only a trial tells whether the link could take more.
		s.with, s.off = seen, s.without.rate > seen.rate || stale(s.without, memory)
	}
}
