package receive

import (
	"errors"

	"github.com/warp/warp/protocol"
	"github.com/warp/warp/transfer/internal/failure"
	"github.com/warp/warp/transfer/internal/session"
)

var (
	errNotOneFile    = errors.New("standard output takes exactly one file or stream: receive into a directory, or send an archive made by tar")
	errSlideToStream = errors.New("a slide cannot be rebuilt on standard output: receive into a directory, or send it without --slide")
	errAtomicSlide   = errors.New("a single slide takes another name, so --atomic has nothing to replace: leave it out, or send the directory above")
	errParentSkipped = errors.New("its directory was left out")
)

// offers turns the sender's offers into entries. Only the goroutine that reads messages uses it.
type offers struct {
	session   *session.Session
	job       *Job
	entries   *table
	finalizer *finalizer
	bases     *baseChecker
	locator   *locator

	topNames map[string]bool // those of the manifest that have not been offered yet
	stack    []*entry        // the destination, and the directories in which offers may still come; each with a reference
}

func newOffers(s *session.Session, job *Job, entries *table, finalizer *finalizer, top *destination, names []string) *offers {
	o := &offers{session: s, job: job, entries: entries, finalizer: finalizer, locator: newLocator(s, top, finalizer), topNames: map[string]bool{}}
	for _, name := range names {
		o.topNames[name] = true
	}
	o.stack = []*entry{{offer: &protocol.Offer{Kind: protocol.Directory}, top: top, kind: top, dir: top.dir(), refs: 1}}
	return o
}

func (o *offers) take(offer *protocol.Offer) error {
	e, err := o.admit(offer)
	if err != nil {
		return err
	}
	base := o.bases.prepare(e)
	if offer.Kind == protocol.Directory {
		e.ref()
		o.stack = append(o.stack, e)
	}
	switch toStream := o.job.Options.Stream != nil; {
	case toStream && offer.IsSlide():
		return errSlideToStream
	case offer.IsSlide() && (o.job.Sync != nil || o.session.Counts.DryRun.Load()):
		return failure.Violation("a slide in a sync or a dry run")
	case offer.IsSlide() && offer.Depth == 0 && e.top.stage != nil && e.top.stagedIn == "":
		return errAtomicSlide
	case toStream && !offer.Kind.HasContent():
		return errNotOneFile
	case toStream:
		openOutput(o.session, e, o.job.Options.Stream)
	case e.parent.dir == nil:
		err = errParentSkipped
	case offer.Kind == protocol.Directory:
		err = openDirectory(e)
	case offer.Kind == protocol.Symlink:
		err = makeSymlink(e)
	case offer.Kind == protocol.Hardlink:
		target, err := o.entries.awaitTarget(e)
		if err != nil {
			return err
		}
		e.kind = hardlink{e, target}
	case offer.IsSlide():
		err = openSlide(o.session, e, o.job.Slides)
	default:
		err = openFile(o.session, e, base, o.locator)
	}
	if err := o.finalizer.skipOnError(e, err); err != nil {
		return err
	}
	o.finalizer.release(e)
	return nil
}

// admit checks an offer and makes it a pending entry, with one reference for the caller.
func (o *offers) admit(offer *protocol.Offer) (*entry, error) {
	switch {
	case offer.Depth >= len(o.stack):
		return nil, failure.Violation("%q is offered in no directory", offer.Name)
	case offer.Depth == 0 && !o.topNames[offer.Name]:
		return nil, failure.Violation("%q is not among the names that were accepted, or comes twice", offer.Name)
	case offer.Size != 0 && offer.Kind != protocol.File && offer.Kind != protocol.Hardlink,
		offer.IsSlide() && offer.Kind != protocol.Stream,
		(offer.Linked || offer.Sparse) && offer.Kind != protocol.File:
		return nil, failure.Violation("%q is offered with fields that its kind does not have", offer.Name)
	}
	o.leave(offer.Depth + 1)
	if offer.Depth == 0 && !offer.IsSlide() { // a slide's original may follow it
		delete(o.topNames, offer.Name)
	}
	if offer.Depth == 0 && o.job.Sync != nil {
		offer.Name = o.job.Sync.Name
	}
	e := &entry{offer: offer, parent: o.stack[offer.Depth], top: o.stack[0].top, refs: 1}
	e.parent.ref()
	return e, o.entries.add(e)
}

// leave keeps the first depth directories of the stack. No more offers come in the others.
func (o *offers) leave(depth int) {
	for len(o.stack) > depth {
		last := len(o.stack) - 1
		o.finalizer.release(o.stack[last])
		o.stack = o.stack[:last]
	}
}
