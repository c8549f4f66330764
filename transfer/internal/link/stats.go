package link

import "github.com/warp/warp/transfer/internal/lanes"

// quicPayload is near enough for any path, as quic-go's packets have 1,200 to 1,452 bytes.
const quicPayload = 1400

// Stats implements lanes.Lane.
func (l *Lane) Stats() lanes.Stats {
	if c, ok := l.Conn.(*quicConn); ok {
		stats := c.conn.ConnectionStats()
		return lanes.Stats{Sent: int64(stats.PacketsSent), Lost: int64(stats.PacketsLost), PacketSize: quicPayload, RTT: stats.SmoothedRTT}
	}
	return tcpStats(l.Conn)
}
