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

// A Cache remembers the codec that last suited one file. The zero value is ready, and safe for
// concurrent use.
type Cache struct {
	mu    sync.Mutex
	level Level
	best  protocol.Codec
	until time.Time
}

func (c *Cache) codec(now time.Time, level Level, content []byte) protocol.Codec {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.level != level || !now.Before(c.until) {
		start := time.Now()
		c.level, c.best = level, bestCodec(level, content)
		c.until = start.Add(min(sampleLife*time.Since(start), maxSampleLife))
	}
	return c.best
}

func (c *Cache) remembered(now time.Time, level Level) (codec protocol.Codec, ok bool) {
	if level == store {
		return protocol.None, true
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.best, c.level == level && now.Before(c.until)
}
