// Package send is the sending end of a transfer.
//
// A sync first has the receiver compare a listing of the source (mirror.go), and offers only what differs.
// All steps run at once, each on different entries:
//
//  1. offerer.run offers each entry as the walk finds it.
//  2. file.answered learns which chunks the receiver may already have.
//  3. checker.check hashes those afresh, and learns which of them differ. Where the receiver has
//     an outdated file, indexer.index fetches its signatures, and checker.search finds what to copy.
//     With a base, baseChecker.check learns which of the remaining chunks can go as differences.
//  4. packer.add gathers the missing and differing chunks into frames.
//  5. framer.fill reads and seals a frame and puts it in the outbox, from which the lanes take it.
//     With several receivers, fleetFramer.share seals each frame once for all of them.
//  6. content.add ends the entry with its size and hash, once every chunk is hashed.
//  7. sender.finalize reports the receiver's result for the entry.
//  8. sender.done hears that everything is on stable storage.
package send

import (
	"cmp"
	"time"

	"github.com/warp/warp/protocol"
	"github.com/warp/warp/transfer/internal/failure"
	"github.com/warp/warp/transfer/internal/lanes"
	"github.com/warp/warp/transfer/internal/link"
	"github.com/warp/warp/transfer/internal/session"
)

// A sender handles the receiver's messages in one session.
type sender struct {
	session    *session.Session
	job        *Job
	entries    *table
	lister     *lister       // nil unless this is a sync
	framer     *framer       // nil until the receiver accepts
	outbox     *lanes.Outbox // nil until the receiver accepts
	estimated  bool
	bottleneck protocol.Bottleneck
}

// Run sends the job in one session, and returns the stage that held it back most.
func (j *Job) Run(s *session.Session) (protocol.Bottleneck, error) {
	sender := &sender{session: s, job: j, entries: newTable()}
	s.End(sender.open())
	err := s.Run(sender.handle, func() protocol.Message { return &protocol.Bye{Bottleneck: sender.bottleneck} })
	return sender.bottleneck, err
}

// open sends the manifest and, in a sync, starts the listing.
func (s *sender) open() error {
	dryRun := s.session.Counts.DryRun.Load()
	if dryRun && !s.session.Link.Has(protocol.DryRuns) {
		return errNoDryRuns
	}
	s.session.Link.Send(&protocol.Manifest{Names: s.job.Tree.Names(), DryRun: dryRun})
	if s.job.whole != nil {
		s.lister = startListing(s.session, s.job.whole)
	} else if l := s.session.Link; !dryRun && l.RTT >= lanes.LongLink {
		// Lanes take two round trips to open, and the receiver as long to accept and answer.
		l.WantLanes(l.FirstTransport(), cmp.Or(s.chosenLanes(), lanes.FirstCount(l.RTT)))
	}
	return nil
}

func (s *sender) handle(m protocol.Message) error {
	if _, ok := m.(*protocol.Estimate); ok {
		return s.estimate()
	}
	if s.lister != nil {
		if handled, err := s.handleSync(m); handled {
			return err
		}
	}
	if accept, ok := m.(*protocol.Accept); ok != (s.outbox == nil) {
		return failure.Violation("%T out of turn", m)
	} else if ok {
		return s.start(accept)
	}
	switch m := m.(type) {
	case *protocol.Answer:
		return deliver(s.entries, m.Entry, m, hasContent.answered)
	case *protocol.Identify:
		return deliver(s.entries, m.Entry, m, (*file).identify)
	case *protocol.Signatures:
		return deliver(s.entries, m.Entry, m, (*file).signed)
	case *protocol.Checked:
		return deliver(s.entries, m.Entry, m, (*file).checked)
	case *protocol.CheckedBase:
		return deliver(s.entries, m.Entry, m, (*file).checkedBase)
	case *protocol.Resend:
		return deliver(s.entries, m.Entry, m, (*file).resend)
	case *protocol.Rebuilt:
		return deliver(s.entries, m.Entry, m, (*slide).rebuilt)
	case *protocol.Ack:
		s.framer.sealer.SetPeerCipher(m.Wanted)
		s.framer.picker.peerOnGPU.Store(m.HasGPU)
		length, err := s.outbox.Ack(m.Frame)
		s.session.Counts.Done.Add(length)
		s.session.Report.Moved.Add(length)
		s.framer.countDifference(m.Frame, length)
		return err
	case *protocol.Result:
		return s.finalize(m)
	case *protocol.Done:
		return s.done(m)
	}
	return s.handleFleet(m)
}

// start builds the stages, from the last to the first, and runs them.
func (s *sender) start(accept *protocol.Accept) error {
	session := s.session
	dryRun := session.Counts.DryRun.Load() || accept.DryRun
	if session.Counts.DryRun.Store(dryRun); dryRun && s.job.Options.Slide != nil {
		return errDryRunSlides
	}
	job := *s.job
	job.Tree, s.job = job.Tree.Into(accept.Destination), &job
	session.Start = time.Now()
	session.Report.Accepted()
	s.outbox = s.job.newOutbox(session, accept.Window)
	framer := newFramer(session, s.outbox, s.job)
	packer := newPacker(session, framer)
	s.framer, packer.bases = framer, announceBase(session, s.job, packer)
	checker := newChecker(session, packer)
	indexer := newIndexer(session, checker)
	offerer := &offerer{session: session, job: s.job, entries: s.entries, indexer: indexer, checker: checker, packer: packer, framer: framer}

	if !dryRun && s.job.Local == nil {
		s.openLanes()
	}
	session.Go(offerer.run)
	session.Go(indexer.run)
	session.Go(checker.run)
	session.Go(packer.run)
	return nil
}

// chosenLanes is the number of lanes that the user has asked for at either end, or 0.
func (s *sender) chosenLanes() int { return cmp.Or(s.job.Options.Lanes, s.session.Link.Peer.Lanes) }

func (s *sender) openLanes() {
	session := s.session
	session.Go(func() error {
		defer s.outbox.Close()
		s.outbox.Tune(session.Ctx, session.Link.Transports, session.Link.FirstTransport(), s.chosenLanes(), session.Link.WantLanes)
		return nil
	})
	session.EachLane(func(lane *link.Lane) { s.outbox.Carry(session.Ctx, lane, lane.Transport) })
}

// finalize reports how an entry ended, and makes way for another offer.
func (s *sender) finalize(m *protocol.Result) error {
	e, err := s.entries.get(m.Entry)
	if err != nil {
		return err
	}
	err = e.kind.finalize(session.Outcome{Path: e.source.Path, Kind: e.source.Kind, Size: e.source.Size, Target: e.source.Target, Status: m.Status, Change: m.Change, Reason: m.Reason})
	if err != nil {
		return err
	}
	s.entries.remove(e)
	s.session.Counts.Syncing.Store(s.entries.complete())
	return nil
}

func (s *sender) done(m *protocol.Done) error {
	if !s.entries.complete() {
		return failure.Violation("done before every entry had a result")
	}
	elapsed := time.Since(s.session.Start)
	s.bottleneck = s.session.Load.Bottleneck(elapsed, m)
	if limit := float64(s.job.Options.Limit); limit > 0 && float64(s.session.Report.Wire.Total()) > 0.7*limit*elapsed.Seconds() {
		s.bottleneck = protocol.RateLimit
	}
	s.session.Counts.Bottleneck = s.bottleneck.String()
	return s.finish()
}
