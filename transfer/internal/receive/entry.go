package receive

import (
	"sync"

	"github.com/warp/warp/protocol"
	"github.com/warp/warp/transfer/internal/session"
	"github.com/warp/warp/transfer/internal/store"
)

// An entry has been offered and has no result yet. Whoever works on it holds a reference,
// as do a directory's entries. It is finalized when the last is dropped and no content is due.
type entry struct {
	id     uint64
	offer  *protocol.Offer
	parent *entry // nil for the destination itself
	top    *destination

	// These are set while only the offer holds a reference, and never change after that.
	kind    kind       // nil if the entry was skipped at once
	content *content   // nil unless chunks are expected
	dir     *store.Dir // where its entries go, if it is a directory that was not skipped

	// These are set by plan.
	existed  bool // something had its name
	adjusted bool // and had another mode or other attributes, which a sync counts as a change

	mu         sync.Mutex
	refs       int
	finalizing bool // it takes no new reference
	status     protocol.Status
	reason     string
	incomplete bool // an entry of this directory was skipped
}

// A kind is what differs between entries: a file, the output stream, a slide, a
// directory, a symlink, a hardlink, or the destination.
type kind interface {
	// commit makes the entry last, and completes its outcome. It is called only
	// if the entry was not skipped, and any content has the sender's hash.
	commit(*session.Outcome) error
	// close comes last in any case.
	close()
}

// path is built on demand, so that deep trees cost no more memory than flat ones.
func (e *entry) path() string {
	if e.offer.Depth == 0 {
		return e.offer.Name
	}
	return e.parent.path() + "/" + e.offer.Name
}

// plan decides what the entry needs. Its directory was not skipped.
func (e *entry) plan() (*store.Plan, error) { return e.top.plan(e) }

// change returns what an entry that has arrived with the given status did to the destination.
func (e *entry) change(status protocol.Status) protocol.Change {
	switch {
	case !e.existed:
		return protocol.Added
	case e.adjusted || status == protocol.Transferred:
		return protocol.Updated
	}
	return protocol.NoChange
}

func (e *entry) ref() {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.refs++
}

// refIfReceiving takes a reference unless the entry wants no more content.
func (e *entry) refIfReceiving() bool {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.finalizing || e.content == nil || !e.status.Arrived() {
		return false
	}
	e.refs++
	return true
}

// unref drops a reference and reports whether the caller must finalize e.
func (e *entry) unref() bool {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.refs--
	contentDue := e.content != nil && e.status.Arrived() && !e.content.complete()
	e.finalizing = e.refs == 0 && !contentDue
	return e.finalizing
}

// expect lets the entry take chunks, which go to sink.
func (e *entry) expect(sink Sink) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.content = newContent(e, sink)
}

// skip gives the entry up. The first reason stands.
func (e *entry) skip(status protocol.Status, reason string) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.status.Arrived() {
		e.status, e.reason = status, reason
		if e.content != nil {
			e.content.signalEnd()
		}
	}
}

func (e *entry) markIncomplete() {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.incomplete = true
}

func (e *entry) close() {
	if e.kind != nil {
		e.kind.close()
	}
}
