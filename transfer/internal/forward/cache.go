package forward

import (
	"container/list"
	"context"
	"slices"

	"github.com/zeebo/blake3"

	"github.com/warp/warp/protocol"
	"github.com/warp/warp/transfer/internal/stamp"
)

const (
	// cacheBytes of frames stay available, here and at the receivers. A receiver that is
	// further behind than that gets frames of its own, read and sealed afresh.
	cacheBytes = 192 << 20
	// maxBytes also counts older frames that slow receivers still wait for. Above it,
	// each session has only leastShares outstanding.
	maxBytes    = 320 << 20
	leastShares = 2
	// pieceCost is the memory that a piece takes in the index.
	pieceCost = 400
)

// A Key names one chunk of one version of a file, as a frame codes it. Sessions
// that ask for equal keys can use each other's frames.
type Key struct {
	Path     string
	Version  stamp.Stamp
	Chunk    uint32
	Features protocol.Features // decide which packings a frame may have
	Coding   protocol.Hash     // zero unless the chunk travels as a patch or a difference
}

// A Frame is sealed by one session, for any number of them.
type Frame struct {
	keys  []Key         // that it was reserved for
	ready chan struct{} // closed by Publish

	// Publish sets these.
	number     uint64
	digest     protocol.Hash
	sealed     []byte
	pieces     map[Key]Piece
	difference bool

	// These are guarded by the group.
	reservations int // sessions that will share it; it cannot be dropped before
	unwritten    int // pieces, counted for every receiver
	told         []*Member
	place        *list.Element // in cache.order; nil once it is dropped
}

// A Piece is a chunk in a frame.
type Piece struct {
	Index int
	Hash  protocol.Hash
}

// Piece waits until the frame is sealed, and finds a chunk that it was reserved for.
// That is missing if it could not be read, or if the session that was to seal it has ended.
func (f *Frame) Piece(ctx context.Context, key Key) (piece Piece, ok bool) {
	select {
	case <-f.ready:
		piece, ok = f.pieces[key]
	case <-ctx.Done():
	}
	return piece, ok
}

func (f *Frame) cost() int { return protocol.SharedCost(len(f.sealed)) + pieceCost*len(f.pieces) }

type cache struct {
	index  map[Key]*Frame    // of frames that are being sealed, or are in order
	order  *list.List        // the frames that sessions may share, oldest first
	frames map[uint64]*Frame // those, and dropped ones that a receiver still waits for
	// The cost of the frames in order, in frames, and of all so far.
	available, held, sealed int
}

func newCache() cache {
	return cache{index: map[Key]*Frame{}, order: list.New(), frames: map[uint64]*Frame{}}
}

// reserve returns the frame that has the first key, or else a new one for all keys that no frame has.
func (c *cache) reserve(keys []Key) (f *Frame, taken []bool, fresh bool) {
	found := c.index[keys[0]]
	if f, fresh = found, found == nil; fresh {
		f = &Frame{ready: make(chan struct{})}
	}
	taken = make([]bool, len(keys))
	seen := map[Key]bool{} // a file that is sent under two names takes a share for each
	for i, key := range keys {
		taken[i] = c.index[key] == found && !seen[key]
		if seen[key] = true; taken[i] && fresh {
			c.index[key], f.keys = f, append(f.keys, key)
		}
	}
	f.reservations++
	return f, taken, fresh
}

// Publish ends the sealing of a fresh frame, whose pieces have the given keys. It
// copies what it needs. With a nil frame it tells the other sessions that none will come.
func (g *Group) Publish(f *Frame, frame *protocol.Frame, keys []Key) {
	defer close(f.ready)
	if frame != nil {
		f.number, f.sealed, f.pieces = frame.Number, slices.Clone(frame.Sealed), map[Key]Piece{}
		f.digest, f.difference = blake3.Sum256(f.sealed), len(frame.Extents) > 0
		for i, piece := range frame.Pieces {
			f.pieces[keys[i]] = Piece{i, piece.Hash}
		}
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	c := &g.cache
	for _, key := range f.keys {
		if _, ok := f.pieces[key]; !ok {
			delete(c.index, key)
		}
	}
	if f.keys = nil; frame == nil {
		return
	}
	f.unwritten, f.place, c.frames[f.number] = len(f.pieces)*g.receivers, c.order.PushBack(f), f
	c.available, c.held, c.sealed = c.available+f.cost(), c.held+f.cost(), c.sealed+f.cost()
	for place := c.order.Front(); place != nil && c.available > cacheBytes; {
		oldest := place.Value.(*Frame)
		place = place.Next()
		g.drop(oldest)
	}
}

// drop takes a frame out of use, unless a session is about to share it.
func (g *Group) drop(f *Frame) {
	if f.reservations > 0 || f.place == nil {
		return
	}
	c := &g.cache
	c.order.Remove(f.place)
	f.place, c.available = nil, c.available-f.cost()
	for key := range f.pieces {
		delete(c.index, key)
	}
	for _, m := range f.told {
		if g.members[m.number] == m {
			m.link.Send(&protocol.Drop{Frame: f.number})
		}
	}
	g.scheduler.Drop(f.number)
	g.free(f)
}

// free forgets a dropped frame once no receiver waits for it.
func (g *Group) free(f *Frame) {
	if c := &g.cache; f != nil && f.place == nil && c.frames[f.number] == f && !g.scheduler.Wanted(f.number) {
		delete(c.frames, f.number)
		c.held -= f.cost()
		f.sealed, f.told = nil, nil
	}
}
