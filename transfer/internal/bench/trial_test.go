package bench

import (
	"testing"
	"time"
)

func TestExtrapolateCountsRoundTripsOnce(t *testing.T) {
	const rtt, pairing, whole = 100 * time.Millisecond, 300 * time.Millisecond, 100 * time.Second
	trial := func(share float64, fixed time.Duration) trialRun {
		return trialRun{share: share, pairing: pairing, took: fixed + time.Duration(share*float64(whole))}
	}
	for name, c := range map[string]struct {
		pilot, last trialRun
		want        time.Duration
	}{
		"two trials":      {trial(0.01, time.Second), trial(0.05, time.Second), pairing + time.Second + whole},
		"the whole job":   {trial(1, time.Second), trial(1, time.Second), pairing + time.Second + whole},
		"a pilot in luck": {trial(0.01, -time.Second/2), trial(0.05, 0), pairing + whole},
	} {
		if got := extrapolate(c.pilot, c.last, rtt); (got - c.want).Abs() > time.Millisecond {
			t.Errorf("%s: %v, want %v", name, got, c.want)
		}
	}
}
