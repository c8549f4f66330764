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

// maxPending bounds the connections that are not yet authenticated. The oldest
// is dropped, so idle ones cannot keep the peer out.
const maxPending = 128

// A Server is the Meeting of the end that waits for connections.
type Server struct {
	config Config
	ctx    context.Context
	cancel context.CancelCauseFunc
	paired chan *Link // never closed
	search *search    // set if the server takes shortcuts and lanes for one link, and pairs with nobody

	adopting  sync.Mutex   // lets one new link at a time try to replace the current one
	answering sync.RWMutex // held for reading by each new link that is still owed an answer

	mu      sync.Mutex
	current *Link
	links   []*Link // all, where there are several peers
	pending []*context.CancelFunc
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

// Close implements Meeting. It first tells a second peer that is waiting why it was not served.
func (s *Server) Close() error {
	s.cancel(net.ErrClosed)
	s.answering.Lock()
	defer s.answering.Unlock()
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
	ctx, forget := s.addPending()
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

func (s *Server) addPending() (ctx context.Context, forget func()) {
	ctx, cancel := context.WithTimeout(s.pendingContext(), handshakeTimeout)
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.pending = append(s.pending, &cancel); len(s.pending) > maxPending+4*s.config.Peers {
		(*s.pending[0])()
		s.pending = s.pending[1:]
	}
	return ctx, func() {
		cancel()
		s.mu.Lock()
		defer s.mu.Unlock()
		s.pending = slices.DeleteFunc(s.pending, func(c *context.CancelFunc) bool { return c == &cancel })
	}
}

// greet authenticates a connection, and returns what to do with it then.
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
		return func() { s.adopt(l, path) }, err
	case string(preamble) == pipePreamble && s.config.PipeRTT != nil:
		l, err := s.config.pairInPipe(conn, nil)
		return func() { s.adopt(l, path) }, err
	case string(preamble) == searchPreamble && s.config.PipeRTT != nil && l != nil && l.late != nil:
		return func() { l.searchLate(conn) }, nil
	case string(preamble) != joinPreamble:
		return nil, errors.New("not a warp connection")
	case s.config.Peers > 1:
		return s.admitAnother(conn)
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

// adopt makes l the current link, unless the present one still answers: a code serves one peer.
func (s *Server) adopt(l *Link, path string) {
	s.answering.RLock()
	defer s.answering.RUnlock()
	l.Path = path
	old, arrived := s.currentLink(), time.Now()
	if s.config.goDirect(s.ctx, l) != nil {
		return
	}
	if l.start(); s.config.Peers > 1 {
		s.adoptAnother(l)
		return
	}
	if !s.replaceCurrent(l) {
		l.Refuse()
		return
	}
	select {
	case s.paired <- l:
	case <-s.ctx.Done():
		if old != nil && old.LastHeard().After(arrived) { // the first peer has finished meanwhile
			l.Refuse()
		}
		l.Close()
	}
}

// replaceCurrent waits until the current link is known to be dead, and then puts l in its place.
// It reports false if that link is alive.
func (s *Server) replaceCurrent(l *Link) bool {
	s.adopting.Lock()
	defer s.adopting.Unlock()
	if old := s.currentLink(); old != nil && !old.Dead(s.ctx, time.Now()) && s.ctx.Err() == nil {
		return false
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.current = l
	return true
}

// Refuse tells the peer of a link that nobody reads that the code is in use, and closes the link.
func (l *Link) Refuse() {
	go func() { // CloseWith needs a reader
		for err := error(nil); err == nil; {
			_, err = l.Receive()
		}
	}()
	l.CloseWith(&protocol.Fail{Reason: ErrCodeInUse.Error()})
}
