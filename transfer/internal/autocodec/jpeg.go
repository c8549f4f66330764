package autocodec

import (
	"math"
	"runtime"
	"sync"
	"time"

	"github.com/warp/warp/transfer/internal/lanes"
)

const (
	// maxCoreRate is more bytes a second than one core packs.
	maxCoreRate = 35e6
	// maxGPURate is the rate of a link on which packing is not even tried with a GPU at each end.
	maxGPURate = 1.5e9
	// peerCores is how many a receiver without a GPU is taken to have, if the sender has a GPU.
	peerCores = 16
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
	// longRound is how many periods a round takes on a link that seems beyond the engines. Lanes start
	// slowly and disks pause, and a needless trial costs more than a late one.
	longRound = 8
	// largeJob is a size beside which the frames that measure the link count for little.
	largeJob = 128 << 20
)

// An Outbox tells how the receiver keeps up. *lanes.Outbox is one.
type Outbox interface {
	Receipts() lanes.Receipts
	Frames() (put, acked int64)
}

// A JPEGSwitch says whether to look for JPEG data and pack it. That saves a fifth or more, but is
// ten times slower than any other codec, so it pays only while the engines outrun the link.
// It is safe for concurrent use.
type JPEGSwitch struct {
	period time.Duration
	cores  int
	outbox Outbox

	mu            sync.Mutex
	off           bool
	hasty         bool          // measure the link as soon as a frame has been packed
	with, without measuredRate  // the rates at which frames went with packing at its limit, and without it
	life          time.Duration // of the next rate with packing, as a multiple like rateLife
	gpus          int           // 1 once the sender's has joined, and 2 once the receiver's has too
	earlier       int64         // frames that were queued before the last change
	round         round
	began         time.Time     // when the round's first frame came, which may be long before its start
	gpuTime       time.Duration // that this round's frames have spent being packed on a GPU
	packed        bool          // a frame of this round was
}

type measuredRate struct {
	rate  float64 // content bytes a second
	until time.Time
}

// NewJPEGSwitch starts on, like New. On a local link without a rate limit, that guess is likely
// to be wrong, so it lasts only for the first frames. A large job measures the link first there,
// and under a limit that the cores cannot reach.
func NewJPEGSwitch(rtt time.Duration, limit, size int64, outbox Outbox) *JPEGSwitch {
	s := &JPEGSwitch{period: roundPeriod(rtt), cores: runtime.GOMAXPROCS(0), outbox: outbox, life: rateLife, hasty: rtt < localRTT && limit == 0}
	if size >= largeJob && (s.hasty || float64(limit) > s.maxRate()) {
		s.off, s.without.rate = true, math.Inf(1)
	}
	return s
}

// On is the answer for the next frame.
func (s *JPEGSwitch) On() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return !s.off
}

// A Sealed describes one frame, whatever its codec.
type Sealed struct {
	On               bool // what the switch said
	Packed           bool // as JPEG
	OnGPU, PeerOnGPU bool
	Length           int
	Time             time.Duration // that sealing it took
}

// Record learns from a frame that has just been sealed.
func (s *JPEGSwitch) Record(now time.Time, frame Sealed) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.countGPUs(frame)
	if s.hasty && frame.Packed && !s.off {
		// This frame bounds the rate with packing, so a faster link needs no trial. It may have shared its core.
		bound := 2 * float64(s.cores*frame.Length) / max(frame.Time, time.Microsecond).Seconds()
		s.with = measuredRate{bound, now.Add(rateLife * frame.Time)}
		s.hasty, s.off = false, true
		s.endRound()
	}
	switch {
	case frame.On == s.off:
		s.earlier, _ = s.outbox.Frames()
	case s.round.start.IsZero():
		s.startRound(now)
	default:
		s.measure(now, frame)
	}
}

// countGPUs drops the rate with packing when a GPU has joined.
func (s *JPEGSwitch) countGPUs(frame Sealed) {
	switch {
	case frame.OnGPU && frame.PeerOnGPU && s.gpus < 2:
		s.gpus, s.life = 2, 2 // trials come often at first, since either may still be loading its kernels
	case frame.OnGPU && s.gpus < 1:
		s.gpus = 1
	default:
		return
	}
	s.hasty, s.with = false, measuredRate{}
	s.endRound()
}

// startRound waits for the frames from before a change. While the receiver works through packed
// ones, those behind them go no faster, whatever the link could take.
func (s *JPEGSwitch) startRound(now time.Time) {
	if s.began.IsZero() {
		s.began = now
	}
	if _, acked := s.outbox.Frames(); acked >= s.earlier {
		s.round.start, s.round.before = now, s.outbox.Receipts()
	}
}

func (s *JPEGSwitch) endRound() {
	s.round, s.began, s.gpuTime, s.packed = round{}, time.Time{}, 0, false
}

func (s *JPEGSwitch) measure(now time.Time, frame Sealed) {
	r := &s.round
	elapsed := now.Sub(r.start)
	r.frames, r.bytes, s.packed = r.frames+1, r.bytes+int64(frame.Length), s.packed || frame.Packed
	if !frame.OnGPU {
		r.engineTime += frame.Time
	} else if frame.Packed {
		s.gpuTime += min(frame.Time, elapsed) // the first frames also waited for the kernels
	}
	// The cores finish packing at about the same time, so a round takes several frames from each.
	enough, period := int64(3*s.cores), s.period
	switch {
	case s.off && s.without.rate > s.maxRate():
		enough, period = minPlainFrames, longRound*period
	case s.off:
		enough = minPlainFrames
	case s.gpuTime > 0:
		enough = 3 * gpuFrames
	}
	if elapsed < period || r.frames < enough {
		return
	}
	load := max(r.engineTime.Seconds()/float64(s.cores), s.gpuTime.Seconds()/gpuFrames) / elapsed.Seconds()
	wasOff := s.off
	s.decide(now, float64(r.bytes)/elapsed.Seconds(), load > busyShare || s.outbox.Receipts().BusySince(r.before))
	if s.endRound(); s.off != wasOff {
		s.earlier, _ = s.outbox.Frames()
	}
}

// maxRate is more than the engines could pack and unpack.
func (s *JPEGSwitch) maxRate() float64 {
	return [...]float64{maxCoreRate * float64(s.cores), maxCoreRate * float64(max(s.cores, peerCores)), maxGPURate}[s.gpus]
}

func (s *JPEGSwitch) decide(now time.Time, rate float64, busy bool) {
	cost := now.Sub(s.began)
	switch seen := (measuredRate{rate, now.Add(rateLife * cost)}); {
	case s.off:
		best := max(rate, s.without.rate) // one slow round is no reason to move
		s.without, s.off = seen, best > s.maxRate() || best >= s.with.rate && now.Before(s.with.until)
	case rate > s.maxRate() && !s.packed:
		s.without, s.off = seen, true
	case s.packed && busy:
		// Only a trial tells whether the link could take more.
		s.with, s.life = measuredRate{rate, now.Add(s.life * cost)}, min(2*s.life, rateLife)
		s.off = s.without.rate > rate || !now.Before(s.without.until)
	}
}
