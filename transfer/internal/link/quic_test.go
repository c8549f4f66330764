package link

import (
	"net"
	"testing"
	"time"

	"github.com/quic-go/quic-go"

	"github.com/warp/warp/internal/testtree"
)

func TestIncomingConnectionsAreBounded(t *testing.T) {
	var ends [2]*quic.Transport
	var udp [2]UDP
	for i := range ends {
		socket, err := udp[i].openSocket("127.0.0.1:0", false)
		testtree.Must(t, err)
		ends[i] = udp[i].transport(socket)
		defer closeTransport(ends[i])
	}
	_, err := ends[0].Listen(serverTLS, quicConfig)
	testtree.Must(t, err)
	dial := func(to net.Addr) (*quic.Conn, error) { return ends[1].Dial(t.Context(), to, clientTLS, quicConfig) }

	udp[0].incoming.Store(maxQUICConnections - 1)
	last, err := dial(ends[0].Conn.LocalAddr())
	testtree.Must(t, err)
	if _, err := dial(ends[0].Conn.LocalAddr()); err == nil {
		t.Error("one too many was accepted")
	}
	testtree.Must(t, last.CloseWithError(0, ""))
	for start := time.Now(); udp[0].incoming.Load() != maxQUICConnections-1; time.Sleep(retryPause) {
		if time.Since(start) > time.Minute {
			t.Fatalf("%d connections still count", udp[0].incoming.Load())
		}
	}
}
