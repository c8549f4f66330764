package session

import (
	"sync"
	"sync/atomic"
	"time"

	"github.com/warp/warp/protocol"
)

// A Load measures how long an end's own work held the transfer up.
type Load struct {
	Engine, Disk Timer // summed over the workers

	mu      sync.Mutex
	waiters int
	since   time.Time
	full    time.Duration // while someone waited for a worker
}

// A Timer adds up the time of many goroutines.
type Timer struct{ total atomic.Int64 }

// Since adds the time that has passed since start.
func (t *Timer) Since(start time.Time) {
	t.total.Add(int64(time.Since(start)))
}

func (l *Load) waitForWorker() (done func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.waiters++; l.waiters == 1 {
		l.since = time.Now()
	}
	return func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		if l.waiters--; l.waiters == 0 {
			l.full += time.Since(l.since)
		}
	}
}

// Delays divides the time in which all workers were busy by what they did.
func (l *Load) Delays() (engine, disk time.Duration) {
	l.mu.Lock()
	defer l.mu.Unlock()
	engineTime, diskTime := float64(l.Engine.total.Load()), float64(l.Disk.total.Load())
	engine = time.Duration(float64(l.full) * engineTime / max(engineTime+diskTime, 1))
	return engine, l.full - engine
}

// Bottleneck names the end that was busy for most of the time, or else the link. l is the sender's.
func (l *Load) Bottleneck(elapsed time.Duration, receiver *protocol.Done) protocol.Bottleneck {
	engine, disk := l.Delays()
	switch own, peer := engine+disk, receiver.Engine+receiver.Disk; {
	case max(own, peer) < elapsed/3:
		return protocol.Link
	case own > peer && engine > disk:
		return protocol.SenderEngine
	case own > peer:
		return protocol.SenderDisk
	case receiver.Engine > receiver.Disk:
		return protocol.ReceiverEngine
	}
	return protocol.ReceiverDisk
}
