package autocodec

import (
	"sync"
	"time"

	"github.com/warp/warp/protocol"
)

// A sample holds for this many times as long as it took, which leaves it a hundredth of a core.
// On a slow link every frame has its own; at a GPU's pace, sampling all would take every core.
const (
	sampleLife    = 100
	maxSampleLife = time.Second
)

// A Habit is the codec that last suited one file. The zero value is ready, and safe for
// concurrent use.
type Habit struct {
	mu    sync.Mutex
	level Level
	best  protocol.Codec
	until time.Time
}

func (h *Habit) codec(now time.Time, level Level, content []byte) protocol.Codec {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.level != level || !now.Before(h.until) {
		start := time.Now()
		h.level, h.best = level, bestCodec(level, content)
		h.until = start.Add(min(sampleLife*time.Since(start), maxSampleLife))
	}
	return h.best
}
