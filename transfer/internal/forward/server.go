package forward

import (
	"context"
	"encoding/binary"
	"errors"
	"io"
	"net"
	"net/netip"
	"slices"
	"time"

	"golang.org/x/net/netutil"
	"golang.org/x/time/rate"

	"github.com/warp/warp/internal/wait"
	"github.com/warp/warp/protocol"
	"github.com/warp/warp/transfer/internal/lanes"
	"github.com/warp/warp/transfer/internal/pairing"
)

// Receivers fetch from each other over TCP. After the preamble and a proof of the
// member's secret, the dialer writes a frame's number and reads a status and the frame.
const (
	preamble = "warpF"

	statusMissing = 0
	statusFound   = 1
)

const (
	// stallTimeout is how long a connection may take to open, or to move another slice.
	stallTimeout = 5 * time.Second
	// idleTimeout is how long the server keeps a connection that is not in use.
	idleTimeout    = time.Minute
	maxConnections = 512
	sliceSize      = 256 << 10
	acceptPause    = 25 * time.Millisecond
)

// A server gives the frames that a receiver holds to the other receivers.
type server struct {
	ctx      context.Context
	listener net.Listener
	frame    func(number uint64) []byte
}

// listen opens a port until ctx ends.
func listen(ctx context.Context, frame func(uint64) []byte) (*server, error) {
	listener, err := net.Listen("tcp", ":0")
	if err != nil {
		return nil, err
	}
	context.AfterFunc(ctx, func() { listener.Close() })
	return &server{ctx, netutil.LimitListener(listener, maxConnections), frame}, nil
}

// addresses lists those of the host's interfaces, with loopback last.
func (s *server) addresses() (addresses []netip.AddrPort) {
	port := s.listener.Addr().(*net.TCPAddr).AddrPort().Port()
	interfaces, _ := net.InterfaceAddrs() // without them, the address that the sender sees remains
	for _, address := range interfaces {
		prefix, err := netip.ParsePrefix(address.String())
		if err == nil && prefix.Addr().IsGlobalUnicast() && len(addresses) < protocol.MaxMemberAddresses-1 {
			addresses = append(addresses, netip.AddrPortFrom(prefix.Addr(), port))
		}
	}
	return append(addresses, netip.AddrPortFrom(netip.AddrFrom4([4]byte{127, 0, 0, 1}), port))
}

// start serves those who prove secret, at limit bytes a second in all unless that is 0.
func (s *server) start(secret *pairing.Secret, limit int64) {
	limiter := lanes.NewLimiter(limit)
	go func() {
		for {
			switch conn, err := s.listener.Accept(); {
			case err == nil:
				go s.serve(conn, secret, limiter)
			case errors.Is(err, net.ErrClosed), wait.Sleep(s.ctx, acceptPause) != nil: // out of descriptors, for now
				return
			}
		}
	}()
}

// serve ignores errors in setting deadlines: a closed connection fails its next read or write too.
func (s *server) serve(conn net.Conn, secret *pairing.Secret, limiter *rate.Limiter) {
	defer conn.Close()
	defer context.AfterFunc(s.ctx, func() { conn.Close() })()
	_ = conn.SetDeadline(time.Now().Add(stallTimeout))
	opening := make([]byte, len(preamble))
	if _, err := io.ReadFull(conn, opening); err != nil || string(opening) != preamble || secret.Admit(conn) != nil {
		return
	}
	for {
		var number uint64
		_ = conn.SetDeadline(time.Now().Add(idleTimeout))
		if binary.Read(conn, binary.LittleEndian, &number) != nil || s.send(conn, s.frame(number), limiter) != nil {
			return
		}
	}
}

func (s *server) send(conn net.Conn, sealed []byte, limiter *rate.Limiter) error {
	if sealed == nil {
		_, err := conn.Write([]byte{statusMissing})
		return err
	}
	if _, err := conn.Write([]byte{statusFound}); err != nil {
		return err
	}
	size := sliceSize
	if limiter != nil {
		size = min(size, limiter.Burst())
	}
	for slice := range slices.Chunk(sealed, size) {
		if limiter != nil {
			if err := limiter.WaitN(s.ctx, len(slice)); err != nil {
				return err
			}
		}
		_ = conn.SetDeadline(time.Now().Add(idleTimeout))
		if _, err := conn.Write(slice); err != nil {
			return err
		}
	}
	return nil
}
