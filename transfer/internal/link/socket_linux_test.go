package link

import (
	"context"
	"errors"
	"io"
	"net"
	"os"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/warp/warp/internal/testtree"
)

func TestEarlyPacketsAreDiscarded(t *testing.T) {
	socket, err := new(UDP).openSocket("127.0.0.1:0", true)
	testtree.Must(t, err)
	defer socket.Close()
	for _, packet := range []string{"early", "early"} {
		_, err = socket.WriteTo([]byte(packet), socket.LocalAddr())
		testtree.Must(t, err)
	}
	time.Sleep(50 * time.Millisecond)
	discardEarlyPackets(socket)
	testtree.Must(t, socket.SetReadDeadline(time.Now().Add(50*time.Millisecond)))
	if n, _, err := socket.ReadFrom(make([]byte, 9)); !errors.Is(err, os.ErrDeadlineExceeded) {
		t.Errorf("read %d bytes: %v", n, err)
	}
}

// BenchmarkBareQUIC is the ceiling for --transport quic: eight quic-go
// connections on loopback, each with sockets of its own, and nothing else to do.
func BenchmarkBareQUIC(b *testing.B) {
	udp := &UDP{Notify: func(message string) { b.Log(message) }}
	ctx, cancel := context.WithTimeout(b.Context(), 3*time.Second)
	defer cancel()
	var received atomic.Int64
	var lanes sync.WaitGroup
	start := time.Now()
	for range 8 {
		socket, err := udp.openSocket("127.0.0.1:0", false)
		testtree.Must(b, err)
		transport := udp.transport(socket)
		defer closeTransport(transport)
		listener, err := transport.Listen(serverTLS, quicConfig)
		testtree.Must(b, err)
		conn, err := udp.dial(ctx, transport.Conn.LocalAddr().(*net.UDPAddr).AddrPort())
		testtree.Must(b, err)
		context.AfterFunc(ctx, func() { conn.Close() })
		lanes.Go(func() {
			for data, err := make([]byte, 1<<20), error(nil); err == nil; {
				_, err = conn.Write(data)
			}
		})
		accepted, err := listener.Accept(ctx)
		testtree.Must(b, err)
		stream, err := accepted.AcceptStream(ctx)
		testtree.Must(b, err)
		context.AfterFunc(ctx, func() { stream.CancelRead(0) })
		lanes.Go(func() {
			for data, n, err := make([]byte, 1<<20), 0, error(nil); err == nil; received.Add(int64(n)) {
				n, err = io.ReadFull(stream, data)
			}
		})
	}
	lanes.Wait()
	b.ReportMetric(float64(received.Load())/time.Since(start).Seconds()/1e9, "GB/s")
}
