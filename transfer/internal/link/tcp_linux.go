package link

import (
	"net"
	"time"

	"golang.org/x/sys/unix"

	"github.com/warp/warp/transfer/internal/lanes"
)

// withSocket calls use if conn is an open TCP connection straight to the peer.
func withSocket(conn net.Conn, use func(fd int)) {
	if tcp, ok := conn.(*net.TCPConn); ok {
		if raw, err := tcp.SyscallConn(); err == nil {
			_ = raw.Control(func(fd uintptr) { use(int(fd)) })
		}
	}
}

// useBBR succeeds for root, and for others if net.ipv4.tcp_allowed_congestion_control lists BBR.
func useBBR(fd int) error {
	return unix.SetsockoptString(fd, unix.IPPROTO_TCP, unix.TCP_CONGESTION, "bbr")
}

func hasBBR() bool {
	fd, err := unix.Socket(unix.AF_INET, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return false
	}
	defer unix.Close(fd)
	return useBBR(fd) == nil
}

// tuneTCP keeps a slow lane from buffering frames that others could carry, and
// has one on a long link use BBR. A lane works without either.
func tuneTCP(conn net.Conn, long bool) {
	withSocket(conn, func(fd int) {
		unsent := 512 << 10
		if long {
			unsent = 64 << 10 // what waits here leaves at the kernel's pace, not the pacer's
			_ = useBBR(fd)
		}
		_ = unix.SetsockoptInt(fd, unix.IPPROTO_TCP, unix.TCP_NOTSENT_LOWAT, unsent)
	})
}

// tcpStats takes each retransmission for a loss.
func tcpStats(conn net.Conn) (stats lanes.Stats) {
	withSocket(conn, func(fd int) {
		if info, err := unix.GetsockoptTCPInfo(fd, unix.IPPROTO_TCP, unix.TCP_INFO); err == nil {
			stats = lanes.Stats{
				Sent: int64(info.Data_segs_out), Lost: int64(info.Total_retrans),
				PacketSize: int64(info.Snd_mss), RTT: time.Duration(info.Rtt) * time.Microsecond,
			}
		}
	})
	return stats
}
