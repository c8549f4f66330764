package transfer

import (
	"errors"

	"github.com/warp/warp/protocol"
)

var (
	errNotOneFile    = errors.New("standard output takes exactly one file or stream: receive into a directory, or send an archive made by tar")
	errParentLeftOut = errors.New("its directory was left out")
)

func (r *receiver) take(offer *protocol.Offer) error {
	e, err := r.admit(offer)
	if err != nil {
		return err
	}
	switch {
	case r.options.Stream != nil && offer.IsSlide():
		return errSlideToStream
	case r.options.Stream != nil && offer.Kind > protocol.Stream:
		return errNotOneFile
	case r.options.Stream != nil:
		r.beginStream()
		r.answer(e, newOrderedSink(r.ctx, r.options.Stream, func(err error) { r.end(r.fail(e, err)) }), &protocol.Answer{InOrder: true})
	case offer.Kind == protocol.Directory:
		r.stack = append(r.stack, e)
		if err = errParentLeftOut; e.parent.dir != nil {
			e.dir, err = e.parent.dir.Enter(offer)
		}
		return r.fail(e, err) // the stack keeps it until the sender has left it
	case e.parent.dir == nil:
		err = errParentLeftOut
	case offer.Kind == protocol.Symlink:
		e.status, err = e.parent.dir.Symlink(offer)
	case offer.Kind == protocol.Hardlink:
		return r.takeHardlink(e)
	case offer.IsSlide():
		err = r.takeSlide(e)
	default:
		err = r.takeFile(e)
	}
	if err := r.fail(e, err); err != nil {
		return err
	}
	return r.doneWith(e)
}

// admit checks an offer against the limits and makes it a pending entry, with
// the caller as its one user.
func (r *receiver) admit(offer *protocol.Offer) (*incoming, error) {
	switch {
	case offer.Depth >= len(r.stack):
		return nil, violation("%q is offered in no directory", offer.Name)
	case offer.Depth == 0 && !r.topNames[offer.Name]:
		return nil, violation("%q is not among the names that were accepted, or comes twice", offer.Name)
	case offer.Size != 0 && offer.Kind != protocol.File && offer.Kind != protocol.Hardlink,
		offer.IsSlide() && offer.Kind != protocol.Stream,
		(offer.Linked || offer.Sparse) && offer.Kind != protocol.File:
		return nil, violation("%q is offered with fields that its kind does not have", offer.Name)
	}
	if err := r.leave(offer.Depth + 1); err != nil {
		return nil, err
	}
	e := &incoming{offer: offer, parent: r.stack[offer.Depth], users: 1}
	if offer.Depth == 0 && !offer.IsSlide() { // its original may follow it
		delete(r.topNames, offer.Name)
	}
	e.parent.use()

	r.mu.Lock()
	defer r.mu.Unlock()
	e.id = r.offers
	r.offers++
	r.pending[e.id] = e
	if offer.Kind == protocol.Directory {
		r.pendingDirs++
	}
	if offer.Linked {
		r.linkTargets[e.id] = &linkTarget{path: e.path()}
		r.linkCost += protocol.LinkCost(e.path())
	}
	if len(r.pending) > protocol.MaxPendingEntries || r.pendingDirs > protocol.MaxPendingDirs || r.linkCost > protocol.MaxLinkedBytes {
		return nil, violation("more entries at once than the limit")
	}
	return e, nil
}

// leave keeps the first depth directories of the stack. No more offers come in the others.
func (r *receiver) leave(depth int) error {
	for len(r.stack) > depth {
		e := r.stack[len(r.stack)-1]
		r.stack = r.stack[:len(r.stack)-1]
		if err := r.doneWith(e); err != nil {
			return err
		}
	}
	return nil
}

func (r *receiver) takeFile(e *incoming) error {
	file, err := e.parent.dir.File(e.offer)
	if err != nil {
		return err
	}
	e.file, e.kept = file, file.Kept()
	r.offered.Add(e.offer.Size)
	r.engine.Expect(max(0, e.offer.Size-e.kept.Count()*protocol.ChunkSize))
	if e.offer.Kind == protocol.Stream {
		r.beginStream()
	}
	r.answer(e, fileSink{file}, &protocol.Answer{Kept: e.kept, CompareOnly: file.CompareOnly()})
	return nil
}

func (r *receiver) answer(e *incoming, to sink, answer *protocol.Answer) {
	e.mu.Lock()
	e.sink, e.ended = to, make(chan struct{})
	e.mu.Unlock()
	answer.Entry = e.id
	r.link.Send(answer)
}

// A linkTarget is a file that hard links may refer to.
type linkTarget struct {
	path    string
	settled bool
	arrived bool
	size    int64
	hash    protocol.Hash
	waiting []*incoming
}

func (r *receiver) takeHardlink(e *incoming) error {
	r.mu.Lock()
	target := r.linkTargets[e.offer.LinkTo]
	wait := target != nil && !target.settled
	if wait {
		target.waiting = append(target.waiting, e)
	}
	r.mu.Unlock()
	switch {
	case target == nil:
		return violation("%q is a hard link to no file that was offered for it", e.path())
	case wait:
		return nil
	}
	return r.makeHardlink(e, target)
}

func (r *receiver) makeHardlink(e *incoming, target *linkTarget) error {
	err := errors.New("it is another name of " + target.path + ", which was left out")
	if target.arrived {
		e.end = &protocol.End{Size: target.size, Hash: target.hash}
		e.status, err = e.parent.dir.Hardlink(e.offer, e.path(), target.path, target.hash)
	}
	if err := r.fail(e, err); err != nil {
		return err
	}
	return r.doneWith(e)
}
