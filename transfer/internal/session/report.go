package session

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/warp/warp/protocol"
	"github.com/warp/warp/transfer/internal/lanes"
	"github.com/warp/warp/transfer/internal/link"
)

const progressPeriod = 100 * time.Millisecond

// A Reporter keeps an end's counts and calls the callbacks in its options, one at a time.
type Reporter struct {
	// These add up over all sessions.
	Wire              lanes.Tally
	Moved, GPU, Delta atomic.Int64
	noticedBase       atomic.Bool

	options *Options

	mu       sync.Mutex
	began    time.Time // when the receiver first accepted
	counts   *Counts
	accepted bool
	closed   bool
}

// Counts start again with each session.
type Counts struct {
	Files, Skipped, Bytes atomic.Int64 // of entries that have a result
	Reused                atomic.Int64 // of entries that have arrived
	Done, Matched         atomic.Int64 // content so far, and the part of it that was kept
	Offered, Counted      atomic.Int64 // two lower bounds on the total
	Checks                atomic.Int64 // in progress
	Changes               [protocol.Renamed + 1]atomic.Int64
	Deleted               atomic.Int64
	Unbounded, Syncing    atomic.Bool
	DryRun                atomic.Bool
	Bottleneck            string // set as the session ends

	link *link.Link // nil before the first session
}

// Emit calls one of the user's callbacks, unless it is nil, in turn with all others.
func Emit[T any](r *Reporter, callback func(T), event T) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if callback != nil && !r.closed {
		callback(event)
	}
}

// Notice tells the user something that is no error.
func (r *Reporter) Notice(message string) { Emit(r, r.options.Notice, message) }

// Slide reports a slide that has arrived.
func (r *Reporter) Slide(slide Slide) { Emit(r, r.options.SlideArrived, slide) }

// Uncoded reports an image that travels without slide coding.
func (r *Reporter) Uncoded(path string, size int64, reason string) {
	if callback := r.options.SlideUncoded; callback != nil {
		Emit(r, func(path string) { callback(path, size, reason) }, path)
	}
}

// Phase reports progress that has no counts.
func (r *Reporter) Phase(phase string) { Emit(r, r.options.Progress, Progress{Phase: phase}) }

func (r *Reporter) waiting() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.accepted = false
}

func (r *Reporter) paired(l *link.Link) *Counts {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.counts = &Counts{link: l}
	if r.options.Paired != nil {
		r.options.Paired()
	}
	return r.counts
}

// Accepted starts the clock, so that no rate counts the time that a user took to answer.
func (r *Reporter) Accepted() {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.accepted = true; r.began.IsZero() {
		r.began = time.Now()
	}
}

// start reports progress until stop, after which no event comes.
func (r *Reporter) start() (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	go func() {
		ticker := time.NewTicker(progressPeriod)
		defer ticker.Stop()
		var moved int64
		for quiet := 0; ; quiet++ {
			select {
			case <-ctx.Done():
				return
			case <-ticker.C:
			}
			if now := r.Moved.Load(); now != moved {
				moved, quiet = now, 0
			}
			Emit(r, r.options.Progress, r.progress(moved > 0 && quiet < int(time.Second/progressPeriod)))
		}
	}()
	return func() {
		cancel()
		r.Mute()
	}
}

// Mute keeps any further event from the user.
func (r *Reporter) Mute() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.closed = true
}

func (r *Reporter) progress(moving bool) Progress {
	r.mu.Lock()
	defer r.mu.Unlock()
	c := r.counts
	progress := Progress{Phase: "transferring", Bytes: c.Done.Load(), MovedBytes: r.Moved.Load(), WireBytes: r.Wire.Total(), ReusedBytes: c.Matched.Load()}
	if !c.Unbounded.Load() {
		progress.TotalBytes = max(c.Offered.Load(), c.Counted.Load(), progress.Bytes)
	}
	switch {
	case !r.accepted:
		progress.Phase = "waiting"
	case c.Syncing.Load():
		progress.Phase = "syncing"
	case c.Checks.Load() > 0 && !moving:
		progress.Phase = "checking"
	}
	return progress
}

func (r *Reporter) summary() Summary {
	r.mu.Lock()
	defer r.mu.Unlock()
	c := r.counts
	s := Summary{
		Files: c.Files.Load(), LeftOut: c.Skipped.Load(), Bytes: c.Bytes.Load(), ReusedBytes: c.Reused.Load(),
		WireBytes: r.Wire.Total(), GPUBytes: r.GPU.Load(), MovedBytes: r.Moved.Load(), DeltaBytes: r.Delta.Load(),
		Bottleneck: c.Bottleneck,
		Added:      c.Changes[protocol.Added].Load(), Updated: c.Changes[protocol.Updated].Load(), Renamed: c.Changes[protocol.Renamed].Load(),
		Unchanged: c.Changes[protocol.NoChange].Load(), Deleted: c.Deleted.Load(), DryRun: c.DryRun.Load(),
	}
	if c.link != nil {
		s.Path, _ = c.link.Way()
	}
	if transports := r.Wire.String(); transports != "" {
		s.Path += " over " + transports
	}
	if !r.began.IsZero() {
		s.Elapsed = time.Since(r.began)
	}
	return s
}
