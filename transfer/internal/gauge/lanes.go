package gauge

import (
	"context"
	"net"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"github.com/warp/warp/internal/sample"
	"github.com/warp/warp/internal/wait"
	"github.com/warp/warp/protocol"
	"github.com/warp/warp/transfer/internal/link"
)

const (
	linkPeriod = 800 * time.Millisecond
	// A transport that brings nothing for this long is blocked.
	linkTimeout = 2500 * time.Millisecond
	noiseSize   = 256 << 10
)

// useLanes runs use on each lane of one transport until ctx ends. It returns
// them open, so that their counts can be read, and what closes them.
func useLanes(ctx context.Context, l *link.Link, transport protocol.Transport, use func(*link.Lane)) (used []*link.Lane, closeAll func()) {
	var users sync.WaitGroup
	for ctx.Err() == nil {
		select {
		case <-ctx.Done():
		case lane := <-l.Lanes():
			if lane.Transport == transport {
				used = append(used, lane)
				users.Go(func() { use(lane) })
			}
		}
	}
	return used, func() {
		for _, lane := range used {
			lane.Close()
		}
		users.Wait()
	}
}

// Flood keeps lanes of one transport full until ctx ends, and returns the share
// of their packets that was lost. A count of 0 leaves their number to it.
func Flood(ctx context.Context, l *link.Link, transport protocol.Transport, count int) (loss float64) {
	if count == 0 {
		// Enough for the cores, and for the window that a long link needs.
		count = min(max(runtime.GOMAXPROCS(0)/2, 2+int(l.RTT/(12*time.Millisecond))), 8)
	}
	noise := make([]byte, noiseSize)
	sample.Random(noise, 1)
	l.WantLanes(transport, count)
	used, closeAll := useLanes(ctx, l, transport, func(lane *link.Lane) {
		for err := error(nil); err == nil; {
			_, err = lane.Write(noise)
		}
	})
	defer closeAll()
	var sent, lost int64
	for _, lane := range used {
		if tcp, ok := lane.Conn.(*net.TCPConn); ok {
			_ = tcp.SetLinger(0) // or what is unsent would slow the next measurement down
		}
		stats := lane.Stats()
		sent, lost = sent+stats.Sent, lost+stats.Lost
	}
	return min(float64(lost)/float64(max(sent, 1)), 1)
}

// Drain returns the rate of the peer's Flood, once that is up to speed. A task
// reads on until ctx ends, so that the peer is the one to close the lanes.
func Drain(ctx context.Context, l *link.Link, transport protocol.Transport, tasks *sync.WaitGroup) (bytesPerSecond int64) {
	var received atomic.Int64
	measuring, measured := context.WithCancel(ctx)
	flowing, flow := context.WithTimeout(ctx, linkTimeout)
	defer flow()
	admitted := make(chan struct{})
	tasks.Go(func() {
		_, closeAll := useLanes(measuring, l, transport, func(lane *link.Lane) {
			defer lane.Close()
			buffer := make([]byte, noiseSize)
			for n, err := lane.Read(buffer); err == nil; n, err = lane.Read(buffer) {
				received.Add(int64(n))
				flow()
			}
		})
		close(admitted)
		<-ctx.Done()
		closeAll()
	})
	if <-flowing.Done(); received.Load() > 0 {
		_ = wait.Sleep(ctx, min(200*time.Millisecond+10*l.RTT, 1500*time.Millisecond))
		start, before := time.Now(), received.Load()
		_ = wait.Sleep(ctx, linkPeriod)
		bytesPerSecond = rate(received.Load()-before, time.Since(start))
	}
	measured()
	<-admitted
	return bytesPerSecond
}
