package link

import "github.com/warp/warp/transfer/internal/lanes"

// Stats implements lanes.Lane.
func (l *Lane) Stats() lanes.Stats {
	if c, ok := l.Conn.(*quicConn); ok {
		stats := c.conn.ConnectionStats()
		return lanes.Stats{Sent: int64(stats.PacketsSent), Lost: int64(stats.PacketsLost), RTT: stats.SmoothedRTT}
	}
	return tcpStats(l.Conn)
}
