package effort

import (
	"sync"

	"github.com/warp/warp/internal/protocol"
)

// longestStreak is the most frames in a row that go without a sample.
const longestStreak = 15

// A Habit is the codec that has suited one file. The more samples agree, the more frames
// go without one: sampling can take the cores longer than a GPU takes for the whole frame.
// The zero value is ready, and safe for concurrent use.
type Habit struct {
	mu           sync.Mutex
	level        Level
	best         protocol.Codec
	streak, left int
}

func (h *Habit) codec(level Level, content []byte) protocol.Codec {
	h.mu.Lock()
	if h.level == level && h.left > 0 {
		defer h.mu.Unlock()
		h.left--
		return h.best
	}
	h.mu.Unlock()
	best := bestCodec(level, content)
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.level == level && h.best == best {
		h.streak = min(2*h.streak+1, longestStreak)
	} else {
		h.level, h.best, h.streak = level, best, 0
	}
	h.left = h.streak
	return best
}
