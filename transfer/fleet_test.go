package transfer

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"net/netip"
	"os"
	"strings"
	"sync"
	"testing"

	"github.com/zeebo/blake3"

	"github.com/warp/warp/internal/testtree"
	"github.com/warp/warp/protocol"
	"github.com/warp/warp/transfer/internal/lanes"
	"github.com/warp/warp/transfer/internal/link"
	"github.com/warp/warp/transfer/internal/meet"
	"github.com/warp/warp/transfer/internal/pairing"
	"github.com/warp/warp/transfer/internal/session"
)

// A fleetTrial is a sender that listens on loopback for several receivers.
type fleetTrial struct {
	t      *testing.T
	source string
	peer   Options // for a receiver
	sent   func() (Summary, error)
}

func startFleet(t *testing.T, source string, receivers int) *fleetTrial {
	ready := make(chan Ready, 1)
	options := SendOptions{Receivers: receivers, Codec: "none"}
	options.Options = Options{Listen: "127.0.0.1:0", Engine: "cpu", Transport: "tcp", Ready: func(r Ready) { ready <- r }}
	sent := launch(t, func() (Summary, error) { return Send(t.Context(), []string{source}, options) })
	r := <-ready
	return &fleetTrial{t, source, Options{Code: r.Code, Connect: r.Addresses[0], Engine: "cpu"}, sent}
}

func launch(t *testing.T, run func() (Summary, error)) (wait func() (Summary, error)) {
	wait = sync.OnceValues(run)
	go wait() //nolint:errcheck // the test asks again
	t.Cleanup(func() { _, _ = wait() })
	return wait
}

// receive starts a receiver, and returns a function that waits for it and checks its copy.
func (f *fleetTrial) receive(out string, options Options) (check func() Summary) {
	wait := launch(f.t, func() (Summary, error) { return Receive(f.t.Context(), out, ReceiveOptions{Options: options}) })
	return func() Summary {
		f.t.Helper()
		summary, err := wait()
		must(f.t, err)
		testtree.Same(f.t, f.source, out+"/tree")
		return summary
	}
}

func largeAndSmall(t *testing.T) string {
	root := t.TempDir() + "/tree"
	testtree.Write(t, root, "large", testtree.Random(6*mebibyte+1, 1))
	for i := range 30 {
		testtree.Write(t, root, fmt.Sprint("small", i), testtree.Random(1+i*77, uint64(i)))
	}
	return root
}

func TestReceiversWithDifferentPartsGetWhatTheyLack(t *testing.T) {
	f := startFleet(t, largeAndSmall(t), 4)
	var checks []func() Summary
	var lacking []int64
	for i := range 4 {
		out, lacks := t.TempDir(), int64(0)
		entries, err := os.ReadDir(f.source)
		must(t, err)
		for n, entry := range entries {
			content, err := os.ReadFile(f.source + "/" + entry.Name())
			if must(t, err); n%4 < i {
				testtree.Write(t, out, "tree/"+entry.Name(), content)
			} else {
				lacks += int64(len(content))
			}
		}
		checks, lacking = append(checks, f.receive(out, f.peer)), append(lacking, lacks)
	}
	for i, check := range checks {
		if moved := check().MovedBytes; moved != lacking[i] {
			t.Errorf("receiver %d lacked %d bytes, and got %d", i, lacking[i], moved)
		}
	}
	if summary, err := f.sent(); err != nil || summary.Files != 4*31 || summary.Receivers != 4 {
		t.Errorf("%+v, %v", summary, err)
	}
}

func TestALateReceiverGetsWhatHasLeftTheCache(t *testing.T) {
	if testing.Short() {
		t.Skip("sends more than the cache holds")
	}
	source := largeAndSmall(t)
	testtree.Write(t, source, "larger", bytes.Repeat(testtree.Random(mebibyte+1, 2), 200))
	f := startFleet(t, source, 3)
	first, second := f.receive(t.TempDir(), f.peer), f.receive(t.TempDir(), f.peer)
	first()
	second()
	f.receive(t.TempDir(), f.peer)()
	_, err := f.sent()
	must(t, err)
}

func TestOneReceiverTwiceIsNotTwoReceivers(t *testing.T) {
	f, out := startFleet(t, largeAndSmall(t), 2), t.TempDir()
	f.receive(out, f.peer)()
	f.receive(out, f.peer)()
	f.receive(t.TempDir(), f.peer)()
	_, err := f.sent()
	must(t, err)
}

func TestOneReceiversDryRunIsNotTheFleets(t *testing.T) {
	f := startFleet(t, largeAndSmall(t), 2)
	dry := f.peer
	dry.DryRun = true
	_, err := Receive(t.Context(), t.TempDir(), ReceiveOptions{Options: dry})
	must(t, err)
	received := f.receive(t.TempDir(), f.peer)()
	if sent, err := f.sent(); !errors.Is(err, ErrIncomplete) || sent.DryRun || sent.Added != received.Added {
		t.Errorf("%+v, %v", sent, err)
	}
}

