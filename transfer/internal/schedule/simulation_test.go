package schedule

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/warp/warp/protocol"
)

// A model is a fleet on a network in which every host's link has a rate each way,
// which its copies share as TCP would. Time is simulated, so results are exact.
type model struct {
	receivers, frames int
	rate              float64 // bytes a second
	rtt               time.Duration
	// These are optional, and get hosts' numbers.
	up, down func(host int) float64 // shares of rate
	from     float64                // when up and down begin to apply, in units of one transfer
	outcome  func(from, to int) protocol.FetchOutcome
	dies     func(host int) float64 // when, in units of one transfer; 0 for never
}

func (m model) String() string {
	return fmt.Sprintf("%d receivers of %d MiB at %v MB a second", m.receivers, m.frames, m.rate/1e6)
}

type flow struct {
	Copy
	begins, ends time.Duration
	left, rate   float64
}

// A result has times in units of one transfer to one receiver.
type result struct {
	finished []float64 // by host; 0 for never
	copies   float64   // that the sender uploaded
}

func (r result) last(except ...int) (last float64) {
	for host, finished := range r.finished {
		if !slices.Contains(except, host) {
			last = max(last, finished)
		}
	}
	return last
}

func share(f func(int) float64, host uint64) float64 {
	if f == nil {
		return 1
	}
	return f(int(host))
}

// shareLinks gives the flows max-min fair rates.
func (m model) shareLinks(flows []*flow) {
	spare, users := make([]float64, 2*m.receivers+2), make([]float64, 2*m.receivers+2)
	for _, f := range flows {
		spare[2*f.From], spare[2*f.To+1] = m.rate*share(m.up, f.From), m.rate*share(m.down, f.To)
		users[2*f.From]++
		users[2*f.To+1]++
	}
	for len(flows) > 0 {
		fair := func(f *flow) float64 { return min(spare[2*f.From]/users[2*f.From], spare[2*f.To+1]/users[2*f.To+1]) }
		least := math.Inf(1)
		for _, f := range flows {
			least = min(least, fair(f))
		}
		flows = slices.DeleteFunc(flows, func(f *flow) bool {
			if fair(f) > least*1.0001 {
				return false
			}
			f.rate = least
			for _, link := range []uint64{2 * f.From, 2*f.To + 1} {
				spare[link] -= least
				users[link]--
			}
			return true
		})
	}
}

func (m model) run(t *testing.T) result {
	t.Helper()
	if testing.Short() {
		t.Skip("the simulation has one goroutine, and is slow under the race detector")
	}
	frameTime := time.Duration(protocol.ChunkSize / m.rate * float64(time.Second))
	one, step := frameTime*time.Duration(m.frames)+2*m.rtt, frameTime/20
	s, random := New(), rand.New(rand.NewPCG(1, 2))
	r := result{finished: make([]float64, m.receivers+1)}
	asked, held := make([]int, m.receivers+1), map[[2]uint64]bool{}
	have, live := make([]int, m.receivers+1), map[uint64]bool{}
	for host := range uint64(m.receivers) {
		s.Add(host+1, m.rtt, true)
		live[host+1] = true
	}
	var flows []*flow
	for elapsed, unfinished := time.Duration(0), m.receivers; unfinished > 0; elapsed += step {
		if elapsed > 30*one {
			t.Fatalf("no end: the receivers have %v of %d frames", have[1:], m.frames)
		}
		now, progress := time.Unix(0, 0).Add(elapsed), float64(elapsed)/float64(one)
		for host := uint64(1); host <= uint64(m.receivers); host++ {
			if m.dies != nil && live[host] && m.dies(int(host)) > 0 && progress > m.dies(int(host)) {
				s.Remove(host)
				live[host], unfinished = false, unfinished-1
				flows = slices.DeleteFunc(flows, func(f *flow) bool { return f.From == host || f.To == host })
			}
			for ; live[host] && asked[host] < min(m.frames, have[host]+protocol.MaxShares); asked[host]++ {
				s.Want(host, uint64(asked[host]), protocol.ChunkSize, false)
			}
		}
		for _, c := range s.Next(now) {
			if c.From != Sender && !held[[2]uint64{c.From, c.Frame}] || held[[2]uint64{c.To, c.Frame}] {
				t.Fatalf("%+v: its source lacks the frame, or its destination has it", c)
			}
			flows = append(flows, &flow{Copy: c, begins: elapsed + m.rtt*3/2, left: protocol.ChunkSize * (0.9 + 0.2*random.Float64())})
			if c.From == Sender {
				r.copies += 1 / float64(m.frames)
			}
		}
		moving := slices.DeleteFunc(slices.Clone(flows), func(f *flow) bool { return elapsed < f.begins || f.left <= 0 })
		links := m
		if progress < m.from {
			links.up, links.down = nil, nil
		}
		links.shareLinks(slices.Clone(moving))
		for _, f := range moving {
			f.left, f.ends = f.left-f.rate*step.Seconds(), elapsed+m.rtt/2
		}
		flows = slices.DeleteFunc(flows, func(f *flow) bool {
			if f.left > 0 || elapsed < f.ends {
				return false
			}
			outcome := protocol.FetchOK
			if m.outcome != nil && f.From != Sender {
				outcome = m.outcome(int(f.From), int(f.To))
			}
			s.Finish(f.Copy, outcome, now)
			if key := [2]uint64{f.To, f.Frame}; outcome == protocol.FetchOK && !held[key] {
				held[key] = true
				if have[f.To]++; have[f.To] == m.frames {
					r.finished[f.To], unfinished = progress, unfinished-1
				}
			}
			return true
		})
	}
	return r
}
