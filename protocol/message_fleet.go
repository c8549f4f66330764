package protocol

import (
	"encoding/binary"
	"math"
	"net/netip"
)

// Limits of a fleet: the receivers of one sender, which forward frames to each other.
const (
	MaxReceivers       = 1024
	MaxMemberAddresses = 16
	MaxShares          = 64        // Share messages that Written has not answered
	MaxSharedBytes     = 384 << 20 // SharedCost of the frames that a receiver holds or expects
)

// SharedFrame is set in the number of a fleet's frame while it is on a lane.
// That tells it from a frame sealed under the session's own key.
const SharedFrame = 1 << 62

// SharedCost returns what a frame of the given size counts towards MaxSharedBytes.
func SharedCost(size int) int { return size + 16<<10 }

// Invite comes before Manifest, and asks a receiver to join a fleet.
type Invite struct{}

func (*Invite) fields(*wire) {}

// Join answers Invite.
type Join struct {
	Name      string           // of the host, for people
	Identity  Hash             // the same after a restart
	Addresses []netip.AddrPort // where the receiver serves frames to the others
}

func (m *Join) fields(w *wire) {
	w.text("host name", &m.Name, 255)
	w.hash(&m.Identity)
	w.addresses(&m.Addresses)
}

// Welcome answers Join.
type Welcome struct {
	Key    Key    // seals the fleet's frames
	Member uint64 // the receiver's number, which no other session has had
	Limit  int64  // bytes a second that the receiver may forward; 0 leaves it to the receiver
}

func (m *Welcome) fields(w *wire) {
	w.hash((*Hash)(&m.Key))
	w.uint64(&m.Member)
	number(w, "limit", &m.Limit, math.MaxInt64)
}

// Share tells a receiver to store pieces of one of the fleet's frames once it has that frame.
type Share struct {
	Number uint64 // of this message
	Frame  uint64
	Size   int
	Digest Hash // of the sealed frame. Every receiver has the key, so the tag proves nothing
	Pieces []SharedPiece
}

// A SharedPiece says what a piece of a frame is in this session, whose entries may
// be numbered otherwise than those of the session that sealed the frame.
type SharedPiece struct {
	Index int // in the frame
	Entry uint64
}

func (m *Share) fields(w *wire) {
	w.uint64(&m.Number)
	number(w, "frame number", &m.Frame, SharedFrame-1)
	if number(w, "frame size", &m.Size, MaxFrameSize); m.Size < MinFrameSize {
		w.fail("frame of %d bytes", m.Size)
	}
	w.hash(&m.Digest)
	list(w, "piece", &m.Pieces, MaxPieces, func(p *SharedPiece) {
		number(w, "piece index", &p.Index, MaxPieces-1)
		w.uint64(&p.Entry)
	})
}

// Written answers Share.
type Written struct {
	Share uint64
}

func (m *Written) fields(w *wire) { w.uint64(&m.Share) }

// Fetch tells a receiver to get a frame from another.
type Fetch struct {
	Frame     uint64
	Member    uint64
	Addresses []netip.AddrPort // the member's, in the first Fetch that names it
}

func (m *Fetch) fields(w *wire) {
	w.uint64(&m.Frame)
	w.uint64(&m.Member)
	w.addresses(&m.Addresses)
}

// A FetchOutcome is how a Fetch ended.
type FetchOutcome uint8

// The outcomes.
const (
	FetchOK          FetchOutcome = iota
	FetchMissing                  // the member does not have the frame
	FetchUnreachable              // the connection failed or stalled
	FetchWrong                    // the bytes did not have the frame's digest
)

// Fetched answers Fetch, or with Member 0 a frame of the fleet that came on a lane.
type Fetched struct {
	Frame   uint64
	Member  uint64
	Outcome FetchOutcome
}

func (m *Fetched) fields(w *wire) {
	w.uint64(&m.Frame)
	w.uint64(&m.Member)
	number(w, "outcome", &m.Outcome, FetchWrong)
}

// Drop tells a receiver that nobody needs its copy of a frame any more.
type Drop struct {
	Frame uint64
}

func (m *Drop) fields(w *wire) { w.uint64(&m.Frame) }

// addresses codes each as 16 bytes of IPv6 or IPv4-mapped address and a big-endian port.
func (w *wire) addresses(values *[]netip.AddrPort) {
	list(w, "address", values, MaxMemberAddresses, func(a *netip.AddrPort) {
		if w.decoding {
			field := w.take(18)
			*a = netip.AddrPortFrom(netip.AddrFrom16([16]byte(field)).Unmap(), binary.BigEndian.Uint16(field[16:]))
			return
		}
		ip := a.Addr().As16()
		w.data = binary.BigEndian.AppendUint16(append(w.data, ip[:]...), a.Port())
	})
}
