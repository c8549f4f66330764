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
	// A rate holds for this many times as long as it took to measure, which bounds the cost of trials.
	rateLife = 50
	// A link with a shorter round trip is a local one, and likely to be fast.
	localRTT = time.Millisecond
	// minPlainFrames is the least that a round without packing measures.
	minPlainFrames = 4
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
	hasty         bool         // measure the link as soon as a frame has been packed
	with, without measuredRate // the rates at which frames went with packing at its limit, and without it
	round         round
	packed        bool // a frame of this round was
}

type measuredRate struct {
	rate  float64 // content bytes a second
	until time.Time
}

// NewJPEGSwitch starts on, like New. On a local link without a rate limit, that guess is likely
// to be wrong, so it lasts only for the first frames.
func NewJPEGSwitch(rtt time.Duration, limited bool, receipts func() lanes.Receipts) *JPEGSwitch {
	return &JPEGSwitch{period: roundPeriod(rtt), cores: runtime.GOMAXPROCS(0), receipts: receipts, hasty: rtt < localRTT && !limited}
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
	if s.hasty && frame.Packed {
		// This frame bounds the rate with packing, so a faster link needs no trial. It may have shared its core.
		bound := 2 * float64(s.cores*frame.Length) / max(frame.CPUTime, time.Microsecond).Seconds()
		s.with = measuredRate{bound, now.Add(rateLife * frame.CPUTime)}
		s.hasty, s.off, s.round = false, true, round{}
		return
	}
	if r.start.IsZero() {
		r.start, r.before = now, s.receipts()
		return
	}
	r.frames, r.bytes, r.engineTime = r.frames+1, r.bytes+int64(frame.Length), r.engineTime+frame.CPUTime
	s.packed = s.packed || frame.Packed
	// The cores finish packing at about the same time, so a round takes several frames from each.
	elapsed, enough := now.Sub(r.start), int64(3*s.cores)
	if s.off {
		enough = minPlainFrames
	}
	if elapsed < s.period || r.frames < enough {
		return
	}
	busy := r.engineTime.Seconds() > busyShare*float64(s.cores)*elapsed.Seconds() || s.receipts().BusySince(r.before)
	s.decide(now, measuredRate{float64(r.bytes) / elapsed.Seconds(), now.Add(rateLife * elapsed)}, busy)
	s.round, s.packed = round{}, false
}

func (s *JPEGSwitch) decide(now time.Time, seen measuredRate, busy bool) {
	switch {
	case seen.rate > maxCoreRate*float64(s.cores):
		s.hasty, s.off, s.without = false, true, seen
	case s.off:
		s.without, s.off = seen, seen.rate >= s.with.rate && now.Before(s.with.until)
	case s.packed && busy:
		// Only a trial tells whether the link could take more.
		s.with, s.off = seen, s.without.rate > seen.rate || !now.Before(s.without.until)
	}
}
