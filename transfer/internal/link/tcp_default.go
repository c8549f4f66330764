//go:build !linux

package link

import (
	"net"

	"github.com/warp/warp/transfer/internal/lanes"
)

func hasBBR() bool { return false }

func tuneTCP(net.Conn, bool) {}

func tcpStats(net.Conn) lanes.Stats { return lanes.Stats{} }
