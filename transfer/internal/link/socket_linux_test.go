package link

import (
	"context"
	"io"
	"net"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/warp/warp/internal/testtree"
)

func TestEarlyPacketsAreDiscarded(t *testing.T) {
	socket, err := new(UDP).openSocket("127.0.0.1:0", true)
	testtree.Must(t, err)
	defer socket.Close()
	_, err = socket.WriteTo([]byte("early"), socket.LocalAddr())
	testtree.Must(t, err)
	raw, err := socket.(syscall.Conn).SyscallConn()
	testtree.Must(t, err)
	packet := make([]byte, 9)
	testtree.Must(t, raw.Read(func(fd uintptr) bool { // until the packet is queued
		_, _, err := syscall.Recvfrom(int(fd), packet, syscall.MSG_PEEK)
		return err == nil
	}))
	discardEarlyPackets(socket)
	_, err = socket.WriteTo([]byte("late"), socket.LocalAddr())
	testtree.Must(t, err)
	if n, _, err := socket.ReadFrom(packet); string(packet[:n]) != "late" {
		t.Errorf("read %q: %v", packet[:n], err)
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
