package fleet

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/warp/warp/transfer/internal/failure"
	"github.com/warp/warp/transfer/internal/session"
)

const (
	progressPeriod = 100 * time.Millisecond
	// Each receiver's own progress is reported once in this many periods.
	peerProgressPeriods = 10
)

// optionsFor returns options whose callbacks name the slot's receiver, and pass the events on to the user's.
func (f *fleet) optionsFor(s *slot) *session.SendOptions {
	user, report, options := f.options, f.end.Report, *f.options
	name := func() string {
		f.mu.Lock()
		defer f.mu.Unlock()
		return s.name
	}
	options.Paired = nil
	options.Progress = func(p session.Progress) {
		f.mu.Lock()
		defer f.mu.Unlock()
		s.progress = p
	}
	options.File = func(file session.File) {
		file.Peer = name()
		session.Emit(report, user.File, file)
	}
	options.Link = func(link session.Link) {
		link.Peer = name()
		session.Emit(report, user.Link, link)
	}
	options.SlideArrived = func(slide session.Slide) {
		slide.Peer = name()
		session.Emit(report, user.SlideArrived, slide)
	}
	options.SlideUncoded = report.Uncoded
	options.Notice = func(message string) { report.Notice(name() + ": " + message) }
	return &options
}

// begin starts the clock, and notes the session that a slot is running.
func (f *fleet) begin(s *slot, current *session.Session) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if s.link == nil || s.link == current.Link {
		s.session = current
	}
	if f.began.IsZero() {
		f.began = time.Now()
	}
}

// end is called with the fleet's lock held.
func (s *slot) end(summary session.Summary, err error) session.PeerResult {
	s.uploaded += s.result.Summary.WireBytes
	s.running, s.result = false, session.PeerResult{Peer: s.name, Summary: summary, Err: err}
	return s.result
}

// finished reports whether the receiver has all that it could be given.
func (s *slot) finished() bool { return !s.running && s.result.Finished() }

// stored is also true while the session that has stored everything is ending.
func (s *slot) stored() bool { return s.session != nil && s.session.Stored.Load() }

func (f *fleet) reportResult(result session.PeerResult) {
	if f.ctx.Err() == nil {
		session.Emit(f.end.Report, f.options.PeerEnded, result)
	}
}

func (f *fleet) reportProgress(ctx context.Context) {
	ticker := time.NewTicker(progressPeriod)
	defer ticker.Stop()
	for period := 0; ; period++ {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		whole, peers := f.progress()
		session.Emit(f.end.Report, f.options.Progress, whole)
		for i := 0; i < len(peers) && period%peerProgressPeriods == 0; i++ {
			session.Emit(f.end.Report, f.options.Progress, peers[i])
		}
	}
}

// phases are in the order in which they decide the fleet's.
var phases = []string{"transferring", "checking", "syncing", "waiting"}

// progress returns that of the whole fleet, and of each receiver that is being served.
func (f *fleet) progress() (whole session.Progress, peers []session.Progress) {
	f.mu.Lock()
	defer f.mu.Unlock()
	whole = session.Progress{Phase: "waiting", Receivers: f.size}
	for _, s := range f.slots {
		p := s.progress
		switch p.Peer, p.Phase = s.name, cmp.Or(p.Phase, "waiting"); {
		case s.running:
			peers = append(peers, p)
			whole.Phase = phases[min(slices.Index(phases, whole.Phase), slices.Index(phases, p.Phase))]
		case s.finished():
			whole.Finished++
			p.TotalBytes = max(p.TotalBytes, s.result.Summary.MovedBytes)
			p.Bytes = p.TotalBytes
		default:
			p.TotalBytes = p.Bytes
		}
		whole.Bytes, whole.TotalBytes = whole.Bytes+p.Bytes, whole.TotalBytes+p.TotalBytes
		whole.MovedBytes, whole.WireBytes, whole.ReusedBytes = whole.MovedBytes+p.MovedBytes, whole.WireBytes+p.WireBytes, whole.ReusedBytes+p.ReusedBytes
	}
	if len(peers) > 0 {
		slowest := slices.MaxFunc(peers, func(a, b session.Progress) int { return cmp.Compare(a.TotalBytes-a.Bytes, b.TotalBytes-b.Bytes) })
		whole.Slowest, whole.SlowestBytes, whole.SlowestTotalBytes = slowest.Peer, slowest.Bytes, slowest.TotalBytes
	}
	return whole, peers
}

// summarize adds the slots up. absentErr is why some were never taken.
func (f *fleet) summarize(absentErr error) (session.Summary, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	total := session.Summary{Receivers: f.size, Unfinished: f.size, DryRun: f.options.DryRun}
	var failed []string
	var cause error
	var longest time.Duration
	for _, s := range f.slots {
		r := s.result
		if r.Summary.DryRun == total.DryRun { // a receiver may ask for a dry run of its own
			add(&total, r.Summary)
		}
		total.WireBytes += s.uploaded
		if !r.Finished() {
			failed, cause = append(failed, s.name), cmp.Or(cause, fmt.Errorf("%s: %w", s.name, r.Err))
			continue
		}
		if total.Unfinished--; r.Summary.Elapsed >= longest {
			longest, total.Path, total.Bottleneck = r.Summary.Elapsed, r.Summary.Path, r.Summary.Bottleneck
		}
	}
	if !f.began.IsZero() {
		total.Elapsed = time.Since(f.began)
	}
	if absent := f.size - len(f.slots); absent > 0 {
		failed, cause = append(failed, fmt.Sprintf("%d that never came", absent)), cmp.Or(cause, absentErr)
	}
	switch {
	case f.ctx.Err() != nil && total.Unfinished > 0:
		return total, f.ctx.Err()
	case len(f.slots) == 0:
		return total, absentErr
	case total.Unfinished == f.size:
		return total, fmt.Errorf("no receiver finished; %w", cause)
	case total.Unfinished > 0:
		message := fmt.Sprintf("%d of %d receivers did not finish: %s", total.Unfinished, f.size, strings.Join(failed, ", "))
		return total, failure.Mark(errors.New(message), failure.ErrIncomplete)
	case total.LeftOut > 0:
		return total, failure.ErrIncomplete
	}
	return total, nil
}

func add(total *session.Summary, s session.Summary) {
	total.Files += s.Files
	total.LeftOut += s.LeftOut
	total.Bytes += s.Bytes
	total.WireBytes += s.WireBytes
	total.ReusedBytes += s.ReusedBytes
	total.GPUBytes += s.GPUBytes
	total.MovedBytes += s.MovedBytes
	total.DeltaBytes += s.DeltaBytes
	total.Added += s.Added
	total.Updated += s.Updated
	total.Renamed += s.Renamed
	total.Unchanged += s.Unchanged
	total.Deleted += s.Deleted
}
