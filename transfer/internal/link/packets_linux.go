package link

import (
	"net"
	"syscall"

	"golang.org/x/sys/unix"
)

// tcpPackets takes each retransmission for a loss.
func tcpPackets(conn net.Conn) (sent, lost int64) {
	socket, ok := conn.(syscall.Conn)
	if !ok {
		return 0, 0
	}
	if raw, err := socket.SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) { // a closed lane has no counts
			if info, err := unix.GetsockoptTCPInfo(int(fd), unix.IPPROTO_TCP, unix.TCP_INFO); err == nil {
				sent, lost = int64(info.Segs_out), int64(info.Total_retrans)
			}
		})
	}
	return sent, lost
}
