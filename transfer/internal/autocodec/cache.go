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

	sampling bool // one chunk is being read for the next sample, so the others need not be
	hasJPEG  bool
}

func (c *Cache) codec(now time.Time, level Level, content []byte) protocol.Codec {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.level != level || !now.Before(c.until) {
		start := time.Now()
		c.level, c.best, c.sampling = level, bestCodec(level, content), false
		c.until = start.Add(min(sampleLife*time.Since(start), maxSampleLife))
	}
	return c.best
}

// NoteJPEG records that the file has JPEG data.
func (c *Cache) NoteJPEG() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.hasJPEG = true
}

func (c *Cache) remembered(now time.Time, level Level, wantsJPEG bool) (codec protocol.Codec, ok bool) {
	if level == store && !wantsJPEG {
		return protocol.None, true
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.level != level || c.until.IsZero() || wantsJPEG && c.hasJPEG {
		return 0, false
	}
	if !now.Before(c.until) && !c.sampling {
		c.sampling = true
		return 0, false
	}
	return c.best, true
}
