package schedule

import (
	"math"
	"slices"
	"time"
)

const (
	// A copy is late after lateFactor times the median, and never before minLate.
	lateFactor = 3
	minLate    = 100 * time.Millisecond
	// Before any copy has arrived, one is late after firstLate, which grows fourfold each time that it proves too short.
	firstLate = 4 * time.Second
	// A receiver that uploads slowly is not asked again for this many times the median.
	slowFactor = 100
	// A copy shorter than this and four round trips leaves room for another.
	shortCopy = 20 * time.Millisecond
	// With nothing else to do, the sender repeats a frame that receivers have had for
	// minOverdue, and for overdueFactor times as long as its own copies take.
	minOverdue    = 2 * time.Second
	overdueFactor = 6

	samples = 31
)

// timings are the medians of recent copies.
type timings struct {
	duration  time.Duration
	size      int
	durations []time.Duration
	sizes     []int
}

func (t *timings) add(duration time.Duration, size int) {
	t.duration, t.size = addSample(&t.durations, duration), addSample(&t.sizes, size)
}

// addSample returns the new median.
func addSample[T int | time.Duration](recent *[]T, sample T) T {
	*recent = append((*recent)[max(len(*recent)-samples+1, 0):], sample)
	sorted := slices.Clone(*recent)
	slices.Sort(sorted)
	return sorted[(len(sorted)-1)/2]
}

func (s *Scheduler) timingsOf(r *running) *timings {
	if r.from == s.sender {
		return &s.seeding
	}
	return &s.forwarding
}

func (r *running) roundTrips() time.Duration { return 4 * max(r.from.rtt, r.to.rtt) }

// expected returns how long a copy of the given size should take, or for ever if none has been seen.
func (t *timings) expected(size int) float64 {
	if t.size == 0 {
		return math.Inf(1)
	}
	return float64(t.duration) * max(1, float64(size)/float64(t.size))
}

func (s *Scheduler) isLate(r *running, now time.Time) bool {
	if s.seeding.size == 0 {
		return now.Sub(r.start)-r.roundTrips() > s.firstLate
	}
	// However slow the other receivers are, one is too slow if the sender would serve them all sooner.
	allDirect := s.seeding.expected(r.frame.size) * float64(max(len(s.hosts), 4))
	expected := min(s.timingsOf(r).expected(r.frame.size), allDirect)
	return float64(now.Sub(r.start)-r.roundTrips()) > max(lateFactor*expected, float64(minLate))
}

// markLate counts each late copy against both its hosts. The one that is not at
// fault finishes other copies in time, which clears its count.
func (s *Scheduler) markLate(now time.Time) {
	late := s.findRunning(func(r *running) bool { return !r.late && s.isLate(r, now) })
	if len(late) > 0 && s.seeding.size == 0 {
		s.firstLate *= 4
	}
	for _, r := range late {
		r.late = true
		r.uncount()
		knownSlow := r.to.slowToReceive()
		if r.to.down.late++; r.from == s.sender {
			continue
		}
		s.wait(r.frame, r.to) // a second source may be quicker
		if knownSlow {
			continue
		}
		if r.from.up.late++; r.from.up.late >= lateInARow {
			r.from.up.extend(now, slowFactor*max(s.forwarding.duration, shortCopy))
		}
	}
}

// mostAreSlow reports whether the medians are out of date, as when the sender's own link has slowed down.
func (s *Scheduler) mostAreSlow() bool {
	slow := 0
	for _, h := range s.hosts {
		if h.slowToReceive() {
			slow++
		}
	}
	return 2*slow > len(s.hosts)
}

// learn takes note of a copy that has arrived.
func (s *Scheduler) learn(r *running, now time.Time) {
	took, up, down := now.Sub(r.start), &r.from.up, &r.to.down
	if !r.to.slowToReceive() || s.mostAreSlow() {
		s.timingsOf(r).add(took, r.frame.size)
	}
	if r.from != s.sender {
		up.failed, down.failed, down.backoff = 0, 0, backoff{}
	}
	if !s.isLate(r, now) {
		up.late, down.late, up.backoff = 0, 0, backoff{}
	}
	up.resize(took, shortCopy+r.roundTrips(), minUploads)
	down.resize(took, shortCopy+r.roundTrips(), minDownloads)
}
