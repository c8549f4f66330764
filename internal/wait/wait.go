// Package wait has the pauses that a context can cut short.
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
