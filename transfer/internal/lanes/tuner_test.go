package lanes

import (
	"cmp"
	"io"
	"testing"
	"time"

	"github.com/warp/warp/protocol"
)

func TestTunerLeavesAFullLinkAlone(t *testing.T) {
	tuner, rounds := tuner{allowed: protocol.QUIC | protocol.TCP, transport: protocol.QUIC, count: 8}, 0
	tuner.try = func(p plan) (round, error) {
		if rounds++; rounds > 200 || p != (plan{protocol.QUIC: 8}) {
			return round{}, io.EOF
		}
		return round{elapsed: time.Second, paced: true, delivered: [3]int64{protocol.QUIC: 25e6}}, nil
	}
	if _ = tuner.run(); rounds <= 200 {
		t.Errorf("a trial in round %d", rounds)
	}
}

func TestTunerTriesAgainWhenLossEmptiesAFullLink(t *testing.T) {
	tuner, rounds := tuner{allowed: protocol.QUIC | protocol.TCP, transport: protocol.QUIC, count: 8}, 0
	tuner.try = func(p plan) (round, error) {
		if rounds++; rounds > 200 || p[protocol.TCP] > 0 {
			return round{}, io.EOF
		}
		// Slow start fills the link once. After that, the lanes fall behind the pacer.
		r := round{elapsed: time.Second, paced: rounds < 3, writeTime: [3]time.Duration{protocol.QUIC: 8 * time.Second}}
		r.delivered[protocol.QUIC] = max(25e6-5e6*int64(rounds), 5e6)
		return r, nil
	}
	if _ = tuner.run(); rounds > 6 {
		t.Errorf("no trial before round %d", rounds)
	}
}

func TestTunerFindsTheBestPlan(t *testing.T) {
	const both = protocol.QUIC | protocol.TCP
	for name, c := range map[string]struct {
		tuner           tuner
		quic, tcp, link float64 // what one lane can carry, and all together
		want            plan
	}{
		"a slow link stays on one QUIC lane":  {tuner{allowed: both}, 300, 3000, 10, plan{protocol.QUIC: 1}},
		"a fast link moves to TCP":            {tuner{allowed: both}, 300, 3000, 12000, plan{protocol.TCP: 4}},
		"a short link gets a lane a core":     {tuner{allowed: both, maxCount: maxLanes(0, 2)}, 300, 3000, 12000, plan{protocol.TCP: 2}},
		"a lossy link gets many lanes":        {tuner{allowed: both}, 1, 1, 25, plan{protocol.QUIC: 32}},
		"blocked TCP is never chosen":         {tuner{allowed: both}, 300, 0, 1000, plan{protocol.QUIC: 4}},
		"blocked QUIC is left":                {tuner{allowed: both}, 0, 100, 100, plan{protocol.TCP: 1}},
		"the user's transport is kept":        {tuner{allowed: protocol.QUIC}, 300, 3000, 2400, plan{protocol.QUIC: 8}},
		"the user's count is kept":            {tuner{allowed: both, fixed: true}, 300, 3000, 12000, plan{protocol.TCP: 1}},
		"a rate limit leaves nothing to gain": {tuner{allowed: both, limit: 100}, 300, 3000, 100, plan{protocol.QUIC: 1}},
	} {
		tuner, rounds := c.tuner, 0
		tuner.transport, tuner.count, tuner.maxCount = protocol.QUIC, 1, cmp.Or(tuner.maxCount, maxLanes(LongLink, 2))
		var last plan
		tuner.try = func(p plan) (round, error) {
			if rounds++; rounds > 100 && p == last {
				return round{}, io.EOF
			}
			last = p
			// Lanes share a full link evenly, up to what each can carry.
			r, left, open := round{elapsed: time.Second}, c.link, p.lanes()
			order := []protocol.Transport{protocol.QUIC, protocol.TCP}
			maxCount := map[protocol.Transport]float64{protocol.QUIC: c.quic, protocol.TCP: c.tcp}
			if c.tcp < c.quic {
				order[0], order[1] = order[1], order[0]
			}
			for _, transport := range order {
				if p[transport] > 0 {
					carried := min(maxCount[transport], left/float64(open)) * float64(p[transport])
					r.delivered[transport], r.writeTime[transport] = int64(carried), time.Duration(p[transport])*time.Second
					left, open = left-carried, open-p[transport]
				}
			}
			return r, nil
		}
		if _ = tuner.run(); last != c.want {
			t.Errorf("%s: chose %v, want %v", name, last, c.want)
		}
	}
}

