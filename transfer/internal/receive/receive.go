// Package receive is the receiving end of a transfer.
//
// A sync first compares the sender's listing with the destination (mirror.go), and accepts only if they differ.
// All steps run at once, each on different entries:
//
//  1. receiver.takeManifest accepts the top-level names.
//  2. offers.take makes each directory and link, and answers each file with the
//     chunks that may be here already. In a sync, locator.identify first looks for it under other names.
//  3. checker.check compares those with the sender's fresh hashes. Of an outdated file, signer.sign
//     first sends signatures, and the hashes are of the ranges that can be copied from it.
//     With a base, baseChecker.check tells which of the remaining chunks can come as differences.
//  4. opener.open decodes each frame that a lane brings, and opener.write writes and acknowledges it.
//  5. finalizer.finalize commits an entry once nothing refers to it, and sends its result. A file
//     takes its name only if its chunks merge into the sender's hash. A directory follows its entries.
//  6. destination.commit flushes everything, deletes what a sync's source lacks, and says Done.
package receive

import (
	"errors"
	"fmt"
	"slices"
	"sync/atomic"

	"github.com/warp/warp/protocol"
	"github.com/warp/warp/transfer/internal/failure"
	"github.com/warp/warp/transfer/internal/forward"
	"github.com/warp/warp/transfer/internal/session"
)

var errNoDryRuns = errors.New("warp at the other end is too old for --dry-run; update it")

// A Job is what one transfer receives, in each of its sessions.
type Job struct {
	Options *session.ReceiveOptions
	Out     string
	BaseDir string    // where to look for the base that the sender names, if not in Out
	Slides  SlideSink // nil refuses slides
	// CheckNames, if set, may refuse the top-level names before the user is asked.
	CheckNames func(names []string) error
	Sync       *Sync       // nil unless this is a sync
	Local      *LocalInput // nil unless the sender is in this process
	Discard    bool        // for benchmarks: content is opened and verified, and nothing is written

	confirmed []string // the names that the user has accepted in an earlier session
}

// A receiver handles the sender's messages in one session.
type receiver struct {
	session     *session.Session
	job         *Job
	entries     *table
	destination *destination
	hasManifest bool
	holder      *forward.Holder         // nil unless the sender has several receivers
	estimates   chan *protocol.Estimate // never closed

	accepted  atomic.Bool // the fields below are set
	offers    *offers
	signer    *signer
	checker   *checker
	bases     *baseChecker
	finalizer *finalizer
}

// Run receives the job in one session.
func (j *Job) Run(s *session.Session) error {
	r := &receiver{session: s, job: j, entries: newTable(), destination: &destination{session: s, job: j}, estimates: make(chan *protocol.Estimate, 1)}
	s.Mirrors = j.Sync != nil
	err := s.Run(r.handle, nil)
	j.Local.set(nil)
	r.entries.closeAll()
	r.destination.release()
	return err
}

func (r *receiver) handle(m protocol.Message) error {
	if handled, err := r.handleFleet(m); handled {
		return err
	}
	if manifest, ok := m.(*protocol.Manifest); ok && !r.hasManifest {
		r.hasManifest = true
		return r.takeManifest(manifest)
	}
	if estimate, ok := m.(*protocol.Estimate); ok {
		r.estimated(estimate)
		return nil
	}
	if !r.accepted.Load() && !r.allowsBeforeAccept(m) {
		return failure.Violation("%T out of turn", m)
	}
	switch m := m.(type) {
	case *protocol.Listing:
		if r.destination.comparer != nil {
			return r.compare(m)
		}
	case *protocol.Offer:
		return r.offers.take(m)
	case *protocol.Uncoded:
		r.session.Report.Uncoded(m.Path, m.Size, m.Reason)
		return nil
	case *protocol.Omit:
		r.session.Record(session.Outcome{Path: m.Path, Status: protocol.Skipped, Reason: m.Reason})
		return nil
	case *protocol.Fingerprint:
		return r.offers.locator.identified(m)
	case *protocol.Sign:
		return r.signer.push(m)
	case *protocol.Check:
		return r.checker.push(m)
	case *protocol.Base:
		return r.bases.announce(m)
	case *protocol.CheckBase:
		return r.bases.push(m)
	case *protocol.End:
		return r.ended(m)
	case *protocol.Abandon:
		return r.abandoned(m)
	case *protocol.Total:
		r.session.Counts.Counted.Store(m.Bytes)
		return nil
	case *protocol.Finish:
		r.offers.locator.finish()
		r.offers.leave(0)
		return nil
	case *protocol.Bye:
		if r.session.Stored.Load() {
			r.session.Counts.Bottleneck = m.Bottleneck.String()
			return session.ErrFinished
		}
	}
	return failure.Violation("%T out of turn", m)
}