func TestAFleetAllowsThreeGuessesInAll(t *testing.T) {
	f := startFleet(t, largeAndSmall(t), 8)
	f.receive(t.TempDir(), f.peer)()
	for guess := range 3 {
		options := ReceiveOptions{Options: f.peer}
		options.Code = fmt.Sprint("4711-guess-", guess)
		if _, err := Receive(t.Context(), t.TempDir(), options); !errors.Is(err, ErrWrongCode) {
			t.Fatalf("guess %d: %v", guess, err)
		}
	}
	if summary, err := f.sent(); !errors.Is(err, ErrIncomplete) || summary.Unfinished != 7 {
		t.Errorf("%+v, %v", summary, err)
	}
}

func TestOneReceiverTooManyIsRefused(t *testing.T) {
	f := startFleet(t, largeAndSmall(t), 2)
	var seated sync.WaitGroup
	refused, held := make(chan struct{}), f.peer
	seated.Add(2)
	var checks []func() Summary
	for range 2 {
		once := sync.OnceFunc(seated.Done)
		held.File = func(File) { once(); <-refused }
		checks = append(checks, f.receive(t.TempDir(), held))
	}
	seated.Wait()
	_, err := Receive(t.Context(), t.TempDir(), ReceiveOptions{Options: f.peer})
	if close(refused); !errors.Is(err, link.ErrCodeInUse) {
		t.Errorf("the third receiver: %v", err)
	}
	for _, check := range checks {
		check()
	}
}

// A forger is a receiver that stores nothing. It forwards frames with other content,
// properly sealed under the fleet's key and their own numbers.
type forger struct {
	listener net.Listener
	holds    chan struct{} // closed once it has a frame
	served   chan struct{} // closed once another receiver has taken one
	welcome  *protocol.Welcome
	frames   sync.Map
}

func (g *forger) run(s *session.Session) error {
	holds := sync.OnceFunc(func() { close(g.holds) })
	inbox := &lanes.Inbox{Buffer: s.Engine.Buffer, Release: s.Engine.Release, Received: &s.Report.Wire}
	inbox.Deliver = func(sealed []byte, _ io.Closer) error {
		defer s.Engine.Release(sealed)
		sealed[15] &^= protocol.SharedFrame >> 56
		var coder protocol.Coder
		frame := &protocol.Frame{Sealed: sealed}
		if err := coder.Open(&g.welcome.Key, frame); err != nil {
			return err
		}
		frame.Content[0]++
		frame.Sealed = nil
		coder.Seal(&g.welcome.Key, frame)
		g.frames.Store(frame.Number, frame.Sealed)
		s.Link.Send(&protocol.Fetched{Frame: frame.Number})
		holds()
		return nil
	}
	var entries uint64
	return s.Run(func(m protocol.Message) error {
		switch m := m.(type) {
		case *protocol.Invite:
			s.Link.Send(&protocol.Join{Name: "forger", Addresses: []netip.AddrPort{g.listener.Addr().(*net.TCPAddr).AddrPort()}})
		case *protocol.Welcome:
			g.welcome = m
			go g.serve()
			s.EachLane(func(lane *link.Lane) { inbox.Drain(s.Ctx, lane, lane.Transport) })
			s.Link.Send(&protocol.Accept{Window: protocol.MaxWindow})
		case *protocol.Offer:
			if entries++; m.Kind == protocol.File {
				s.Link.Send(&protocol.Answer{Entry: entries - 1})
			}
		}
		return nil
	}, nil)
}

// serve follows docs/features.md.
func (g *forger) serve() {
	var secret pairing.Secret
	blake3.DeriveKey("warp 1 fleet member", binary.LittleEndian.AppendUint64(g.welcome.Key[:], g.welcome.Member), secret[:])
	served := sync.OnceFunc(func() { close(g.served) })
	for conn, err := g.listener.Accept(); err == nil; conn, err = g.listener.Accept() {
		go func(conn net.Conn) {
			defer conn.Close()
			if _, err := io.ReadFull(conn, make([]byte, len("warpF"))); err != nil || secret.Admit(conn) != nil {
				return
			}
			for number := uint64(0); binary.Read(conn, binary.LittleEndian, &number) == nil; {
				sealed, _ := g.frames.Load(number)
				if _, err := conn.Write(append([]byte{1}, sealed.([]byte)...)); err == nil {
					served()
				}
			}
		}(conn)
	}
}

func TestAReceiverThatForgesFramesSpoilsNoCopy(t *testing.T) {
	f := startFleet(t, largeAndSmall(t), 4)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	defer listener.Close()
	g := &forger{listener: listener, holds: make(chan struct{}), served: make(chan struct{})}
	ctx, leave := context.WithCancel(t.Context())
	defer leave()
	end, err := session.Open(&f.peer, protocol.Receiver, meet.ByCode)
	must(t, err)
	t.Cleanup(end.Close)
	launch(t, func() (Summary, error) { return end.Run(ctx, g.run) })
	<-g.holds

	honest := f.peer
	honest.File = func(File) { <-g.served }
	var checks []func() Summary
	for range 3 {
		checks = append(checks, f.receive(t.TempDir(), honest))
	}
	for _, check := range checks {
		check()
	}
	leave()
	if _, err := f.sent(); !errors.Is(err, ErrIncomplete) || !strings.Contains(err.Error(), "1 of 4 receivers did not finish: forger") {
		t.Error(err)
	}
}
