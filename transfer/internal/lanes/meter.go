package lanes

import (
	"sync"
	"sync/atomic"
	"time"
)

// A meter measures the lanes of one transport.
type meter struct {
	delivered, receipts, busyReceipts atomic.Int64

	mu        sync.Mutex
	writers   int // lanes that are writing, or waiting for receipts
	since     time.Time
	writeTime time.Duration // summed over the lanes
}

func (m *meter) startWrite() { m.addWriters(1) }
func (m *meter) endWrite()   { m.addWriters(-1) }

func (m *meter) addWriters(count int) {
	m.mu.Lock()
	defer m.mu.Unlock()
	now := time.Now()
	if m.writers > 0 {
		m.writeTime += now.Sub(m.since) * time.Duration(m.writers)
	}
	m.since, m.writers = now, m.writers+count
}

// endRound returns what has been added since the last call.
func (m *meter) endRound() (delivered int64, writeTime time.Duration) {
	m.addWriters(0)
	m.mu.Lock()
	defer m.mu.Unlock()
	writeTime, m.writeTime = m.writeTime, 0
	return m.delivered.Swap(0), writeTime
}

// Receipts counts the receipts that have come, and those in which the receiver
// said that it was busy.
type Receipts struct{ All, Busy int64 }

// BusySince reports whether the receiver, not the lanes, has held the frames up since before.
func (r Receipts) BusySince(before Receipts) bool {
	return 3*(r.Busy-before.Busy) > r.All-before.All
}

// Receipts returns the counts so far.
func (o *Outbox) Receipts() (r Receipts) {
	for i := range o.meters {
		r.All += o.meters[i].receipts.Load()
		r.Busy += o.meters[i].busyReceipts.Load()
	}
	return r
}
