package link

// Packets returns how many packets the lane has sent and how many of them were
// lost, or zeros where the system does not tell.
func (l *Lane) Packets() (sent, lost int64) {
	if c, ok := l.Conn.(*quicConn); ok {
		stats := c.conn.ConnectionStats()
		return int64(stats.PacketsSent), int64(stats.PacketsLost)
	}
	return tcpPackets(l.Conn)
}
