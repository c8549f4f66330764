package link

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"net"
	"runtime"
	"slices"
	"syscall"

	"golang.org/x/net/ipv4"
	"golang.org/x/sys/unix"
)

// socketBuffer is what quic-go asks for.
const socketBuffer = 7 << 20

// The kernel picks a connection's socket by hash, so spare sockets make sharing one rarer.
func listeningSockets() int { return min(2*runtime.GOMAXPROCS(0), 32) }

func (u *UDP) openSocket(address string, shared bool) (net.PacketConn, error) {
	config := net.ListenConfig{Control: func(_, _ string, raw syscall.RawConn) (err error) {
		controlErr := raw.Control(func(fd uintptr) {
			if shared {
				err = unix.SetsockoptInt(int(fd), unix.SOL_SOCKET, unix.SO_REUSEPORT, 1)
			}
			_ = unix.SetsockoptInt(int(fd), unix.IPPROTO_UDP, unix.UDP_GRO, 1) // without it, packets come singly
			u.growBuffer(int(fd))
		})
		return errors.Join(controlErr, err)
	}}
	conn, err := config.ListenPacket(context.Background(), "udp", address)
	if err != nil {
		return nil, err
	}
	return &socket{UDPConn: conn.(*net.UDPConn), udp: u}, nil
}

func (u *UDP) growBuffer(fd int) {
	if unix.SetsockoptInt(fd, unix.SOL_SOCKET, unix.SO_RCVBUFFORCE, socketBuffer) == nil {
		return
	}
	_ = unix.SetsockoptInt(fd, unix.SOL_SOCKET, unix.SO_RCVBUF, socketBuffer)
	if size, err := unix.GetsockoptInt(fd, unix.SOL_SOCKET, unix.SO_RCVBUF); err == nil && size < socketBuffer {
		hint := fmt.Sprintf("small UDP buffers slow QUIC down; raise them with: sudo sysctl -w net.core.rmem_max=%d net.core.wmem_max=%[1]d", socketBuffer)
		u.bufferHint.Store(&hint)
	}
}

// discardEarlyPackets empties a shared socket of what came while the others
// on its port were still being opened. The rest of such a handshake may go to one of them,
// and would then hang until it timed out.
func discardEarlyPackets(conn net.PacketConn) {
	const most = 1 << 14
	if raw, err := conn.(*socket).SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) {
			for i := 0; i < most && err == nil; i++ {
				_, _, err = unix.Recvfrom(int(fd), nil, unix.MSG_DONTWAIT)
			}
		})
	}
}

// A socket gives quic-go the packets that the kernel has coalesced (GRO) one by one.
type socket struct {
	*net.UDPConn
	udp  *UDP
	held heldBatches

	buffer        [64 << 10]byte
	controlBuffer [128]byte
	unread        []byte
	control       []byte
	from          *net.UDPAddr
	segment       int
}

// ReadBatch is what quic-go reads with, from one goroutine.
func (s *socket) ReadBatch(messages []ipv4.Message, _ int) (n int, err error) {
	for len(s.unread) == 0 {
		size, controlSize, _, from, err := s.ReadMsgUDP(s.buffer[:], s.controlBuffer[:])
		if err != nil {
			return 0, err
		}
		s.unread, s.from, s.segment = s.buffer[:size], from, size
		var segment []byte
		if s.control, segment = cutControl(s.controlBuffer[:controlSize], unix.UDP_GRO); segment != nil {
			s.segment = int(binary.NativeEndian.Uint32(segment))
		}
	}
	for ; n < len(messages) && len(s.unread) > 0; n++ {
		size := min(s.segment, len(s.unread))
		m := &messages[n]
		m.N, m.NN, m.Addr = copy(m.Buffers[0], s.unread[:size]), copy(m.OOB, s.control), s.from
		s.unread = s.unread[size:]
	}
	return n, nil
}

// mayRefuseBatches knows the errors of a driver, the kernel and a firewall that
// cannot take a batch. quic-go handles the other errors.
func mayRefuseBatches(err error) bool {
	return errors.Is(err, unix.EIO) || errors.Is(err, unix.EINVAL) || errors.Is(err, unix.EPERM)
}

// send segments a batch itself where the kernel or the driver cannot.
func (s *socket) send(batch, control []byte, to *net.UDPAddr) (n, controlSize int, err error) {
	broken := s.udp.offloadBroken.Load()
	if !broken {
		if n, controlSize, err = s.UDPConn.WriteMsgUDP(batch, control, to); !mayRefuseBatches(err) {
			return n, controlSize, err
		}
	}
	control, segment := cutControl(control, unix.UDP_SEGMENT)
	size := len(batch)
	if segment != nil {
		size = int(binary.NativeEndian.Uint16(segment))
	}
	for packet := range slices.Chunk(batch, size) {
		if _, _, err := s.UDPConn.WriteMsgUDP(packet, control, to); err != nil {
			return 0, 0, err
		}
	}
	if !broken && size < len(batch) {
		s.udp.disableOffload()
	}
	return len(batch), len(control), nil
}

// cutControl separates the UDP control message of one kind from the others.
func cutControl(control []byte, kind int32) (others, value []byte) {
	for rest := control; len(rest) > 0; {
		header, data, next, err := unix.ParseOneSocketControlMessage(rest)
		if err != nil {
			break
		}
		if header.Level == unix.IPPROTO_UDP && header.Type == kind {
			return slices.Concat(control[:len(control)-len(rest)], next), data
		}
		rest = next
	}
	return control, nil
}
