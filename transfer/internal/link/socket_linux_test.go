package link

import (
	"bytes"
	"context"
	"encoding/binary"
	"io"
	"net"
	"slices"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"golang.org/x/net/ipv4"
	"golang.org/x/sys/unix"

	"github.com/warp/warp/internal/sample"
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

func TestJoinedBatchesKeepTheirPacketsAndOrder(t *testing.T) {
	var ends [2]*socket
	for i := range ends {
		conn, err := (&UDP{Notify: func(message string) { t.Log(message) }}).openSocket("127.0.0.1:0", false)
		testtree.Must(t, err)
		defer conn.Close()
		ends[i] = conn.(*socket)
	}
	to := ends[1].LocalAddr().(*net.UDPAddr)
	testtree.Must(t, ends[1].SetReadDeadline(time.Now().Add(time.Minute)))
	type batch struct{ size, segment int }
	full, smaller := batch{14 * 1452, 1452}, batch{17 * 1200, 1200}
	// Those that end in a full batch leave it to the timer.
	for _, batches := range [][]batch{{full}, {full, full, full, full}, {full, {2000, 1452}, full}, {full, smaller, {90, 1200}}, {smaller, smaller, smaller}} {
		var packets [][]byte
		for i, b := range batches {
			data := make([]byte, b.size)
			sample.Random(data, uint64(i))
			packets = slices.AppendSeq(packets, slices.Chunk(slices.Clone(data), b.segment))
			_, _, err := ends[0].WriteMsgUDP(data, segmentControl(t, b.segment), to)
			testtree.Must(t, err)
			clear(data) // quic-go uses its buffer again
		}
		for i, want := range packets {
			got := []ipv4.Message{{Buffers: [][]byte{make([]byte, 1500)}}}
			if _, err := ends[1].ReadBatch(got, 0); err != nil || !bytes.Equal(got[0].Buffers[0][:got[0].N], want) {
				t.Fatalf("%v: packet %d is wrong: %v", batches, i, err)
			}
		}
	}
}

func segmentControl(t *testing.T, size int) []byte {
	header := unix.Cmsghdr{Level: unix.IPPROTO_UDP, Type: unix.UDP_SEGMENT}
	header.SetLen(unix.CmsgLen(2))
	control := make([]byte, unix.CmsgSpace(2))
	_, err := binary.Encode(control, binary.NativeEndian, header)
	testtree.Must(t, err)
	binary.NativeEndian.PutUint16(control[unix.CmsgLen(0):], uint16(size))
	return control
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
