package link

import (
	"context"
	"errors"
	"net"
	"net/netip"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"github.com/quic-go/quic-go"

	"github.com/warp/warp/internal/wait"
	"github.com/warp/warp/protocol"
)

var quicConfig = &quic.Config{
	// Unauthenticated peers can fill the initial window; it grows only as a lane reads, up
	// to twice quic-go's largest congestion window.
	InitialStreamReceiveWindow:     1 << 20,
	InitialConnectionReceiveWindow: 1 << 20,
	MaxStreamReceiveWindow:         32 << 20,
	MaxConnectionReceiveWindow:     32 << 20,
	MaxIncomingStreams:             1,
	MaxIncomingUniStreams:          -1,
	// Heartbeats and receipts detect dead peers sooner; pings keep idle lanes' NAT entries.
	MaxIdleTimeout:  10 * time.Minute,
	KeepAlivePeriod: 15 * time.Second,
	// quic-go's default does not fit through a tunnel with IPv6's least MTU. Probes then find the path's own.
	InitialPacketSize: 1200,
}

// quic-go sets no bound on handshakes, which it runs before a Server sees a connection.
const (
	maxQUICConnections = 1024
	// Beyond this many, a new client must first show that its address is not forged.
	maxUnverified = 256
)

// UDP opens one end's UDP sockets and remembers their buffer and offload problems.
type UDP struct {
	Notify func(message string)

	bufferHint    atomic.Pointer[string]
	offloadBroken atomic.Bool
	incoming      atomic.Int64 // connections, from their first packet on
}

// BufferHint tells how to enlarge the sockets' buffers if they were too small,
// and is empty otherwise.
func (u *UDP) BufferHint() string {
	if hint := u.bufferHint.Load(); hint != nil {
		return *hint
	}
	return ""
}

var silenceQUICLog = sync.OnceFunc(func() {
	// The only switch that quic-go has for its log line. warp gives its own hint.
	os.Setenv("QUIC_GO_DISABLE_RECEIVE_BUFFER_WARNING", "true")
})

// transport hands a socket to quic-go. Nothing else may read or write it from then on.
func (u *UDP) transport(socket net.PacketConn) *quic.Transport {
	silenceQUICLog()
	return &quic.Transport{
		Conn:                socket,
		VerifySourceAddress: func(net.Addr) bool { return u.incoming.Load() >= maxUnverified },
		ConnContext:         u.admit,
	}
}

func (u *UDP) admit(ctx context.Context, _ *quic.ClientInfo) (context.Context, error) {
	context.AfterFunc(ctx, func() { u.incoming.Add(-1) }) // quic-go ends it for a refusal too
	if u.incoming.Add(1) > maxQUICConnections {
		return nil, errors.New("too many connections")
	}
	return ctx, nil
}

func closeTransport(transport *quic.Transport) {
	transport.Close()
	transport.Conn.Close()
}

// dial gives each connection a socket, and so a reading goroutine, of its own.
func (u *UDP) dial(ctx context.Context, to netip.AddrPort) (net.Conn, error) {
	socket, err := u.openSocket(":0", false)
	if err != nil {
		return nil, err
	}
	transport := u.transport(socket)
	conn, err := transport.Dial(ctx, net.UDPAddrFromAddrPort(to), clientTLS, quicConfig)
	if err != nil {
		closeTransport(transport)
		return nil, err
	}
	context.AfterFunc(conn.Context(), func() { closeTransport(transport) })
	stream, err := conn.OpenStream()
	return u.wrap(conn, stream, err)
}

// wrap makes a byte stream of a connection and its one stream, if that opened.
func (u *UDP) wrap(conn *quic.Conn, stream *quic.Stream, err error) (net.Conn, error) {
	c := &quicConn{stream, conn}
	if err != nil {
		c.Close()
		return nil, err
	}
	go u.watchOffload(conn)
	return c, nil
}

// watchOffload turns segmentation offload off when most packets of a
// connection vanish, which is how drivers that mishandle it show.
func (u *UDP) watchOffload(conn *quic.Conn) {
	for !u.offloadBroken.Load() && wait.Sleep(conn.Context(), 250*time.Millisecond) == nil {
		if stats := conn.ConnectionStats(); stats.PacketsLost > 20 && stats.PacketsLost > stats.PacketsSent/3 {
			u.disableOffload()
		}
	}
}

func (u *UDP) disableOffload() {
	if !u.offloadBroken.Swap(true) {
		u.Notify("batches of UDP packets are getting lost; carrying on without segmentation offload")
	}
}

type quicConn struct {
	*quic.Stream
	conn *quic.Conn
}

func (c *quicConn) Close() error         { return c.conn.CloseWithError(0, "") }
func (c *quicConn) LocalAddr() net.Addr  { return c.conn.LocalAddr() }
func (c *quicConn) RemoteAddr() net.Addr { return c.conn.RemoteAddr() }

func transportOf(conn net.Conn) protocol.Transport {
	if _, ok := conn.(*quicConn); ok {
		return protocol.QUIC
	}
	return protocol.TCP
}
