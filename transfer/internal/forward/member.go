package forward

import (
	"net/netip"
	"slices"
	"time"

	"github.com/warp/warp/protocol"
	"github.com/warp/warp/transfer/internal/failure"
	"github.com/warp/warp/transfer/internal/lanes"
	"github.com/warp/warp/transfer/internal/link"
	"github.com/warp/warp/transfer/internal/schedule"
	"github.com/warp/warp/transfer/internal/session"
)

// A Member is one session's place in a group.
type Member struct {
	*Group
	number    uint64
	session   *session.Session
	link      *link.Link
	addresses []netip.AddrPort
	outbox    *lanes.Outbox

	// These are guarded by the group.
	introduced map[uint64]bool // members whose addresses this one has been told
	shares     map[uint64]share
	lastShare  uint64
	window     int // reservations and shares outstanding
}

type share struct {
	frame  *Frame
	pieces int
	length int64
}

// Welcome adds the receiver of a session that has not begun. The caller calls Start
// once the receiver has accepted, and Leave after the session.
func (g *Group) Welcome(s *session.Session, join *protocol.Join) *Member {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.lastMember++
	m := &Member{
		Group: g, number: g.lastMember, session: s, link: s.Link, addresses: join.Addresses,
		introduced: map[uint64]bool{}, shares: map[uint64]share{},
	}
	g.members[m.number] = m
	g.scheduler.Add(m.number, s.Link.RTT, len(join.Addresses) > 0)
	s.Link.Send(&protocol.Welcome{Key: g.key, Member: m.number, Limit: g.memberLimit})
	return m
}

// Start gives the member the outbox through which the sender's own copies go.
func (m *Member) Start(outbox *lanes.Outbox) { m.outbox = outbox }

// Leave removes the member. Receivers that were fetching from it turn to others.
func (m *Member) Leave() {
	m.mu.Lock()
	defer m.mu.Unlock()
	delete(m.members, m.number)
	m.scheduler.Remove(m.number)
	for _, s := range m.shares {
		m.free(s.frame)
	}
	m.reschedule()
}

// Reserve waits until the receiver can take another frame, and returns the one for the first key,
// with the keys that it covers. If the frame is fresh, the caller seals it and calls Publish.
// Share must follow in any case.
func (m *Member) Reserve(keys []Key) (f *Frame, taken []bool, fresh bool, err error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	err = m.waitUntil(m.session.Ctx, func() bool {
		if m.cache.index[keys[0]] != nil {
			return m.window < protocol.MaxShares
		}
		return !m.gathering() && (m.window < leastShares || m.window < m.freshWindow() && m.cache.held < maxBytes)
	})
	if err != nil {
		return nil, nil, false, err
	}
	m.window++
	f, taken, fresh = m.cache.reserve(keys)
	return f, taken, fresh, nil
}

// freshWindow is small for a receiver that is far behind, whose frames push the others' out of the cache.
func (m *Member) freshWindow() int {
	if m.behind() {
		return protocol.MaxShares / 4
	}
	return protocol.MaxShares
}

func (m *Member) behind() bool { return m.mostDone-m.session.Counts.Done.Load() > cacheBytes }

// Share ends a reservation, and has the receiver store the given pieces, which may be none. length is their content.
func (m *Member) Share(f *Frame, pieces []protocol.SharedPiece, length int64) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if f.reservations--; len(pieces) == 0 {
		m.window--
		m.changed.Broadcast()
		return
	}
	m.lastShare++
	m.shares[m.lastShare] = share{f, len(pieces), length}
	m.link.Send(&protocol.Share{Number: m.lastShare, Frame: f.number, Size: len(f.sealed), Digest: f.digest, Pieces: pieces})
	if !slices.Contains(f.told, m) {
		f.told = append(f.told, m)
		m.scheduler.Want(m.number, f.number, len(f.sealed), m.behind())
		m.reschedule()
	}
}

// Written handles the answer to a Share.
func (m *Member) Written(message *protocol.Written) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	s, ok := m.shares[message.Share]
	if !ok {
		return failure.Violation("share %d is not outstanding", message.Share)
	}
	delete(m.shares, message.Share)
	m.window--
	m.mostDone = max(m.mostDone, m.session.Counts.Done.Add(s.length))
	if m.session.Report.Moved.Add(s.length); s.frame.difference {
		m.session.Report.Delta.Add(s.length)
	}
	// Fetched has said so already, unless the receiver is out to make the sender keep every frame.
	m.scheduler.Finish(schedule.Copy{Frame: s.frame.number, From: m.number, To: m.number}, protocol.FetchOK, time.Now())
	m.free(s.frame)
	if s.frame.unwritten -= s.pieces; s.frame.unwritten <= 0 {
		m.drop(s.frame)
	}
	m.changed.Broadcast()
	return nil
}

// Fetched handles the end of a copy to the receiver.
func (m *Member) Fetched(message *protocol.Fetched) {
	if message.Member == schedule.Sender {
		// A lane that failed may have brought the frame twice, and only the first answer counts.
		if _, err := m.outbox.Ack(message.Frame | protocol.SharedFrame); err != nil {
			return
		}
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	m.scheduler.Finish(schedule.Copy{Frame: message.Frame, From: message.Member, To: m.number}, message.Outcome, time.Now())
	m.free(m.cache.frames[message.Frame])
	m.reschedule()
}

// Linger keeps a receiver that has everything for a moment, while others need its last frames.
func (m *Member) Linger() {
	m.mu.Lock()
	defer m.mu.Unlock()
	deadline := time.Now().Add(m.scheduler.Stay())
	_ = m.waitUntil(m.session.Ctx, func() bool { // the session reports its own end
		return time.Now().After(deadline) || !m.scheduler.Needed(m.number, time.Now())
	})
}

// upload puts a frame on the session's lanes.
func (m *Member) upload(sealed []byte) {
	go func() {
		if m.outbox.Reserve() != nil {
			return
		}
		buffer, err := m.session.Engine.Buffer(m.session.Ctx)
		if err != nil {
			m.session.End(err)
			return
		}
		buffer = buffer[:copy(buffer, sealed)]
		m.outbox.Put(toggleShared(buffer), buffer, 0)
	}()
}

// fetch has the receiver get a frame from another.
func (m *Member) fetch(frame uint64, source *Member) {
	message := &protocol.Fetch{Frame: frame, Member: source.number}
	if !m.introduced[source.number] {
		m.introduced[source.number], message.Addresses = true, source.addressesFor(m)
	}
	m.link.Send(message)
}

// addressesFor lists where another receiver may reach m, first where the sender sees it.
func (m *Member) addressesFor(other *Member) []netip.AddrPort {
	seen := m.link.PeerHost()
	first := netip.AddrPortFrom(seen, m.addresses[0].Port())
	if seen.IsLoopback() && other.link.PeerHost().IsLoopback() {
		return []netip.AddrPort{first}
	}
	var addresses []netip.AddrPort
	for _, a := range append([]netip.AddrPort{first}, m.addresses...) {
		if a.Addr().IsGlobalUnicast() && !slices.Contains(addresses, a) && len(addresses) < protocol.MaxMemberAddresses {
			addresses = append(addresses, a)
		}
	}
	return addresses
}