// onShortLink runs a tuner for 200 rounds between ends that can move ends(round) bytes in each.
// A QUIC lane can carry 300, and a TCP lane 2000.
func onShortLink(ends func(round int) float64, receiverBusy bool) (plans []plan) {
	tuner := tuner{allowed: protocol.QUIC | protocol.TCP, short: true, transport: protocol.QUIC, count: 1, maxCount: 16}
	tuner.try = func(p plan) (round, error) {
		if plans = append(plans, p); len(plans) == 200 {
			return round{}, io.EOF
		}
		r := round{elapsed: time.Second}
		use := min(1, ends(len(plans))/float64(300*p[protocol.QUIC]+2000*p[protocol.TCP]))
		r.receiverBusy = receiverBusy && use < 1
		for transport, speed := range map[protocol.Transport]float64{protocol.QUIC: 300, protocol.TCP: 2000} {
			r.delivered[transport] = int64(use * speed * float64(p[transport]))
			if r.writeTime[transport] = time.Duration(p[transport]) * time.Second; !receiverBusy {
				r.writeTime[transport] = time.Duration(use * float64(r.writeTime[transport]))
			}
		}
		return r, nil
	}
	_ = tuner.run()
	return plans
}

func TestTunerFollowsAGPUThatJoinsAndLeavesQUICAlone(t *testing.T) {
	const joins = 14
	plans := onShortLink(func(round int) float64 { return map[bool]float64{false: 1800, true: 8000}[round >= joins] }, false)
	for round, p := range plans[joins+8:] {
		if p[protocol.TCP] < 4 || p[protocol.QUIC] > 0 {
			t.Fatalf("%v, %d rounds after the GPU joined", p, round+8)
		}
	}
}

func TestTunerSpreadsAFastLinkWhateverItsTrialsShow(t *testing.T) {
	var plans []plan
	tuner := tuner{allowed: protocol.QUIC | protocol.TCP, short: true, transport: protocol.QUIC, count: 1, maxCount: 16}
	tuner.try = func(p plan) (round, error) {
		if plans = append(plans, p); len(plans) == 100 {
			return round{}, io.EOF
		}
		// The lanes never look full, and the rate jumps about.
		r := round{elapsed: time.Second}
		for transport, speed := range map[protocol.Transport]float64{protocol.QUIC: 0.4e9, protocol.TCP: 2e9} {
			busy := float64(p[transport]) * []float64{0.3, 0.6}[len(plans)%2]
			r.delivered[transport], r.writeTime[transport] = int64(busy*speed), time.Duration(busy*float64(time.Second))
		}
		return r, nil
	}
	_ = tuner.run()
	for round, p := range plans[10:] {
		if p != (plan{protocol.TCP: 8}) {
			t.Fatalf("%v in round %d", p, round+10)
		}
	}
}

func TestTunerAddsNoLanesForABusyReceiver(t *testing.T) {
	for round, p := range onShortLink(func(int) float64 { return 1500 }, true) {
		if p[protocol.TCP] > 1 {
			t.Fatalf("%v in round %d", p, round)
		}
	}
}

func TestTunerAddsLanesOnceLossHasWornTheFirstOnesDown(t *testing.T) {
	tuner, rounds := tuner{allowed: protocol.TCP, transport: protocol.TCP, count: 8, maxCount: 16}, 0
	tuner.try = func(p plan) (round, error) {
		if rounds++; rounds > 14 {
			return round{}, io.EOF
		}
		// At first any number of lanes fills the link, and TCP cannot tell that packets queue.
		lanes := p[protocol.TCP]
		r := round{elapsed: time.Second, writeTime: [3]time.Duration{protocol.TCP: time.Duration(lanes) * time.Second}}
		if r.delivered[protocol.TCP] = 25e6; rounds > 6 {
			r.delivered[protocol.TCP] = int64(lanes) * 1e6
		}
		return r, nil
	}
	if _ = tuner.run(); tuner.count != 16 {
		t.Errorf("%d lanes", tuner.count)
	}
}

func TestTunerAddsLanesForRandomLossUntilThePacerSetsTheRate(t *testing.T) {
	tuner, rounds := tuner{allowed: protocol.QUIC | protocol.TCP, transport: protocol.QUIC, count: 4, maxCount: 32}, 0
	tuner.try = func(p plan) (round, error) {
		lanes := p[protocol.QUIC]
		if rounds++; rounds > 50 || p[protocol.TCP] > 0 || rounds > 5 && lanes != 16 {
			return round{}, io.EOF
		}
		r := round{elapsed: time.Second, lossy: true, paced: lanes >= 16, writeTime: [3]time.Duration{protocol.QUIC: time.Duration(lanes) * time.Second}}
		r.delivered[protocol.QUIC] = min(int64(lanes)*2e6, 25e6)
		return r, nil
	}
	if _ = tuner.run(); rounds <= 50 {
		t.Errorf("%d lanes, or a trial, in round %d", tuner.count, rounds)
	}
}
