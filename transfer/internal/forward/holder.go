package forward

import (
	"cmp"
	"context"
	"encoding/binary"
	"slices"
	"sync"
	"time"

	"github.com/zeebo/blake3"

	"github.com/warp/warp/protocol"
	"github.com/warp/warp/transfer/internal/failure"
	"github.com/warp/warp/transfer/internal/schedule"
	"github.com/warp/warp/transfer/internal/session"
)

const (
	// shareTimeout is how long a frame on a lane waits for its Share, which it may overtake.
	shareTimeout = time.Second
	// maxFetches leaves room for those from receivers that have left.
	maxFetches = 4 * protocol.MaxShares
	// maxFreed frames are still known by their digests, since the sender's copy may come long after a receiver's.
	maxFreed = 4096
)

// A Holder is a receiver's side of a fleet, for one session.
type Holder struct {
	// Key opens the fleet's frames. It is set by Welcome.
	Key protocol.Key
	// Ready yields each share once its frame is here and has the sender's digest.
	Ready *session.Queue[Delivery]

	session *session.Session
	send    func(protocol.Message)
	server  *server
	client  *client // nil before Welcome
	limit   int64

	mu       sync.Mutex
	frames   map[uint64]*heldFrame
	freed    []protocol.Hash // the oldest first
	cost     int
	shares   int // not yet written
	fetches  int
	newFrame chan struct{} // closed and replaced by each Share of a new frame
}

// A Delivery is a share with its frame, which must not be changed. Holder.Written must follow.
type Delivery struct {
	*protocol.Share
	Sealed []byte
}

type heldFrame struct {
	size    int
	digest  protocol.Hash
	sealed  []byte // nil until it has come
	waiting []*protocol.Share
	shares  int // not yet written
	dropped bool
}

// Join answers an invitation. out is the destination. Unless forwards is set, all frames come from the sender.
// limit is the most bytes a second to forward, or 0.
func Join(s *session.Session, out string, forwards bool, limit int64) *Holder {
	h := &Holder{Ready: session.NewQueue[Delivery](), session: s, send: s.Link.Send, limit: limit, frames: map[uint64]*heldFrame{}, newFrame: make(chan struct{})}
	join := identify(out)
	if forwards {
		var err error
		if h.server, err = listen(s.Ctx, h.sealed); err != nil {
			s.Report.Notice("cannot forward to the other receivers: " + err.Error())
		} else {
			join.Addresses = h.server.addresses()
		}
	}
	s.Link.Send(join)
	return h
}

