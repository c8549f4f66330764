package schedule

import (
	"cmp"
	"math"
	"slices"
	"time"
)

// Next returns the copies to start. Call it after any change, and every few milliseconds.
func (s *Scheduler) Next(now time.Time) (copies []Copy) {
	s.markLate(now)
	s.open = slices.DeleteFunc(s.open, func(f *frame) bool {
		f.listed = len(f.waiting) > 0
		return !f.listed
	})
	s.estimateBacklogs()
	start := func(f *frame, from, to *host) { copies = append(copies, s.start(f, from, to, now)) }
	s.forward(now, start)
	s.seed(now, start)
	return copies
}

// estimateBacklogs divides the uploads that remain evenly among each frame's sources.
func (s *Scheduler) estimateBacklogs() {
	for _, h := range s.hosts {
		h.backlog = float64(h.up.used) / 2
	}
	for _, f := range s.open {
		share := f.share()
		for _, h := range f.holders {
			h.backlog += share
		}
		for _, r := range f.coming {
			r.to.backlog += share
		}
	}
}

// share is about how many uploads of the frame fall to each of its sources.
func (f *frame) share() float64 {
	return math.Log2(1 + float64(len(f.waiting))/float64(max(f.sources(), 1)))
}

// forward fills the receivers' slots.
func (s *Scheduler) forward(now time.Time, start func(f *frame, from, to *host)) {
	slices.SortFunc(s.open, func(a, b *frame) int {
		return cmp.Or(cmp.Compare(a.sources(), b.sources()), cmp.Compare(a.number, b.number))
	})
	for _, f := range s.open {
		for _, from := range f.holders {
			for from.up.free() {
				to := best(f.waiting, now, func(to *host) bool { return to.mayReceive(from) && from.serves(to, now) && !f.isComing(from, to) })
				if to == nil {
					break
				}
				start(f, from, to)
			}
		}
	}
}

// seed fills the sender's slots: first with frames that a receiver cannot get
// elsewhere, then with those that the receivers are failing to spread.
func (s *Scheduler) seed(now time.Time, start func(f *frame, from, to *host)) {
	slices.SortFunc(s.open, func(a, b *frame) int {
		return cmp.Or(compareBools(a.behind, b.behind), cmp.Compare(a.number, b.number))
	})
	for _, rescue := range []bool{false, true} {
		for _, f := range s.open {
			if rescue && (len(f.holders) == 0 || now.Sub(f.heldSince) < max(minOverdue, overdueFactor*s.seeding.duration)) {
				continue
			}
			for s.sender.up.free() {
				to := best(f.waiting, now, func(to *host) bool {
					return to.mayReceive(s.sender) && !f.isComing(s.sender, to) && (rescue || !f.hasSource(to, now))
				})
				if to == nil {
					break
				}
				start(f, s.sender, to)
			}
		}
	}
}

// best returns the eligible host that will pass a frame on soonest.
func best(hosts []*host, now time.Time, eligible func(*host) bool) (chosen *host) {
	for _, h := range hosts {
		if eligible(h) && (chosen == nil || cmp.Or(compareBools(chosen.passesOn(now), h.passesOn(now)), cmp.Compare(h.load(), chosen.load())) < 0) {
			chosen = h
		}
	}
	return chosen
}

// sources counts the receivers that have the frame, or soon will.
func (f *frame) sources() int { return len(f.holders) + len(f.coming) }

// hasSource reports whether h can expect the frame from another receiver.
func (f *frame) hasSource(h *host, now time.Time) bool {
	return slices.ContainsFunc(f.holders, func(from *host) bool { return from.serves(h, now) }) ||
		!f.dropped && slices.ContainsFunc(f.coming, func(r *running) bool { return !r.late && !r.to.slowToReceive() && r.to.serves(h, now) })
}

func (f *frame) isComing(from, to *host) bool {
	return slices.ContainsFunc(f.coming, func(r *running) bool { return r.from == from && r.to == to })
}

// compareBools puts false first.
func compareBools(a, b bool) int {
	switch {
	case a == b:
		return 0
	case b:
		return -1
	}
	return 1
}
