//go:build !linux

package link

import "net"

func tcpPackets(net.Conn) (sent, lost int64) { return 0, 0 }
