// Package wait has the pauses, retries and reads that a context can cut short.
package wait

import (
	"context"
	"time"
)

// Sleep pauses for d. It returns the context's error if that ends first.
func Sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(d):
		return nil
	}
}

// Attempts paces a retry loop. It yields at once, and then after pauses that double from
// first up to longest. The loop ends when ctx does.
func Attempts(ctx context.Context, first, longest time.Duration) func(yield func() bool) {
	return func(yield func() bool) {
		for pause := first; yield() && Sleep(ctx, pause) == nil; {
			pause = min(2*pause, longest)
		}
	}
}
