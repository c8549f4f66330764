package receive

import (
	"sync"

	"github.com/warp/warp/protocol"
	"github.com/warp/warp/transfer/internal/failure"
	"github.com/warp/warp/transfer/internal/session"
)

// A table holds the entries that are offered and have no result yet, within the protocol's limits.
type table struct {
	mu          sync.Mutex
	next        uint64 // the number of the next entry
	pending     map[uint64]*entry
	weight      int // of pending
	pendingDirs int
	linkTargets map[uint64]*linkTarget
	linkCost    int
}

// A linkTarget is a file that hard links may refer to. Once final, it no longer changes.
type linkTarget struct {
	path    string
	final   bool
	arrived bool
	size    int64
	hash    protocol.Hash
	waiting []*entry // hard links, each with a reference that is dropped once the target is final
}

func newTable() *table {
	return &table{pending: map[uint64]*entry{}, linkTargets: map[uint64]*linkTarget{}}
}

// add numbers an entry.
func (t *table) add(e *entry) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	e.id = t.next
	t.next++
	t.pending[e.id] = e
	t.weight += e.offer.Weight()
	if e.offer.Kind == protocol.Directory {
		t.pendingDirs++
	}
	if e.offer.Linked {
		t.linkTargets[e.id] = &linkTarget{path: e.path()}
		t.linkCost += protocol.LinkCost(e.path())
	}
	if t.weight > protocol.MaxPendingEntries || t.pendingDirs > protocol.MaxPendingDirs || t.linkCost > protocol.MaxLinkedBytes {
		return failure.Violation("more entries at once than the limit")
	}
	return nil
}

// refContent returns an entry with a reference for the caller, or nil if it
// takes no more content: it was skipped while some was on its way.
func (t *table) refContent(id uint64) (*entry, error) {
	t.mu.Lock()
	e, offered := t.pending[id], id < t.next
	t.mu.Unlock()
	if !offered || e != nil && !e.offer.Kind.HasContent() {
		return nil, failure.Violation("content for entry %d, which is no file on offer", id)
	}
	if e == nil || !e.refIfReceiving() {
		return nil, nil
	}
	return e, nil
}

// awaitTarget returns the file that a hard link refers to, and holds the link back until that is final.
func (t *table) awaitTarget(link *entry) (*linkTarget, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	target := t.linkTargets[link.offer.LinkTo]
	if target == nil {
		return nil, failure.Violation("%q is a hard link to no file that was offered for it", link.path())
	}
	if !target.final {
		link.ref()
		target.waiting = append(target.waiting, link)
	}
	return target, nil
}

// remove calls sendResult under the lock: after the entry has stopped counting towards the
// limits, and before any hard link to it can have a result. It returns the links that waited.
func (t *table) remove(e *entry, o session.Outcome, sendResult func()) (hardlinks []*entry) {
	t.mu.Lock()
	defer t.mu.Unlock()
	delete(t.pending, e.id)
	t.weight -= e.offer.Weight()
	if e.offer.Kind == protocol.Directory {
		t.pendingDirs--
	}
	sendResult()
	if target := t.linkTargets[e.id]; target != nil {
		hardlinks = target.waiting
		*target = linkTarget{path: target.path, final: true, arrived: o.Status.Arrived(), size: o.Size, hash: o.Hash}
	}
	return hardlinks
}

// closeAll closes what the entries of a session that has ended still hold open.
func (t *table) closeAll() {
	for _, e := range t.pending {
		e.close()
	}
}
