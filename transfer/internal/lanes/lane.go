package lanes

import (
	"net"
	"time"
)

// LongLink is the round trip from which a link counts as long. Below it, busy
// processors delay packets as much as a queue does, and a loss costs little.
const LongLink = 10 * time.Millisecond

// A Lane is a byte stream between the two ends.
type Lane interface {
	net.Conn
	// Stats returns zeros if the lane cannot see the path to the peer, as through ssh or a relay.
	Stats() Stats
	// PeerSilent reports whether nothing comes from the peer on the control channel either.
	PeerSilent() bool
}

// Stats is what a lane's transport knows of its path.
type Stats struct {
	Sent, Lost int64         // packets so far
	PacketSize int64         // bytes of the stream in a full one
	RTT        time.Duration // smoothed
}

// A receipt is the count of bytes that the receiver has read from the lane. Its
// top bit says that the receiver, not the lane, is what holds the next ones up.
const (
	receiptSize = 8
	receiptBusy = 1 << 63
)

// stallTimeout, and a few round trips, is how long a lane may owe a receipt while the peer is heard.
const stallTimeout = 2 * time.Second
