package lanes

import (
	"fmt"
	"sync/atomic"

	"github.com/warp/warp/protocol"
)

// A Tally counts the bytes of frames that each transport has carried.
type Tally [protocol.TCP + 1]atomic.Int64

// Total returns the bytes that all transports have carried.
func (t *Tally) Total() int64 {
	return t[protocol.QUIC].Load() + t[protocol.TCP].Load()
}

// String names the transports that were used, and is empty if none was.
func (t *Tally) String() string {
	switch quic, total := t[protocol.QUIC].Load(), t.Total(); {
	case total == 0:
		return ""
	case quic == total:
		return "QUIC"
	case quic == 0:
		return "TCP"
	default:
		return fmt.Sprintf("%d%% QUIC, %d%% TCP", 100*quic/total, 100-100*quic/total)
	}
}
