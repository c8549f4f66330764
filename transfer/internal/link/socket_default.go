//go:build !linux

package link

import "net"

// Only Linux spreads the connections to a shared port over its sockets.
func listeningSockets() int { return 1 }

func discardEarlyPackets(net.PacketConn) {}

func (*UDP) openSocket(address string, _ bool) (net.PacketConn, error) {
	return net.ListenPacket("udp", address)
}
