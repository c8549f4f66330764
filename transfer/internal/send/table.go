package send

import (
	"context"
	"sync"

	"golang.org/x/sync/semaphore"

	"github.com/warp/warp/protocol"
	"github.com/warp/warp/transfer/internal/failure"
)

// A table holds the entries that are offered and have no result yet, within the protocol's limits.
type table struct {
	entrySlots, dirSlots *semaphore.Weighted

	mu       sync.Mutex
	pending  map[uint64]*entry
	finished bool // every entry has been offered
}

func newTable() *table {
	return &table{
		entrySlots: semaphore.NewWeighted(protocol.MaxPendingEntries),
		dirSlots:   semaphore.NewWeighted(protocol.MaxPendingDirs),
		pending:    map[uint64]*entry{},
	}
}

// add waits until the limits allow another entry.
func (t *table) add(ctx context.Context, e *entry) error {
	if err := t.entrySlots.Acquire(ctx, int64(e.source.Weight())); err != nil {
		return err
	}
	if e.source.Kind == protocol.Directory {
		if err := t.dirSlots.Acquire(ctx, 1); err != nil {
			return err
		}
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.pending[e.id] = e
	return nil
}

func (t *table) get(id uint64) (*entry, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if e := t.pending[id]; e != nil {
		return e, nil
	}
	return nil, failure.Violation("entry %d is not on offer", id)
}

func (t *table) remove(e *entry) {
	t.mu.Lock()
	delete(t.pending, e.id)
	t.mu.Unlock()
	t.entrySlots.Release(int64(e.source.Weight()))
	if e.source.Kind == protocol.Directory {
		t.dirSlots.Release(1)
	}
}

// finish notes that no entry follows.
func (t *table) finish() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.finished = true
}

// complete reports whether every entry has been offered and has its result.
func (t *table) complete() bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.finished && len(t.pending) == 0
}

// deliver hands a message to the entry that it is about, which must be of the kind K.
func deliver[K any, M protocol.Message](t *table, id uint64, m M, handle func(K, M) error) error {
	e, err := t.get(id)
	if err != nil {
		return err
	}
	kind, ok := e.kind.(K)
	if !ok {
		return failure.Violation("impossible answer for %q: %T does not fit its kind", e.source.Path, m)
	}
	return handle(kind, m)
}
