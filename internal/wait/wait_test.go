package wait

import (
	"context"
	"slices"
	"testing"
	"testing/synctest"
	"time"
)

func TestAttemptsBackOffUntilTheContextEnds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), 12*time.Second)
		defer cancel()
		var seconds []float64
		start := time.Now()
		for range Attempts(ctx, time.Second, 4*time.Second) {
			seconds = append(seconds, time.Since(start).Seconds())
		}
		if !slices.Equal(seconds, []float64{0, 1, 3, 7, 11}) || time.Since(start) != 12*time.Second {
			t.Errorf("attempts at %v, and the end at %v", seconds, time.Since(start))
		}
	})
}
