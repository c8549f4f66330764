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

// options returns those of one end. When that end's test is over, it must have
// given back every buffer.
func (n *network) options(t *testing.T, listens bool) Options {
	return Options{
		Code: "the tests' code", Transport: "tcp", Engine: "cpu", Timeout: time.Minute,
		meetBy: func(e *endpoint) (Ready, error) {
			config, err := e.linkConfig()
			e.meeting = n.meeting(config, listens)
			t.Cleanup(func() {
				if held := e.engine.Stats().InUse; held != 0 {
					t.Errorf("%d bytes of buffers were never released", held)
				}
			})
			return Ready{}, err
		},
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
	options.Events.File = func(f File) { r.files[f.Path] = f }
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
}

func newTrial(t *testing.T) *trial {
	x := &trial{}
	x.send.Options, x.receive.Options = x.options(t, true), x.options(t, false)
	return x
}

func (x *trial) run(t *testing.T, out string, paths ...string) (sent, received result) {
	sender := inBackground(&x.send.Options, func() (Summary, error) { return Send(t.Context(), paths, x.send) })
	receiver := inBackground(&x.receive.Options, func() (Summary, error) { return Receive(t.Context(), out, x.receive) })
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
