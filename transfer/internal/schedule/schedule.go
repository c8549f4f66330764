// Package schedule decides who copies which frame to whom in a fleet. It does no
// I/O and reads no clock, so that it can be simulated.
//
// The sender uploads each frame once. Receivers that hold a frame upload it to those
// that want it, the rarest frame first, so its holders double with each copy. Every
// host has a few slots for copies, and gets more work only as it finishes some.
package schedule

import (
	"cmp"
	"slices"
	"time"

	"github.com/warp/warp/protocol"
)

// Sender is the number of the host that has every frame. Receivers have any other.
const Sender = 0

// A Copy is a frame on its way from one host to another.
type Copy struct{ Frame, From, To uint64 }

// A Scheduler is not safe for concurrent use.
type Scheduler struct {
	sender  *host
	hosts   map[uint64]*host
	frames  map[uint64]*frame
	open    []*frame // those with a host in waiting, and some that have just lost the last
	running map[Copy]*running
	// How long copies take from the sender, and from receivers, whose links may be much faster.
	seeding, forwarding timings
	firstLate           time.Duration // see the constant
}

type frame struct {
	number    uint64
	size      int
	behind    bool // only receivers that lag far behind the others want it
	holders   []*host
	waiting   []*host // want it, and have no copy coming in good time
	coming    []*running
	wanted    map[*host]bool
	heldSince time.Time // by a receiver
	listed    bool      // in open
	dropped   bool
}

type running struct {
	frame    *frame
	from, to *host
	start    time.Time
	counted  bool // it takes one of from's slots
	late     bool
}

// New returns a scheduler without receivers.
func New() *Scheduler {
	return &Scheduler{
		sender: newHost(Sender, 0), hosts: map[uint64]*host{}, frames: map[uint64]*frame{}, running: map[Copy]*running{},
		firstLate: firstLate,
	}
}

// Add adds a receiver with the given round trip to the sender. Numbers are not used again.
// One that does not forward neither serves other receivers nor fetches from them.
func (s *Scheduler) Add(id uint64, rtt time.Duration, forwards bool) {
	s.hosts[id] = newHost(id, rtt)
	s.hosts[id].alone = !forwards
}

// Remove forgets a receiver, and finds other sources for the copies that it was making.
func (s *Scheduler) Remove(id uint64) {
	h := s.hosts[id]
	delete(s.hosts, id)
	for _, f := range s.frames {
		f.holders, f.waiting = without(f.holders, h), without(f.waiting, h)
		delete(f.wanted, h)
		s.forgetIfDone(f)
	}
	for _, r := range s.findRunning(func(r *running) bool { return r.from == h || r.to == h }) {
		s.stop(r)
		s.wait(r.frame, r.to)
	}
}

// findRunning returns copies in a fixed order, so that a simulation has one result.
func (s *Scheduler) findRunning(match func(*running) bool) (found []*running) {
	for _, r := range s.running {
		if match(r) {
			found = append(found, r)
		}
	}
	slices.SortFunc(found, func(a, b *running) int {
		return cmp.Or(cmp.Compare(a.frame.number, b.frame.number), cmp.Compare(a.from.id, b.from.id), cmp.Compare(a.to.id, b.to.id))
	})
	return found
}

// Want notes that a receiver needs a frame. behind marks one that lags far behind the others.
func (s *Scheduler) Want(id, number uint64, size int, behind bool) {
	f, h := s.frames[number], s.hosts[id]
	if f == nil {
		f = &frame{number: number, size: size, behind: true, wanted: map[*host]bool{}}
		s.frames[number] = f
	}
	if h.behind = behind; !f.wanted[h] && !slices.Contains(f.holders, h) {
		f.wanted[h], f.behind = true, f.behind && behind
		s.wait(f, h)
	}
}

// Drop notes that no receiver serves a frame any more. Those that still want it get it from the sender.
func (s *Scheduler) Drop(number uint64) {
	if f := s.frames[number]; f != nil {
		f.dropped, f.holders = true, nil
		s.forgetIfDone(f)
	}
}

// Wanted reports whether some receiver has yet to get a frame.
func (s *Scheduler) Wanted(number uint64) bool {
	f := s.frames[number]
	return f != nil && len(f.wanted) > 0
}

// Finish ends a copy. One that is no longer running, because its source has left, may still have arrived.
func (s *Scheduler) Finish(c Copy, outcome protocol.FetchOutcome, now time.Time) {
	if f, to := s.frames[c.Frame], s.hosts[c.To]; f != nil && f.wanted[to] && outcome == protocol.FetchOK {
		delete(f.wanted, to)
		if f.waiting = without(f.waiting, to); !f.dropped {
			f.holders = append(f.holders, to)
		}
		if len(f.holders) == 1 {
			f.heldSince = now
		}
		s.forgetIfDone(f)
	}
	r := s.running[c]
	if r == nil {
		return
	}
	switch outcome {
	case protocol.FetchOK:
		s.learn(r, now)
	case protocol.FetchMissing:
		r.frame.holders = without(r.frame.holders, r.from)
	default:
		r.to.failedFrom(r.from, outcome == protocol.FetchWrong, now)
	}
	s.stop(r)
	s.wait(r.frame, r.to)
}

// Needed reports whether a receiver that has everything would help others by staying.
// It does not stay for those that are slow or far behind.
func (s *Scheduler) Needed(id uint64, now time.Time) bool {
	h := s.hosts[id]
	for _, f := range s.frames {
		if !slices.Contains(f.holders, h) {
			continue
		}
		for other := range f.wanted {
			if !other.behind && !other.slowToReceive() && h.serves(other, now) {
				return true
			}
		}
	}
	return false
}

// Stay returns the longest that a receiver should stay for others.
func (s *Scheduler) Stay() time.Duration {
	return minLate + 3*s.forwarding.duration
}

func (s *Scheduler) start(f *frame, from, to *host, now time.Time) Copy {
	// A slow receiver takes little of its source's link, so the source keeps the slot for others.
	r := &running{frame: f, from: from, to: to, start: now, counted: !to.slowToReceive()}
	if to.down.used++; r.counted {
		from.up.used++
	}
	if from == s.sender {
		to.seeds++
	}
	f.waiting, f.coming = without(f.waiting, to), append(f.coming, r)
	to.backlog += f.share()
	s.running[r.copy()] = r
	return r.copy()
}

func (s *Scheduler) stop(r *running) {
	r.uncount()
	if r.to.down.used--; r.from == s.sender {
		r.to.seeds--
	}
	r.frame.coming = without(r.frame.coming, r)
	delete(s.running, r.copy())
}

// wait has h wait for a source of f, if it still needs one.
func (s *Scheduler) wait(f *frame, h *host) {
	if !f.wanted[h] || slices.Contains(f.waiting, h) || slices.ContainsFunc(f.coming, func(r *running) bool { return r.to == h && !r.late }) {
		return
	}
	if f.waiting = append(f.waiting, h); !f.listed {
		f.listed, s.open = true, append(s.open, f)
	}
}

func (s *Scheduler) forgetIfDone(f *frame) {
	if f.dropped && len(f.wanted) == 0 {
		delete(s.frames, f.number)
	}
}

func (r *running) copy() Copy { return Copy{r.frame.number, r.from.id, r.to.id} }

func (r *running) uncount() {
	if r.counted {
		r.counted = false
		r.from.up.used--
	}
}

func without[T comparable](items []T, item T) []T {
	return slices.DeleteFunc(items, func(other T) bool { return other == item })
}
