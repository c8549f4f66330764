// Package forward gets each frame of a fleet to all its receivers, with one upload from the sender.
//
// Every receiver has an ordinary session with the sender. Only sealed frames are shared:
//
//  1. Member.Reserve finds the frame that holds a chunk, or has the session seal a new one under the group's key.
//  2. Member.Share tells the receiver the frame's digest, and which of its pieces to store.
//  3. Group.Run has the receiver fetch it from another, or puts it on the session's own lanes.
//  4. The receiver's Holder checks the digest, has the pieces stored, and serves the frame to others.
//  5. Group.drop ends that, once all have stored the frame or newer ones need its memory.
//
// The sender has a Group, with a Member for each session. Each receiver has a Holder.
package forward

import (
	"context"
	"crypto/rand"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"github.com/warp/warp/accel"
	"github.com/warp/warp/protocol"
	"github.com/warp/warp/transfer/internal/lanes"
	"github.com/warp/warp/transfer/internal/schedule"
)

const (
	// tick is how often the scheduler looks for late copies.
	tick = 10 * time.Millisecond
	// While receivers keep coming at less than gatherTime apart, the first stop after
	// gatherBytes, so that the last find every frame still in memory.
	gatherTime  = time.Second
	gatherBytes = cacheBytes / 3
)

// A Group is the sender's side of a fleet. It is safe for concurrent use.
type Group struct {
	// Sealer is the only one that the group's key ever has, so no nonce seals two payloads.
	Sealer *accel.Sealer
	// Limiter is shared by all of the sender's lanes. It is nil without a limit.
	Limiter *rate.Limiter
	// Hashes are those that sessions have computed to check what their receivers have.
	Hashes Hashes

	key         protocol.Key
	receivers   int
	memberLimit int64
	wake        chan struct{} // holds a token while the scheduler has something new to look at

	mu          sync.Mutex
	changed     sync.Cond
	scheduler   *schedule.Scheduler
	members     map[uint64]*Member
	lastMember  uint64
	cache       cache
	mostDone    int64 // the most content that any receiver has
	arrivals    int
	lastArrival time.Time
}

// NewGroup returns a group for the given number of receivers. limit is the sender's upload
// in bytes a second, and memberLimit each receiver's; 0 sets none.
func NewGroup(receivers int, limit, memberLimit int64) *Group {
	g := &Group{
		Limiter: lanes.NewLimiter(limit), receivers: receivers, memberLimit: memberLimit, wake: make(chan struct{}, 1),
		scheduler: schedule.New(), members: map[uint64]*Member{}, cache: newCache(),
	}
	rand.Read(g.key[:])
	g.Sealer, g.changed.L = accel.NewSealer(g.key), &g.mu
	return g
}

// Window cuts a receiver's window to its part of the engine's buffers, which all sessions use.
func (g *Group) Window(window int) int {
	const least = 4
	return min(window, max(protocol.MaxWindow/g.receivers, least))
}

// Arrived notes that a receiver has come or has failed to, so that the others need not wait for it.
func (g *Group) Arrived() {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.arrivals++
	g.lastArrival = time.Now()
}

func (g *Group) gathering() bool {
	return g.arrivals < g.receivers && g.cache.sealed >= gatherBytes && g.cache.sealed < cacheBytes && time.Since(g.lastArrival) < gatherTime
}

// Run starts the copies that the scheduler chooses, until ctx ends.
func (g *Group) Run(ctx context.Context) {
	ticker := time.NewTicker(tick)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-g.wake:
		case <-ticker.C:
			g.changed.Broadcast() // some waits end with time
		}
		g.mu.Lock()
		for _, c := range g.scheduler.Next(time.Now()) {
			if to := g.members[c.To]; c.From == schedule.Sender {
				to.upload(g.cache.frames[c.Frame].sealed)
			} else {
				to.fetch(c.Frame, g.members[c.From])
			}
		}
		g.mu.Unlock()
	}
}

func (g *Group) reschedule() {
	select {
	case g.wake <- struct{}{}:
	default:
	}
}

// waitUntil is called with g.mu held. Run's ticks end a wait whose ctx has ended.
func (g *Group) waitUntil(ctx context.Context, condition func() bool) error {
	for !condition() && ctx.Err() == nil {
		g.changed.Wait()
	}
	return ctx.Err()
}
