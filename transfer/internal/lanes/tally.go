package lanes

import (
	"sync/atomic"

	"github.com/warp/warp/protocol"
)

// A Tally counts the bytes of frames that each transport has carried.
type Tally [protocol.TCP + 1]atomic.Int64

// Total returns the bytes that all transports have carried.
func (t *Tally) Total() int64 {
	return t[protocol.QUIC].Load() + t[protocol.TCP].Load()
}

// String names the transport that carried the most, and is empty if none was used.
func (t *Tally) String() string {
	switch quic, total := t[protocol.QUIC].Load(), t.Total(); {
	case total == 0:
		return ""
	case 2*quic > total:
		return "QUIC"
	default:
		return "TCP"
	}
}
