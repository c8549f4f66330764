// Package autocodec chooses each frame's codec so that the transfer ends soonest.
//
// Two questions are kept apart. How much work is compression worth, given the
// link and both ends? That is the level, found from measured rates. Which codec
// of that level suits this frame? A sample of the frame says.
package autocodec

import (
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"github.com/warp/warp/protocol"
	"github.com/warp/warp/transfer/internal/lanes"
)

// A Level is how much work goes into compression.
type Level int

const (
	store Level = iota
	quick
	thorough
	levels
)

const (
	roundFrames = 12  // the least that a round measures
	spareShare  = 0.4 // a level that takes less of the engine than this is as good as free
	// A rate is forgotten, and so its level tried again, after this many rounds.
	memory = 64
)

// A Chooser is safe for concurrent use.
type Chooser struct {
	period    time.Duration
	receipts  func() lanes.Receipts
	gpuJoined sync.Once
	// betweenGPUs is set while every level is free at both ends, so that a trial could only mislead.
	betweenGPUs atomic.Bool

	mu     sync.Mutex
	level  Level
	rounds int
	known  [levels]observation
	round  round // in progress
}

type round struct {
	start         time.Time
	frames, bytes int64
	engineTime    time.Duration
	before        lanes.Receipts
}

type observation struct {
	rate  float64 // content bytes a second, end to end
	cost  float64 // seconds of the whole engine for a byte
	round int     // 0 if there was none
}

// New returns a chooser for a link whose receipts tell when the receiver is busy.
// It starts on the guess that the link is slow, where a wrong guess costs least.
func New(rtt time.Duration, receipts func() lanes.Receipts) *Chooser {
	return &Chooser{period: roundPeriod(rtt), receipts: receipts, level: thorough}
}

func roundPeriod(rtt time.Duration) time.Duration { return 25*time.Millisecond + 4*rtt }

// A Choice is the codec for one frame, and what Record needs to know of how it was chosen.
type Choice struct {
	Codec protocol.Codec

	level         Level
	length        int
	start, chosen time.Time
}

// Choose returns the codec that suits content best. cache is that of the content's file.
func (c *Chooser) Choose(content []byte, cache *Cache) Choice {
	start, level := time.Now(), c.currentLevel()
	codec := cache.codec(start, level, content)
	return Choice{codec, level, len(content), start, time.Now()}
}

// ChooseUnread is Choose for a chunk that has not been read. It fails if it is time for a sample,
// or if the caller wants JPEG data and the file may have some.
func (c *Chooser) ChooseUnread(cache *Cache, wantsJPEG bool) (choice Choice, ok bool) {
	start, level := time.Now(), c.currentLevel()
	codec, ok := cache.remembered(start, level, wantsJPEG)
	return Choice{codec, level, protocol.ChunkSize, start, start}, ok
}

func (c *Chooser) currentLevel() Level {
	if c.betweenGPUs.Load() {
		return thorough
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.level
}

// Record learns from the time that has passed since Choose, in which the frame was sealed.
func (c *Chooser) Record(choice Choice, onGPU, peerOnGPU bool) {
	if c.betweenGPUs.Store(onGPU && peerOnGPU); onGPU && peerOnGPU {
		return
	}
	now := time.Now()
	took := now.Sub(choice.start)
	if onGPU {
		took = choice.chosen.Sub(choice.start) // any codec of the GPU's outruns its bus
		c.gpuJoined.Do(c.forget)
	}
	c.record(now, choice.level, choice.length, took/time.Duration(runtime.GOMAXPROCS(0)))
}

// forget drops what was measured of another engine.
func (c *Chooser) forget() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.level, c.known, c.round = max(c.level, quick), [levels]observation{}, round{}
}

func (c *Chooser) record(now time.Time, level Level, content int, engineTime time.Duration) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if level != c.level {
		return
	}
	r := &c.round
	if r.start.IsZero() {
		r.start, r.before = now, c.receipts()
		return
	}
	r.frames++
	r.bytes += int64(content)
	r.engineTime += engineTime
	elapsed := now.Sub(r.start)
	if elapsed < c.period || r.frames < roundFrames || r.bytes == 0 {
		return
	}
	c.rounds++
	seen := observation{float64(r.bytes) / elapsed.Seconds(), r.engineTime.Seconds() / float64(r.bytes), c.rounds}
	if last := c.known[level]; last.round == c.rounds-1 && last.round > 0 {
		seen.rate = (seen.rate + last.rate) / 2 // one slow round is no reason to move
	}
	c.known[level] = seen
	c.level = c.next(c.receipts().BusySince(r.before))
	c.round = round{}
}

func (c *Chooser) next(receiverBusy bool) Level {
	rate := c.known[c.level].rate
	fresh := func(l Level) bool { return c.known[l].round > 0 && c.rounds-c.known[l].round < memory }
	// While both ends have time to spare, the link is the limit and fewer bytes win.
	for l := thorough; l >= max(c.level, quick) && !receiverBusy; l-- {
		if c.known[l].cost*rate < spareShare && (!fresh(l) || c.known[l].rate >= rate) {
			return l
		}
	}
	// Otherwise moving and coding bytes compete, and only a trial can tell.
	best := c.level
	for l := range levels {
		if fresh(l) && c.known[l].rate > c.known[best].rate {
			best = l
		}
	}
	for _, l := range []Level{best - 1, best + 1} {
		if l >= store && l < levels && !fresh(l) {
			return l
		}
	}
	return best
}
