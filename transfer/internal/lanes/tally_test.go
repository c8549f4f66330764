package lanes

import (
	"testing"

	"github.com/warp/warp/protocol"
)

func TestATallyNamesOneTransport(t *testing.T) {
	for want, bytes := range map[string][2]int64{"": {0, 0}, "TCP": {1, 1000}, "QUIC": {600, 400}} {
		var tally Tally
		tally[protocol.QUIC].Store(bytes[0])
		tally[protocol.TCP].Store(bytes[1])
		if got := tally.String(); got != want {
			t.Errorf("%v: got %q, want %q", bytes, got, want)
		}
	}
}
