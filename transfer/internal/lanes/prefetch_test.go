package lanes

import (
	"testing"

	"github.com/warp/warp/protocol"
)

func TestPrefetchCoversTheMakingAndNoMore(t *testing.T) {
	var l prefetch
	p := plan{protocol.TCP: 1}
	// A lane takes a frame in each tick, and a frame takes delay ticks to make.
	var preparing []int
	queued, now := 0, 0
	for _, delay := range []int{1, 60, 5} {
		idle := 0
		for tick := range 2000 {
			for now++; len(preparing) > 0 && preparing[0] <= now; preparing = preparing[1:] {
				queued++
			}
			for len(preparing)+queued < l.depth(p) {
				preparing = append(preparing, now+delay)
			}
			if queued > 0 {
				queued--
				l.taken(p, queued, len(preparing))
			} else if tick >= 1000 {
				idle++
			}
			if tick%25 == 0 {
				l.endRound(p, queued)
			}
		}
		if idle > 10 || l.depth(p) > 2*delay+8 {
			t.Errorf("with a delay of %d, the lane idles for %d ticks of 1000, and the depth is %d", delay, idle, l.depth(p))
		}
	}
}