// Handle takes the sender's messages that concern the fleet, and reports false for any other.
func (h *Holder) Handle(m protocol.Message) (handled bool, err error) {
	if welcome, ok := m.(*protocol.Welcome); ok != (h.client == nil) {
		return true, failure.Violation("%T out of turn", m)
	} else if ok {
		h.welcome(welcome)
		return true, nil
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	switch m := m.(type) {
	case *protocol.Share:
		return true, h.share(m)
	case *protocol.Fetch:
		h.fetch(m)
	case *protocol.Drop:
		if f := h.frames[m.Frame]; f != nil {
			f.dropped = true
			h.free(m.Frame)
		}
	default:
		return false, nil
	}
	return true, nil
}

func (h *Holder) welcome(m *protocol.Welcome) {
	h.Key, h.client = m.Key, newClient(h.session.Ctx, m.Key)
	if h.server != nil {
		h.server.start(memberSecret(m.Key, m.Member), cmp.Or(h.limit, m.Limit))
	}
}

func (h *Holder) share(m *protocol.Share) error {
	f := h.frames[m.Frame]
	if f == nil {
		f = &heldFrame{size: m.Size, digest: m.Digest}
		h.frames[m.Frame], h.cost = f, h.cost+protocol.SharedCost(m.Size)
		close(h.newFrame)
		h.newFrame = make(chan struct{})
	}
	if h.shares++; h.shares > protocol.MaxShares || h.cost > protocol.MaxSharedBytes {
		return failure.Violation("more shared frames at once than the limit")
	}
	if f.shares++; f.sealed == nil {
		f.waiting = append(f.waiting, m)
	} else {
		h.Ready.Push(Delivery{m, f.sealed})
	}
	return nil
}

func (h *Holder) fetch(m *protocol.Fetch) {
	h.client.introduce(m.Member, m.Addresses)
	reply := &protocol.Fetched{Frame: m.Frame, Member: m.Member}
	switch f := h.frames[m.Frame]; {
	case f == nil || f.sealed != nil: // it has come by another way
	case h.fetches == maxFetches || h.server == nil:
		reply.Outcome = protocol.FetchUnreachable
	default:
		h.fetches++
		h.session.Go(func() error {
			sealed, outcome := h.client.fetch(m.Member, m.Frame, f.size)
			h.session.Report.Wire[protocol.TCP].Add(int64(len(sealed)))
			if reply.Outcome = outcome; outcome == protocol.FetchOK && blake3.Sum256(sealed) != f.digest {
				reply.Outcome = protocol.FetchWrong
			}
			h.mu.Lock()
			defer h.mu.Unlock()
			h.fetches--
			h.arrived(f, sealed, reply)
			return nil
		})
		return
	}
	h.send(reply)
}

// arrived answers for a copy, and keeps its frame if that is good.
func (h *Holder) arrived(f *heldFrame, sealed []byte, reply *protocol.Fetched) {
	h.send(reply)
	if reply.Outcome != protocol.FetchOK || f.sealed != nil {
		return
	}
	for _, m := range f.waiting {
		h.Ready.Push(Delivery{m, sealed})
	}
	f.sealed, f.waiting = sealed, nil
}

// IsShared reports whether a frame from a lane is one of the fleet's.
func IsShared(sealed []byte) bool {
	return binary.LittleEndian.Uint64(sealed[8:])&protocol.SharedFrame != 0
}

// toggleShared changes a frame's number to or from its form on a lane, and returns it.
func toggleShared(sealed []byte) uint64 {
	number := binary.LittleEndian.Uint64(sealed[8:]) ^ protocol.SharedFrame
	binary.LittleEndian.PutUint64(sealed[8:], number)
	return number
}

// FromSender takes a copy of a shared frame that has come on a lane. It fails with
// protocol.ErrForged if that is damaged or unknown, and the lane must then be closed.
func (h *Holder) FromSender(lane []byte) error {
	sealed := slices.Clone(lane)
	number := toggleShared(sealed)
	digest := protocol.Hash(blake3.Sum256(sealed))
	f, freed := h.await(number, digest)
	reply := &protocol.Fetched{Frame: number, Member: schedule.Sender}
	h.mu.Lock()
	defer h.mu.Unlock()
	switch {
	case freed:
		h.send(reply)
	case f == nil: // it is early or very late; or its number is damaged, and the sender waits for an answer
		reply.Outcome = protocol.FetchMissing
		h.send(reply)
		return protocol.ErrForged
	case f.digest != digest:
		return protocol.ErrForged
	default:
		h.arrived(f, sealed, reply)
	}
	return nil
}

// await waits a little for the frame's Share, unless the frame has been stored and freed already.
func (h *Holder) await(number uint64, digest protocol.Hash) (f *heldFrame, freed bool) {
	ctx, cancel := context.WithTimeout(h.session.Ctx, shareTimeout)
	defer cancel()
	for {
		h.mu.Lock()
		f, newFrame := h.frames[number], h.newFrame
		freed := f == nil && slices.Contains(h.freed, digest)
		h.mu.Unlock()
		if f != nil || freed || ctx.Err() != nil {
			return f, freed
		}
		select {
		case <-newFrame:
		case <-ctx.Done():
		}
	}
}

// Written tells the sender that a delivery's pieces are written.
func (h *Holder) Written(d Delivery) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.shares--
	h.frames[d.Frame].shares--
	h.free(d.Frame)
	h.send(&protocol.Written{Share: d.Number})
}

func (h *Holder) free(number uint64) {
	if f := h.frames[number]; f.dropped && f.shares == 0 {
		delete(h.frames, number)
		h.cost -= protocol.SharedCost(f.size)
		h.freed = append(h.freed[max(len(h.freed)-maxFreed+1, 0):], f.digest)
	}
}

// sealed returns a frame for another receiver, or nil.
func (h *Holder) sealed(number uint64) []byte {
	h.mu.Lock()
	defer h.mu.Unlock()
	if f := h.frames[number]; f != nil {
		return f.sealed
	}
	return nil
}
