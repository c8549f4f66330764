package main

import (
	"math"
	"os"
	"runtime/debug"
	"sync"

	"github.com/warp/warp/internal/slide"
)

// slideMemoryLimit has garbage collected sooner. A slide on many cores may use 1 GiB, and the
// collector would otherwise let that double.
const slideMemoryLimit = 1536 << 20

// limitSlideMemory sets Go's soft limit for as long as any slide is being coded or rebuilt.
func limitSlideMemory() {
	if os.Getenv("GOMEMLIMIT") != "" {
		return
	}
	var mu sync.Mutex
	slides := 0
	count := func(change int) {
		mu.Lock()
		defer mu.Unlock()
		limit := int64(math.MaxInt64)
		if slides += change; slides > 0 {
			limit = slideMemoryLimit
		}
		debug.SetMemoryLimit(limit)
	}
	slide.LimitMemory = func() func() {
		count(1)
		return func() { count(-1) }
	}
}
