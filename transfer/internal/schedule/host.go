package schedule

import (
	"time"

	"github.com/warp/warp/protocol"
)

const (
	// A second upload fills the gaps between others. More would only delay each.
	minUploads   = 2
	minDownloads = 3

	// This many late copies in a row mark a host as slow, and this many failures as cut off.
	lateInARow   = 2
	failedInARow = 3

	firstBackoff = 2 * time.Second
	maxBackoff   = 2 * time.Minute
)

type host struct {
	id       uint64
	rtt      time.Duration
	up, down direction
	seeds    int // downloads from the sender
	alone    bool
	behind   bool
	backlog  float64             // uploads that it has yet to make
	avoid    map[uint64]*backoff // sources that have failed this host, by number
}

// A direction is a host's uploads or its downloads.
type direction struct {
	used, slots  int
	late, failed int // in a row
	backoff
}

// A backoff rules something out for a time that doubles with each use.
type backoff struct {
	until time.Time
	last  time.Duration
}

func (b *backoff) extend(now time.Time, least time.Duration) {
	if !b.active(now) {
		b.last = min(max(2*b.last, least), maxBackoff)
		b.until = now.Add(b.last)
	}
}

func (b *backoff) active(now time.Time) bool { return b != nil && now.Before(b.until) }

func newHost(id uint64, rtt time.Duration) *host {
	return &host{id: id, rtt: rtt, up: direction{slots: minUploads}, down: direction{slots: minDownloads}, avoid: map[uint64]*backoff{}}
}

func (d *direction) free() bool { return d.used < d.slots }

// resize adds a slot while copies are so short that round trips leave the link idle,
// and takes one away while they are long.
func (d *direction) resize(took, short time.Duration, least int) {
	switch {
	case took < short && !d.free():
		d.slots = min(d.slots+1, protocol.MaxShares)
	case took > 2*short:
		d.slots = max(d.slots-1, least)
	}
}

func (h *host) slowToReceive() bool { return h.down.late >= lateInARow }

// mayReceive reports whether h has a slot for a copy. Copies from other receivers never
// keep the sender out, since it may be they that are slow.
func (h *host) mayReceive(from *host) bool {
	used := h.down.used
	if from.id == Sender {
		used = h.seeds
	}
	return used == 0 || used < h.down.slots && !h.slowToReceive()
}

// load ranks a host as a destination. A download under way would halve the rate of another.
func (h *host) load() float64 { return h.backlog + 2*float64(h.down.used) }

// passesOn reports whether a frame that goes to h will soon be available to others.
func (h *host) passesOn(now time.Time) bool {
	return !h.alone && !h.slowToReceive() && !h.up.active(now)
}

// serves reports whether h, a receiver, is fit to upload to another.
func (h *host) serves(to *host, now time.Time) bool {
	return !h.alone && !to.alone && !h.up.active(now) && !to.down.active(now) && !to.avoid[h.id].active(now)
}

// failedFrom notes a failed copy. A host is blamed in general only after failures
// with several others, so one receiver's word rules a source out for itself alone.
func (h *host) failedFrom(source *host, wrongData bool, now time.Time) {
	if h.avoid[source.id] == nil {
		h.avoid[source.id] = &backoff{}
	}
	pair := h.avoid[source.id]
	if source.id == Sender || pair.active(now) {
		return
	}
	if pair.extend(now, firstBackoff); wrongData {
		pair.until = now.AddDate(1, 0, 0)
	}
	for _, d := range []*direction{&source.up, &h.down} {
		if d.failed++; d.failed >= failedInARow {
			d.extend(now, firstBackoff)
		}
	}
}
