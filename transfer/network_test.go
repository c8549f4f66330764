package transfer

import (
	"context"
	"errors"
	"net"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/warp/warp/internal/testtree"
	"github.com/warp/warp/protocol"
	"github.com/warp/warp/transfer/internal/link"
	"github.com/warp/warp/transfer/internal/meet"
	"github.com/warp/warp/transfer/internal/session"
)

const mebibyte = protocol.ChunkSize

var must = testtree.Must

// A network joins two ends in memory.
type network struct {
	// tamper, if set, sees each write before it happens, and may change its bytes.
	tamper func(c *pipe, data []byte)

	mu     sync.Mutex
	server *link.Server
	pipes  []*pipe
}

// A pipe is one end of a connection.
type pipe struct {
	net.Conn
	network *network
	closed  chan struct{}
	close   func() error
}

func (c *pipe) Close() error { return c.close() }

func (c *pipe) Write(data []byte) (int, error) {
	if c.network.tamper != nil {
		data = slices.Clone(data)
		c.network.tamper(c, data)
	}
	return c.Conn.Write(data)
}

func (n *network) String() string { return "memory" }

func (n *network) Dial(ctx context.Context, _ protocol.Transport) (net.Conn, error) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.server == nil || ctx.Err() != nil {
		return nil, errors.New("nobody listens")
	}
	a, b := net.Pipe()
	closed := make(chan struct{})
	closeBoth := sync.OnceValue(func() error {
		close(closed)
		return errors.Join(a.Close(), b.Close())
	})
	dialer, listener := &pipe{a, n, closed, closeBoth}, &pipe{b, n, closed, closeBoth}
	n.pipes = append(n.pipes, dialer)
	n.server.Serve(listener, "memory")
	return dialer, nil
}

// cut breaks every connection.
func (n *network) cut() {
	n.cutAnd(func() {})
}

// cutAnd calls then before anyone can connect again.
func (n *network) cutAnd(then func()) {
	n.mu.Lock()
	defer n.mu.Unlock()
	defer then()
	for _, c := range n.pipes {
		c.Close()
	}
	n.pipes = nil
}

func (n *network) meeting(config link.Config, listens bool) link.Meeting {
	if !listens {
		return &link.Client{Config: config, Routes: func(context.Context) ([]link.Route, error) { return []link.Route{n}, nil }}
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	n.server = link.NewServer(config)
	return n.server
}

// meet is one end's way to the other. When the test is over, that end must have given back every buffer.
func (n *network) meet(t *testing.T, listens bool) session.Meet {
	return func(e *session.Endpoint) (link.Meeting, Ready, error) {
		config, err := meet.Config(e, e.Options.Code)
		t.Cleanup(func() {
			if held := e.Engine.Stats().InUse; held != 0 {
				t.Errorf("%d bytes of buffers were never released", held)
			}
		})
		return n.meeting(config, listens), Ready{}, err
	}
}

// A result is how one end of a transfer ended.
type result struct {
	Summary
	err   error
	files map[string]File
}

// inBackground runs one end, and returns a function that waits for it.
func inBackground(options *Options, run func() (Summary, error)) func() result {
	r := result{files: map[string]File{}}
	options.File = func(f File) { r.files[f.Path] = f }
	var running sync.WaitGroup
	running.Go(func() { r.Summary, r.err = run() })
	return func() result {
		running.Wait()
		return r
	}
}

// A trial is one transfer over a network in memory.
type trial struct {
	network
	send    SendOptions
	receive ReceiveOptions

	t               *testing.T
	receiverListens bool
}

func newTrial(t *testing.T) *trial {
	options := Options{Code: "the tests' code", Transport: "tcp", Engine: "cpu", Timeout: time.Minute}
	return &trial{t: t, send: SendOptions{Options: options}, receive: ReceiveOptions{Options: options}}
}

func (x *trial) Send(ctx context.Context, paths ...string) (Summary, error) {
	return sendTo(ctx, paths, x.send, x.meet(x.t, !x.receiverListens))
}

func (x *trial) Receive(ctx context.Context, out string) (Summary, error) {
	return receiveFrom(ctx, out, x.receive, x.meet(x.t, x.receiverListens))
}

func (x *trial) run(t *testing.T, out string, paths ...string) (sent, received result) {
	sender := inBackground(&x.send.Options, func() (Summary, error) { return x.Send(t.Context(), paths...) })
	receiver := inBackground(&x.receive.Options, func() (Summary, error) { return x.Receive(t.Context(), out) })
	return sender(), receiver()
}

// expect runs the transfer, in which both ends must end with want and agree on every file.
func (x *trial) expect(t *testing.T, want error, out string, paths ...string) result {
	t.Helper()
	sent, received := x.run(t, out, paths...)
	if !errors.Is(sent.err, want) || !errors.Is(received.err, want) {
		t.Fatalf("the sender ended with %v and the receiver with %v, want %v; files: %+v", sent.err, received.err, want, received.files)
	}
	for path, file := range received.files {
		if sent.files[path] != file {
			t.Errorf("the sender reports %+v and the receiver %+v", sent.files[path], file)
		}
	}
	if sent.Files != received.Files || sent.LeftOut != received.LeftOut || sent.Bytes != received.Bytes || sent.ReusedBytes != received.ReusedBytes {
		t.Errorf("the sender reports %+v and the receiver %+v", sent.Summary, received.Summary)
	}
	return received
}

// after returns a tamper function that calls act once, in the write that passes threshold bytes.
func after(threshold int, act func(c *pipe, data []byte)) func(*pipe, []byte) {
	var mu sync.Mutex
	return func(c *pipe, data []byte) {
		mu.Lock()
		due := threshold >= 0 && threshold < len(data)
		threshold -= len(data)
		mu.Unlock()
		if due {
			act(c, data)
		}
	}
}
