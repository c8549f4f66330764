package lanes

import (
	"context"
	"encoding/binary"
	"io"
	"net"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/warp/warp/protocol"
)

// These tests run on synctest's clock, so their times are exact and owe nothing to the machine.

const (
	testFrame = 1 << 20
	fast      = 20e6 // bytes a second
	shortRTT  = time.Millisecond
	longRTT   = 20 * time.Millisecond // as the lanes report it
)

// A memoryLink carries an outbox's frames over lanes in memory, and acknowledges the first copy of each.
type memoryLink struct {
	t      *testing.T
	ctx    context.Context
	outbox *Outbox
	sent   Tally
	tasks  sync.WaitGroup
	paused atomic.Bool // the peer does nothing at all
	closed atomic.Int64

	mu      sync.Mutex
	missing map[uint64]bool
	done    chan struct{}
}

// A memoryLane has a socket buffer for two frames, besides the one that is on its way.
type memoryLane struct {
	net.Conn // carries the receipts
	link     *memoryLink
	buffer   chan []byte
	written  atomic.Int64
	closed   context.Context
	close    func()
}

func (l *memoryLane) Write(p []byte) (int, error) {
	select {
	case l.buffer <- p:
		l.written.Add(int64(len(p)))
		return len(p), nil
	case <-l.closed.Done():
		return 0, net.ErrClosed
	}
}

func (l *memoryLane) Close() error {
	l.close()
	return l.Conn.Close()
}

func (l *memoryLane) Stats() Stats {
	return Stats{Sent: l.written.Load() / 1024, PacketSize: 1024, RTT: l.link.outbox.rtt}
}

func (l *memoryLane) PeerSilent() bool { return l.link.paused.Load() }

// open adds a lane. Its rate depends on the bytes that it has delivered, and 0 stalls it for good.
// Like a dialer, it opens a working lane in the place of one that is closed.
func (m *memoryLink) open(rate func(delivered int) float64) {
	near, far := net.Pipe()
	lane := &memoryLane{Conn: near, link: m, buffer: make(chan []byte, 2)}
	lane.closed, lane.close = context.WithCancel(m.ctx)
	context.AfterFunc(m.ctx, func() { far.Close() })
	m.tasks.Go(func() { m.deliver(lane, far, rate) })
	m.tasks.Go(func() {
		if m.outbox.Carry(m.ctx, lane, protocol.TCP); m.ctx.Err() == nil {
			m.closed.Add(1)
			m.open(steady(fast))
		}
		close(lane.buffer)
	})
}

func (m *memoryLink) deliver(lane *memoryLane, receipts io.Writer, rate func(int) float64) {
	const step = 16 << 10
	delivered := 0
	for frame := range lane.buffer {
		for range len(frame) / step {
			if rate(delivered) == 0 || m.ctx.Err() != nil {
				return
			}
			for time.Sleep(time.Duration(step / rate(delivered) * 1e9)); m.paused.Load(); {
				time.Sleep(time.Millisecond)
			}
			delivered += step
			if binary.Write(receipts, binary.LittleEndian, uint64(delivered)) != nil {
				return
			}
		}
		m.acknowledge(binary.LittleEndian.Uint64(frame))
	}
}

func (m *memoryLink) acknowledge(number uint64) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if !m.missing[number] || m.ctx.Err() != nil {
		return
	}
	if _, err := m.outbox.Ack(number); err != nil {
		m.t.Error(err)
	}
	if delete(m.missing, number); len(m.missing) == 0 {
		close(m.done)
	}
}

func steady(rate float64) func(int) float64 { return func(int) float64 { return rate } }

// changing is fast for the given number of bytes.
func changing(after int, rate float64) func(int) float64 {
	return func(delivered int) float64 {
		if delivered < after {
			return fast
		}
		return rate
	}
}

type outcome struct {
	took   time.Duration
	sent   float64 // as a multiple of the frames' size
	closed int64   // lanes
}

// carryAll sends frames over lanes of the given rates. The peer pauses after 20 ms, if pause is not 0.
func carryAll(t *testing.T, rtt time.Duration, frames uint64, pause time.Duration, rates ...func(int) float64) (o outcome) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithCancel(t.Context())
		m := &memoryLink{t: t, ctx: ctx, missing: map[uint64]bool{}, done: make(chan struct{})}
		var released atomic.Uint64
		m.outbox = NewOutbox(protocol.MaxWindow, rtt, 0, func([]byte) { released.Add(1) }, &m.sent)
		for number := range frames {
			m.missing[number] = true
		}
		for _, rate := range rates {
			m.open(rate)
		}
		m.tasks.Go(func() { m.outbox.Tune(ctx, protocol.TCP, protocol.TCP, len(rates), func(protocol.Transport, int) {}) })
		if pause > 0 {
			time.AfterFunc(20*time.Millisecond, func() { m.paused.Store(true) })
			time.AfterFunc(pause, func() { m.paused.Store(false) })
		}
		synctest.Wait()
		start := time.Now()
		for number := range frames {
			if err := m.outbox.Reserve(); err != nil {
				t.Fatal(err)
			}
			sealed := make([]byte, testFrame)
			binary.LittleEndian.PutUint64(sealed, number)
			m.outbox.Put(number, sealed, testFrame)
		}
		<-m.done
		o = outcome{time.Since(start), float64(m.sent.Total()) / float64(frames*testFrame), m.closed.Load()}
		m.mu.Lock()
		cancel()
		m.mu.Unlock()
		m.outbox.Close()
		m.tasks.Wait()
		if released.Load() != frames {
			t.Errorf("%d buffers of %d frames were released", released.Load(), frames)
		}
	})
	return o
}

func TestEvenLanesSendNothingTwice(t *testing.T) {
	for _, rtt := range []time.Duration{shortRTT, longRTT} {
		for _, rate := range []float64{200e3, fast} {
			if o := carryAll(t, rtt, 21, 0, steady(rate), steady(rate), steady(rate), steady(rate*0.8)); o.sent != 1 || o.closed > 0 {
				t.Errorf("at %v and %v bytes a second: %+v", rtt, rate, o)
			}
		}
	}
}

// One lane of four turns slow, so that it needs 10 s for a frame, or stalls. The others need 0.5 s for all.
func TestOneBadLaneHoldsNothingUpAndCostsOnlyItsOwnFrames(t *testing.T) {
	for rtt, limit := range map[time.Duration]time.Duration{shortRTT: 2 * time.Second, longRTT: time.Second} {
		for _, rate := range []float64{100e3, 0} {
			for _, after := range []int{0, testFrame / 2, 2 * testFrame} {
				o := carryAll(t, rtt, 30, 0, changing(after, rate), steady(fast), steady(fast), steady(fast))
				if o.took > limit || o.sent > 1.15 {
					t.Errorf("at %v, %v bytes a second after %d bytes: %+v", rtt, rate, after, o)
				}
			}
		}
	}
}

func TestAnOnlyLaneThatStallsIsReplaced(t *testing.T) {
	if o := carryAll(t, shortRTT, 8, 0, changing(testFrame/8, 0)); o.closed != 1 || o.sent > 1.125 {
		t.Errorf("%+v", o)
	}
}

func TestAPausedPeerCostsNoLaneAndNoFrame(t *testing.T) {
	for _, rtt := range []time.Duration{shortRTT, longRTT} {
		if o := carryAll(t, rtt, 8, 5*stallTimeout, steady(fast), steady(fast)); o.closed > 0 || o.sent != 1 {
			t.Errorf("at %v: %+v", rtt, o)
		}
	}
}
