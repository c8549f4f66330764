package transfer

import (
	"sync"
	"sync/atomic"
	"time"

	"github.com/warp/warp/protocol"
)

// A load measures how long an end's own work held the transfer up.
type load struct {
	engine, disk timer // summed over the workers

	mu      sync.Mutex
	waiters int
	since   time.Time
	full    time.Duration // while someone waited for a worker
}

type timer struct{ total atomic.Int64 }

// since adds the time that has passed since start.
func (t *timer) since(start time.Time) {
	t.total.Add(int64(time.Since(start)))
}

func (l *load) waitForRoom() (done func()) {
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

// delays divides the time in which all workers were busy by what they did.
func (l *load) delays() (engine, disk time.Duration) {
	l.mu.Lock()
	defer l.mu.Unlock()
	engineTime, diskTime := float64(l.engine.total.Load()), float64(l.disk.total.Load())
	engine = time.Duration(float64(l.full) * engineTime / max(engineTime+diskTime, 1))
	return engine, l.full - engine
}

// bottleneck names the end that was busy for most of the time, or else the link.
func bottleneck(elapsed time.Duration, sender *load, receiver *protocol.Done) protocol.Bottleneck {
	engine, disk := sender.delays()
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
