package transfer

import "github.com/warp/warp/protocol"

// settle reports how an entry ended, to the user and to the sender, and lets
// whatever waited for it go on.
func (r *receiver) settle(e *incoming) error {
	e.release()
	o := outcome{path: e.path(), kind: e.offer.Kind, status: e.status, reason: e.reason, size: e.offer.Size, reused: e.reused}
	if e.end != nil {
		o.size, o.hash = e.end.Size, e.end.Hash
	}
	if slide, ok := e.sink.(*slideSink); ok {
		slide.settle(o)
	} else {
		r.record(o)
	}

	r.mu.Lock()
	delete(r.pending, e.id)
	if e.offer.Kind == protocol.Directory {
		r.pendingDirs--
	}
	// Under the lock, so that it precedes the results of the hard links to it.
	r.link.Send(&protocol.Result{Entry: e.id, Status: e.status, Reason: e.reason})
	var hardlinks []*incoming
	target := r.linkTargets[e.id]
	if target != nil {
		hardlinks = target.waiting
		*target = linkTarget{path: target.path, settled: true, arrived: e.status.Arrived(), size: o.size, hash: o.hash}
	}
	r.mu.Unlock()

	for _, hardlink := range hardlinks {
		if err := r.makeHardlink(hardlink, target); err != nil {
			return err
		}
	}
	if !e.status.Arrived() {
		e.parent.mu.Lock()
		e.parent.flawed = true
		e.parent.mu.Unlock()
	}
	return r.doneWith(e.parent)
}

// release closes what the entry holds open.
func (e *incoming) release() {
	if e.sink != nil {
		e.sink.Close()
	}
	if e.dir != nil {
		e.dir.Close()
	}
}
