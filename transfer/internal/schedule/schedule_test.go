package schedule

import (
	"fmt"
	"os"
	"testing"
	"time"

	"github.com/warp/warp/protocol"
)

const lan = 500 * time.Microsecond

// only gives one host a value of its own.
func only(host int, value, others float64) func(int) float64 {
	return func(h int) float64 {
		if h == host {
			return value
		}
		return others
	}
}

func (r result) check(t *testing.T, time, copies float64, except ...int) {
	t.Helper()
	t.Logf("%.2f × the time of one; the sender uploads %.2f copies", r.last(except...), r.copies)
	if r.last(except...) > time || r.copies > copies {
		t.Errorf("want at most %.2f × and %.2f copies", time, copies)
	}
}

func TestAFleetTakesAboutTheTimeOfOne(t *testing.T) {
	for _, m := range []model{
		{receivers: 1, frames: 60, rate: 20e6, rtt: lan},
		{receivers: 6, frames: 60, rate: 20e6, rtt: lan},
		{receivers: 16, frames: 60, rate: 4e6, rtt: lan},
		{receivers: 16, frames: 60, rate: 0.5e6, rtt: lan},
		{receivers: 8, frames: 300, rate: 125e6, rtt: 20 * time.Millisecond},
	} {
		t.Run(m.String(), func(t *testing.T) { m.run(t).check(t, 1.3, 1.05) })
	}
}

// docs/performance.md has these figures.
func TestLargeFleets(t *testing.T) {
	if os.Getenv("WARP_SIMULATE") == "" {
		t.Skip("set WARP_SIMULATE=1: it takes a minute")
	}
	for _, receivers := range []int{16, 64, 256} {
		m := model{receivers: receivers, frames: 500, rate: 125e6, rtt: lan}
		t.Run(m.String(), func(t *testing.T) { m.run(t).check(t, 1.3, 1.1) })
	}
}

func TestASlowHostHardlyDelaysTheOthers(t *testing.T) {
	for _, receivers := range []int{2, 6, 16} {
		m := model{receivers: receivers, frames: 60, rate: 4e6, rtt: lan}
		usual := m.run(t).last()
		for _, host := range []int{1, receivers} {
			slow := only(host, 0.1, 1)
			for name, links := range map[string][2]func(int) float64{"up": {slow, nil}, "down": {nil, slow}, "both ways": {slow, slow}} {
				t.Run(fmt.Sprintf("host %d of %d %s", host, receivers, name), func(t *testing.T) {
					m.up, m.down = links[0], links[1]
					m.run(t).check(t, 1.15*usual, 2, host)
				})
			}
		}
	}
}

func TestUnequalLinks(t *testing.T) {
	t.Run("a slow sender uploads one copy", func(t *testing.T) {
		model{receivers: 8, frames: 60, rate: 20e6, rtt: lan, up: only(Sender, 0.05, 1)}.run(t).check(t, 21, 1.01)
	})
	t.Run("the sender stands in for receivers that can hardly upload", func(t *testing.T) {
		model{receivers: 4, frames: 100, rate: 20e6, rtt: lan, up: only(Sender, 1, 0.01)}.run(t).check(t, 4.5, 4.1)
	})
}

// Until one copy has arrived, there is nothing to compare the first ones with.
func TestReceiversThatStallAtOnceHoldUpNoOther(t *testing.T) {
	firstTwo := func(value, others float64) func(int) float64 {
		return func(host int) float64 { return only(1, value, only(2, value, others)(host))(host) }
	}
	for _, frames := range []int{2, 60} {
		m := model{receivers: 8, frames: frames, rate: 1e6, rtt: lan}
		usual := m.run(t).last()
		m.down, m.dies = firstTwo(1e-6, 1), firstTwo(20, 0)
		m.run(t).check(t, 1.1*usual+6/float64(frames), 1.2+3/float64(frames), 1, 2)
	}
}

func TestAFleetAdaptsToLinksThatSlowDown(t *testing.T) {
	tenth := func(int) float64 { return 0.1 }
	for name, m := range map[string]model{
		"the sender's": {up: only(Sender, 0.1, 1)},
		"all":          {up: tenth, down: tenth},
	} {
		t.Run(name, func(t *testing.T) {
			m.receivers, m.frames, m.rate, m.rtt, m.from = 16, 200, 4e6, lan, 0.2
			m.run(t).check(t, 13, 1.4)
		})
	}
}

func TestVerySlowLinksRepeatFewFrames(t *testing.T) {
	model{receivers: 16, frames: 60, rate: 0.05e6, rtt: lan}.run(t).check(t, 1.4, 1.2)
}

func TestFailingHosts(t *testing.T) {
	fails := func(outcome protocol.FetchOutcome, when func(from, to int) bool) func(int, int) protocol.FetchOutcome {
		return func(from, to int) protocol.FetchOutcome {
			if when(from, to) {
				return outcome
			}
			return protocol.FetchOK
		}
	}
	for name, c := range map[string]struct {
		model
		time, copies float64
	}{
		"three die":               {model{dies: func(h int) float64 { return []float64{3: 0.1, 5: 0.4, 6: 0.8, 8: 0}[h] }}, 1.3, 1.1},
		"one forwards wrong data": {model{outcome: fails(protocol.FetchWrong, func(from, _ int) bool { return from == 2 })}, 1.3, 1.2},
		"one cannot be reached":   {model{outcome: fails(protocol.FetchUnreachable, func(from, _ int) bool { return from == 2 })}, 1.3, 1.2},
		"one reaches nobody":      {model{outcome: fails(protocol.FetchUnreachable, func(from, to int) bool { return from == 2 || to == 2 })}, 2.3, 2.2},
		"two networks":            {model{outcome: fails(protocol.FetchUnreachable, func(from, to int) bool { return from%2 != to%2 })}, 2.6, 2.5},
		"nobody reaches anybody":  {model{outcome: fails(protocol.FetchUnreachable, func(int, int) bool { return true })}, 8.5, 8.1},
		"one has lost its frames": {model{outcome: fails(protocol.FetchMissing, func(from, _ int) bool { return from == 2 })}, 1.4, 1.3},
	} {
		t.Run(name, func(t *testing.T) {
			c.receivers, c.frames, c.rate, c.rtt = 8, 200, 20e6, lan
			c.run(t).check(t, c.time, c.copies, 2)
		})
	}
}
