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
	// maxGPURate is the rate of a link on which a GPU is not even tried.
	maxGPURate = 3e9
	// gpuFrames stands for the cores on a GPU: with about as many frames waiting for it, it is at its limit.
	gpuFrames = 64
	// busyShare is the share of the engine's time above which packing may be what holds the link back.
	busyShare = 0.7
	// A rate holds for this many times as long as it took to measure, which bounds the cost of trials.
	rateLife = 50
	// A link with a shorter round trip is a local one, and likely to be fast.
	localRTT = time.Millisecond
	// minPlainFrames is the least that a round without packing measures.
	minPlainFrames = 4
)

// A JPEGSwitch says whether to look for JPEG data and pack it. That saves a fifth or more, but is
// ten times slower than any other codec, so it pays only while the engines outrun the link.
// It is safe for concurrent use.
type JPEGSwitch struct {
	period   time.Duration
	cores    int
	receipts func() lanes.Receipts

	mu            sync.Mutex
	off           bool
	hasty         bool          // measure the link as soon as a frame has been packed
	with, without measuredRate  // the rates at which frames went with packing at its limit, and without it
	life          time.Duration // of the next rate with packing, as a multiple like rateLife
	hasGPU        bool
	round         round
	gpuTime       time.Duration // that this round's frames have spent being packed on a GPU
	packed        bool          // a frame of this round was
}

type measuredRate struct {
	rate  float64 // content bytes a second
	until time.Time
}

// NewJPEGSwitch starts on, like New. On a local link without a rate limit, that guess is likely
// to be wrong, so it lasts only for the first frames.
func NewJPEGSwitch(rtt time.Duration, limited bool, receipts func() lanes.Receipts) *JPEGSwitch {
	return &JPEGSwitch{period: roundPeriod(rtt), cores: runtime.GOMAXPROCS(0), receipts: receipts, life: rateLife, hasty: rtt < localRTT && !limited}
}

// On is the answer for the next frame.
func (s *JPEGSwitch) On() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return !s.off
}

// A Sealed describes one frame, whatever its codec.
type Sealed struct {
	On     bool // what the switch said
	Packed bool // as JPEG
	OnGPU  bool
	Length int
	Time   time.Duration // that sealing it took
}

// Record learns from a frame that has just been sealed.
func (s *JPEGSwitch) Record(now time.Time, frame Sealed) {
	s.mu.Lock()
	defer s.mu.Unlock()
	r := &s.round
	if frame.OnGPU && !s.hasGPU {
		// What the cores managed no longer counts. Trials come often at first, since either end's GPU
		// may still be loading its kernels.
		s.hasGPU, s.hasty, s.off, s.life, s.round, s.gpuTime = true, false, false, 2, round{}, 0
	}
	if frame.On == s.off {
		return
	}
	if s.hasty && frame.Packed {
		// This frame bounds the rate with packing, so a faster link needs no trial. It may have shared its core.
		bound := 2 * float64(s.cores*frame.Length) / max(frame.Time, time.Microsecond).Seconds()
		s.with = measuredRate{bound, now.Add(rateLife * frame.Time)}
		s.hasty, s.off, s.round = false, true, round{}
		return
	}
	if r.start.IsZero() {
		r.start, r.before = now, s.receipts()
		return
	}
	elapsed := now.Sub(r.start)
	r.frames, r.bytes, s.packed = r.frames+1, r.bytes+int64(frame.Length), s.packed || frame.Packed
	if !frame.OnGPU {
		r.engineTime += frame.Time
	} else if frame.Packed {
		s.gpuTime += min(frame.Time, elapsed) // the first frames also waited for the kernels
	}
	// The cores finish packing at about the same time, so a round takes several frames from each.
	enough := int64(3 * s.cores)
	if s.off {
		enough = minPlainFrames
	} else if s.gpuTime > 0 {
		enough = 3 * gpuFrames
	}
	if elapsed < s.period || r.frames < enough {
		return
	}
	load := max(r.engineTime.Seconds()/float64(s.cores), s.gpuTime.Seconds()/gpuFrames) / elapsed.Seconds()
	s.decide(now, float64(r.bytes)/elapsed.Seconds(), elapsed, load > busyShare || s.receipts().BusySince(r.before))
	s.round, s.gpuTime, s.packed = round{}, 0, false
}

func (s *JPEGSwitch) decide(now time.Time, rate float64, elapsed time.Duration, busy bool) {
	switch seen := (measuredRate{rate, now.Add(rateLife * elapsed)}); {
	case rate > maxCoreRate*float64(s.cores) && (!s.hasGPU || rate > maxGPURate):
		s.hasty, s.off, s.without = false, true, seen
	case s.off:
		s.without, s.off = seen, rate >= s.with.rate && now.Before(s.with.until)
	case s.packed && busy:
		// Only a trial tells whether the link could take more.
		s.with, s.life = measuredRate{rate, now.Add(s.life * elapsed)}, min(2*s.life, rateLife)
		s.off = s.without.rate > rate || !now.Before(s.without.until)
	}
}
