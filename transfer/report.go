package transfer

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"github.com/warp/warp/protocol"
	"github.com/warp/warp/transfer/internal/lanes"
)

const progressPeriod = 100 * time.Millisecond

// A reporter keeps an end's counts and calls its Events, one at a time.
type reporter struct {
	events     Events
	wire       lanes.Tally
	moved, gpu atomic.Int64

	mu       sync.Mutex
	began    time.Time // when the receiver first accepted
	current  *pass
	accepted bool
	closed   bool
}

// A pass holds the counts that start again with each session.
type pass struct {
	path                  string
	files, leftOut, bytes atomic.Int64 // of settled entries
	reused                atomic.Int64 // of entries that have arrived
	done, matched         atomic.Int64 // content so far, and the part of it that was kept
	offered, counted      atomic.Int64 // two lower bounds on the total
	checks                atomic.Int64 // in progress
	unbounded, syncing    atomic.Bool
	bottleneck            string
}

// emit calls an event's callback, if it has one.
func emit[T any](r *reporter, callback func(T), event T) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if callback != nil && !r.closed {
		callback(event)
	}
}

func (r *reporter) ready(ready Ready)     { emit(r, r.events.Ready, ready) }
func (r *reporter) notice(message string) { emit(r, r.events.Notice, message) }

func (r *reporter) waiting() {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.accepted = false; r.current == nil {
		r.current = &pass{}
	}
}

func (r *reporter) paired(path string) *pass {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.current = &pass{path: path}
	if r.events.Paired != nil {
		r.events.Paired()
	}
	return r.current
}

// begin ends the waiting, so that no rate counts the time that a user took to answer.
func (r *reporter) begin() {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.accepted = true; r.began.IsZero() {
		r.began = time.Now()
	}
}

// start reports progress until stop, after which no event comes.
func (r *reporter) start() (stop func()) {
	r.waiting()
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
			if now := r.moved.Load(); now != moved {
				moved, quiet = now, 0
			}
			emit(r, r.events.Progress, r.progress(moved > 0 && quiet < int(time.Second/progressPeriod)))
		}
	}()
	return func() {
		cancel()
		r.mu.Lock()
		defer r.mu.Unlock()
		r.closed = true
	}
}

func (r *reporter) progress(moving bool) Progress {
	r.mu.Lock()
	defer r.mu.Unlock()
	p := r.current
	progress := Progress{Phase: "transferring", Bytes: p.done.Load(), MovedBytes: r.moved.Load(), WireBytes: r.wire.Total(), ReusedBytes: p.matched.Load()}
	if !p.unbounded.Load() {
		progress.TotalBytes = max(p.offered.Load(), p.counted.Load(), progress.Bytes)
	}
	switch {
	case !r.accepted:
		progress.Phase = "waiting"
	case p.syncing.Load():
		progress.Phase = "syncing"
	case p.checks.Load() > 0 && !moving:
		progress.Phase = "checking"
	}
	return progress
}

func (r *reporter) summary() Summary {
	r.mu.Lock()
	defer r.mu.Unlock()
	p := r.current
	s := Summary{
		Files: p.files.Load(), LeftOut: p.leftOut.Load(), Bytes: p.bytes.Load(), ReusedBytes: p.reused.Load(),
		WireBytes: r.wire.Total(), GPUBytes: r.gpu.Load(), MovedBytes: r.moved.Load(),
		Path: p.path, Bottleneck: p.bottleneck,
	}
	if transports := r.wire.String(); transports != "" {
		s.Path += " over " + transports
	}
	if !r.began.IsZero() {
		s.Elapsed = time.Since(r.began)
	}
	return s
}

// An outcome is how an entry ended, as both ends report it.
type outcome struct {
	path   string
	kind   protocol.Kind
	status protocol.Status
	reason string
	size   int64
	hash   protocol.Hash
	reused int64
	lossy  bool
}

func (s *session) record(o outcome) {
	file := File{Path: o.path, Size: o.size, Status: o.status.String(), Reason: o.reason, Lossy: o.lossy}
	switch {
	case !o.status.Arrived():
		s.leftOut.Add(1)
	case o.kind == protocol.Directory || o.kind == protocol.Symlink:
		return
	default:
		file.BLAKE3 = o.hash
		s.files.Add(1)
		s.bytes.Add(o.size)
		s.reused.Add(o.reused)
	}
	emit(s.report, s.Events.File, file)
}

// cause drops the operation and the local path from an error about an entry,
// which is named anyway.
func cause(err error) error {
	if pathErr, ok := err.(*fs.PathError); ok { //nolint:errorlint // a wrapper has more to say
		return pathErr.Err
	}
	if linkErr, ok := errors.AsType[*os.LinkError](err); ok {
		return linkErr.Err
	}
	return err
}
