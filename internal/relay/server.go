package relay

import (
	"context"
	"crypto/hmac"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"sync"

	"github.com/warp/warp/internal/hostport"
)

const (
	maxNumberLength = 18
	maxRequestSize  = 4096
	minPending      = 4096
)

type server struct {
	Limits
	metrics       metrics
	requestLimits *requestLimits

	mu       sync.Mutex
	rooms    map[string]*room
	occupied int // rooms, with those that have only circuits left
	calls    map[ticket]call
	opened   chan struct{} // closed and replaced when a room opens
}

type challengeKey struct{}

// Listen opens one port for both TCP and UDP. Port 0 takes any free one.
func Listen(host string, port uint16) (tcp net.Listener, udp *net.UDPConn, err error) {
	// A free TCP port may be taken for UDP.
	for range 8 {
		if tcp, err = net.Listen("tcp", hostport.Join(host, port)); err != nil {
			break
		}
		if udp, err = net.ListenUDP("udp", net.UDPAddrFromAddrPort(tcp.Addr().(*net.TCPAddr).AddrPort())); err == nil {
			return tcp, udp, nil
		}
		tcp.Close()
	}
	return nil, nil, err
}

// Serve runs a relay until ctx ends, and closes the sockets.
func Serve(ctx context.Context, tcp net.Listener, udp *net.UDPConn, limits Limits) error {
	defer udp.Close()
	s := &server{Limits: limits, requestLimits: newRequestLimits(limits.RequestRate), rooms: map[string]*room{}, calls: map[ticket]call{}, opened: make(chan struct{})}
	mux := http.NewServeMux()
	mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, "ok") })
	mux.HandleFunc("GET /metrics", s.writeMetrics)
	mux.HandleFunc("GET /v1/open/{number}", s.guard(s.open))
	mux.HandleFunc("GET /v1/look/{number}", s.guard(s.look))
	mux.HandleFunc("GET /v1/call/{number}", s.guard(s.call))
	mux.HandleFunc("GET /v1/answer/{ticket}", s.answer)
	web := &http.Server{
		Handler: mux, MaxHeaderBytes: maxRequestSize, ReadTimeout: requestTimeout, WriteTimeout: requestTimeout,
		ConnState:   newPendingConns(max(minPending, limits.Rooms)).track,
		BaseContext: func(net.Listener) context.Context { return ctx },
		ConnContext: func(ctx context.Context, _ net.Conn) context.Context {
			return context.WithValue(ctx, challengeKey{}, rand.Text())
		},
	}
	defer context.AfterFunc(ctx, func() { web.Close() })()
	go s.tellOutsideAddresses(udp)
	if err := web.Serve(tcp); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}

// guard admits a request about a room. handle returns the status with which it
// refuses, or 0 once it has answered.
func (s *server) guard(handle func(w http.ResponseWriter, r *http.Request, number string) int) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		challenge, number := r.Context().Value(challengeKey{}).(string), r.PathValue("number")
		var status int
		switch given := r.Header.Get("Authorization"); {
		case s.requestLimits.of(r).Tokens() < 1:
			status = http.StatusTooManyRequests
		case s.Token != "" && given == "":
			w.Header().Set(challengeHeader, challenge)
			w.WriteHeader(http.StatusUnauthorized)
			return
		case s.Token != "" && !hmac.Equal([]byte(given), []byte(proof(s.Token, challenge))):
			status = http.StatusForbidden
		case len(number) > maxNumberLength || strings.Trim(number, "0123456789") != "":
			status = http.StatusBadRequest
		default:
			status = handle(w, r, number)
		}
		if status != 0 {
			s.requestLimits.of(r).Allow()
			s.metrics.refuse(status)
			w.WriteHeader(status)
		}
	}
}

// upgrade takes a connection over from HTTP. The client says nothing until it has the answer.
func upgrade(w http.ResponseWriter) (net.Conn, error) {
	conn, _, err := http.NewResponseController(w).Hijack()
	if err == nil {
		// A failed write shows in the next use of the connection.
		_, _ = io.WriteString(conn, "HTTP/1.1 101 Switching Protocols\r\nConnection: Upgrade\r\nUpgrade: "+upgradeName+"\r\n\r\n")
	}
	return conn, err
}
