package link

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
	"sync"
	"time"

	"github.com/warp/warp/protocol"
	"github.com/warp/warp/transfer/internal/pairing"
)

// maxStrangers bounds the connections that have proved nothing yet. The oldest
// makes room, so idle ones cannot keep the peer out.
const maxStrangers = 128

// A Server is the Meeting of the end that waits for connections.
type Server struct {
	config Config
	ctx    context.Context
	cancel context.CancelCauseFunc
	paired chan *Link // never closed
	search *search    // set if the server takes shortcuts and lanes for one link, and pairs with nobody

	succession sync.Mutex // lets one new link at a time try to replace the current one

	mu        sync.Mutex
	current   *Link
	strangers []*context.CancelFunc
}

// NewServer returns a server that waits for connections through Serve.
func NewServer(config Config) *Server {
	s := &Server{config: config, paired: make(chan *Link)}
	s.ctx, s.cancel = context.WithCancelCause(context.Background())
	return s
}

// Next implements Meeting.
func (s *Server) Next(ctx context.Context) (*Link, error) {
	select {
	case l := <-s.paired:
		return l, nil
	case <-s.ctx.Done():
		return nil, context.Cause(s.ctx)
	case <-ctx.Done():
		return nil, errors.New("nobody connected with the code")
	}
}

// Close implements Meeting.
func (s *Server) Close() error {
	s.cancel(net.ErrClosed)
	return nil
}

// Fail ends the current link, and makes cause the error of Next.
func (s *Server) Fail(cause error) {
	s.cancel(cause)
	if l := s.currentLink(); l != nil {
		l.Close()
	}
}

// HasPaired reports whether the peer has ever come.
func (s *Server) HasPaired() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.current != nil
}

// Serve takes over a new connection, which came by the named path, and returns at once.
func (s *Server) Serve(conn net.Conn, path string) {
	s.serve(path, func(context.Context) (net.Conn, error) { return conn, nil })
}

func (s *Server) serve(path string, open func(context.Context) (net.Conn, error)) {
	ctx, forget := s.admitStranger()
	go func() {
		conn, err := open(ctx)
		var proceed func()
		if err == nil {
			err = handshake(ctx, conn, func() (err error) {
				proceed, err = s.greet(conn, path)
				return err
			})
		}
		forget()
		switch {
		case err == nil:
			proceed()
		case errors.Is(err, pairing.ErrCodeSpent):
			s.cancel(err)
		case errors.Is(err, pairing.ErrWrongCode), errors.Is(err, errMismatch):
			s.config.Notify(fmt.Sprintf("refused %s: %v; still waiting", path, err))
		}
	}()
}

func (s *Server) admitStranger() (ctx context.Context, forget func()) {
	ctx, cancel := context.WithTimeout(s.ctx, handshakeTimeout)
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.strangers = append(s.strangers, &cancel); len(s.strangers) > maxStrangers {
		(*s.strangers[0])()
		s.strangers = s.strangers[1:]
	}
	return ctx, func() {
		cancel()
		s.mu.Lock()
		defer s.mu.Unlock()
		s.strangers = slices.DeleteFunc(s.strangers, func(c *context.CancelFunc) bool { return c == &cancel })
	}
}

// greet has a connection prove itself, and returns what to do with it then.
func (s *Server) greet(conn net.Conn, path string) (proceed func(), err error) {
	preamble := make([]byte, len(pairPreamble))
	if _, err := io.ReadFull(conn, preamble); err != nil {
		return nil, err
	}
	switch l := s.currentLink(); {
	case string(preamble) == shortcutPreamble && s.search != nil:
		found, err := s.search.prove(conn, nil)
		return func() { s.search.report(found) }, err
	case string(preamble) == pairPreamble && s.search == nil:
		l, err := s.config.pair(conn, false)
		return func() { s.succeed(l, path) }, err
	case string(preamble) != joinPreamble:
		return nil, errors.New("not a warp connection")
	case l == nil:
		return nil, pairing.Stranger().Admit(conn)
	default:
		return func() { l.addLane(conn) }, l.secret.Admit(conn)
	}
}

func (s *Server) currentLink() *Link {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.current == nil || s.current.ctx.Err() != nil {
		return nil
	}
	return s.current
}

// succeed makes l the current link, unless the present one still answers: a
// code serves one peer.
func (s *Server) succeed(l *Link, path string) {
	l.Path = path
	if s.config.shorten(s.ctx, l) != nil {
		return
	}
	l.start()
	s.succession.Lock()
	defer s.succession.Unlock()
	for start := time.Now(); ; time.Sleep(retryPause) {
		old := s.currentLink()
		if old == nil {
			break
		}
		if old.silence() > suspectSilence {
			old.Close()
		} else if time.Since(start) > 2*suspectSilence {
			l.Part(&protocol.Fail{Reason: "the code is in use by another peer"})
			return
		}
	}
	s.mu.Lock()
	s.current = l
	s.mu.Unlock()
	select {
	case s.paired <- l:
	case <-s.ctx.Done():
		l.Close()
	}
}