// takeManifest asks the user on another goroutine, so that the link stays watched.
// Nothing waits for that one: a prompt cannot be interrupted.
func (r *receiver) takeManifest(manifest *protocol.Manifest) (err error) {
	names := manifest.Names
	if r.job.Options.DryRun && !r.session.Link.Has(protocol.DryRuns) {
		return errNoDryRuns
	}
	if r.session.Counts.DryRun.Store(r.job.Options.DryRun || manifest.DryRun); r.job.Sync != nil {
		r.destination.comparer, err = newComparer(r.session, r.job, names)
		return err
	}
	if r.job.Options.Stream != nil && len(names) != 1 {
		return errNotOneFile
	}
	if r.job.CheckNames != nil {
		if err := r.job.CheckNames(names); err != nil {
			return err
		}
	}
	answer := make(chan bool, 1)
	if slices.Equal(names, r.job.confirmed) {
		answer <- true
	} else {
		go func() { answer <- r.confirm(names) }()
	}
	r.session.Go(func() error {
		select {
		case <-r.session.Ctx.Done():
			return nil
		case yes := <-answer:
			if !yes {
				return failure.ErrDeclined
			}
			r.job.confirmed = names
			return r.accept(names)
		}
	})
	return nil
}

// accept opens the destination, builds the stages, from the last to the first, and runs them.
func (r *receiver) accept(names []string) error {
	s, top, window := r.session, r.destination, streamWindow
	if r.job.Options.Stream == nil {
		if err := top.prepare(names); err != nil {
			return err
		}
		if err := top.openStore(); err != nil {
			return err
		}
		window = protocol.MaxWindow
	}
	r.finalizer = newFinalizer(s, r.job, r.entries)
	r.signer = newSigner(s, r.entries, r.finalizer)
	r.checker = newChecker(s, r.entries, r.finalizer)
	r.offers = newOffers(s, r.job, r.entries, r.finalizer, top, names)
	r.bases = newBaseChecker(s, r.job, r.entries, r.finalizer)
	r.offers.bases = r.bases
	opener := &opener{session: s, holder: r.holder, bases: r.bases, entries: r.entries, finalizer: r.finalizer}

	opener.start()
	r.job.Local.set(opener)
	s.Go(r.signer.run)
	s.Go(r.checker.run)
	s.Go(r.bases.run)
	s.Go(r.finalizer.run)
	s.Report.Accepted()
	r.accepted.Store(true)
	accept := &protocol.Accept{Window: window, DryRun: s.Counts.DryRun.Load()}
	if stored := r.destination.store; stored != nil && r.job.Sync == nil && s.Link.Has(protocol.Places) {
		accept.Destination = stored.Place()
	}
	s.Link.Send(accept)
	return nil
}

func (r *receiver) ended(m *protocol.End) error {
	e, err := r.entries.refContent(m.Entry)
	if e == nil {
		return err
	}
	if m.Withheld != nil {
		if !r.session.Counts.DryRun.Load() {
			return failure.Violation("content of %q is withheld, outside a dry run", e.path())
		}
		r.session.Counts.Done.Add(m.Withheld.Bytes)
		r.session.Report.Moved.Add(m.Withheld.Bytes)
	}
	if err := e.content.setEnd(m); err != nil {
		return err
	}
	r.finalizer.release(e)
	return nil
}

func (r *receiver) abandoned(m *protocol.Abandon) error {
	e, err := r.entries.refContent(m.Entry)
	if e == nil {
		return err
	}
	switch kind := e.kind.(type) {
	case *output:
		return fmt.Errorf("the output was cut short: %s", m.Reason)
	case *slide:
		kind.withdrawn.Store(true)
	}
	e.skip(m.Status, m.Reason)
	r.finalizer.release(e)
	return nil
}
