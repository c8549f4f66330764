package ssh

import (
	"bufio"
	"errors"
	"io"
	"net"
	"slices"
	"sync"
	"time"

	"github.com/hashicorp/yamux"
)

const (
	// The far end says this first. What a login script prints before it is skipped.
	banner   = "\x00warp far end 1\n"
	maxNoise = 1 << 20
	// Streams take turns in slices of this size, so that heartbeats and receipts get through on a slow link.
	sliceSize = 32 << 10
)

// A Pipe carries streams from the near end to the far end.
type Pipe struct {
	session *yamux.Session
	// RTT returns the pipe's round trip, which it begins to measure as it opens. It is 0 if the pipe has broken.
	RTT func() time.Duration
}

type duplex struct {
	io.ReadCloser
	io.WriteCloser
}

func (d duplex) Close() error { return errors.Join(d.WriteCloser.Close(), d.ReadCloser.Close()) }

func newPipe(in io.Reader, out io.WriteCloser, near bool) (*Pipe, error) {
	config := yamux.DefaultConfig()
	config.LogOutput = io.Discard
	// The link decides when a silence has lasted too long.
	config.EnableKeepAlive, config.ConnectionWriteTimeout, config.StreamOpenTimeout = false, 24*time.Hour, 0
	config.StreamCloseTimeout = 5 * time.Second
	// yamux waits for its read when it closes, and one of standard input cannot be interrupted.
	reader, writer := io.Pipe()
	go func() {
		_, err := io.Copy(writer, in)
		writer.CloseWithError(err)
	}()
	side := yamux.Server
	if near {
		side = yamux.Client
	}
	session, err := side(duplex{reader, out}, config)
	if err != nil {
		return nil, err
	}
	p := &Pipe{session, sync.OnceValue(func() time.Duration {
		rtt, _ := session.Ping()
		return rtt
	})}
	go p.RTT()
	return p, nil
}

// Greet returns the far end's side of the pipe.
func Greet(in io.Reader, out io.WriteCloser) (*Pipe, error) {
	if _, err := io.WriteString(out, banner); err != nil {
		return nil, err
	}
	return newPipe(in, out, false)
}

func awaitBanner(in *bufio.Reader) error {
	for range maxNoise {
		next, err := in.Peek(len(banner))
		if string(next) == banner {
			_, err = in.Discard(len(banner))
			return err
		} else if err != nil {
			return err
		}
		_, _ = in.Discard(1) // it is buffered
	}
	return errors.New("too much other output")
}

// Open opens a stream, at the near end.
func (p *Pipe) Open() (net.Conn, error) { return wrap(p.session.OpenStream()) }

// Accept waits for a stream, at the far end.
func (p *Pipe) Accept() (net.Conn, error) { return wrap(p.session.AcceptStream()) }

// Close ends every stream.
func (p *Pipe) Close() error { return p.session.Close() }

func wrap(s *yamux.Stream, err error) (net.Conn, error) {
	if err != nil {
		return nil, err
	}
	return stream{s}, nil
}

type stream struct{ *yamux.Stream }

func (s stream) Write(p []byte) (written int, err error) {
	for slice := range slices.Chunk(p, sliceSize) {
		n, err := s.Stream.Write(slice)
		if written += n; err != nil {
			return written, err
		}
	}
	return written, nil
}

// Close ends reads too, and does not wait for a pipe that is stuck.
func (s stream) Close() error {
	go s.Stream.Close()
	return s.SetDeadline(time.Now())
}
