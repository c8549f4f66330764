package lanes

import (
	"context"
	"encoding/binary"
	"io"
	"sync"
	"sync/atomic"
	"time"

	"github.com/warp/warp/protocol"
)

const (
	receiptGap = time.Millisecond // the least time between two receipts
	busyPeriod = stallTimeout / 4 // the most, while the receiver is busy
	// A damaged size can leave a frame waiting for bytes that never come.
	frameTimeout = 3 * stallTimeout
)

// An Inbox reads frames from lanes.
type Inbox struct {
	Buffer  func(context.Context) ([]byte, error)
	Release func([]byte)
	// Deliver takes over a frame's buffer, even if it fails, and may block to hold
	// the lane back. Closing the lane makes the sender repeat what is unacknowledged.
	Deliver  func(sealed []byte, lane io.Closer) error
	RTT      time.Duration
	Received *Tally
}

type laneReader struct {
	Lane
	tally    *atomic.Int64
	count    atomic.Uint64
	busy     atomic.Bool
	midFrame atomic.Bool
	progress chan struct{} // closed by Drain
}

func (in *laneReader) Read(p []byte) (int, error) {
	n, err := in.Lane.Read(p)
	in.count.Add(uint64(n))
	in.tally.Add(int64(n))
	select {
	case in.progress <- struct{}{}:
	default:
	}
	return n, err
}

// Drain delivers a lane's frames until it fails, and closes it.
func (b *Inbox) Drain(ctx context.Context, conn Lane, transport protocol.Transport) {
	in := &laneReader{Lane: conn, tally: &b.Received[transport], progress: make(chan struct{}, 1)}
	var receipts sync.WaitGroup
	receipts.Go(func() { in.sendReceipts(frameTimeout + 8*b.RTT) })
	for b.receive(ctx, in) == nil { //nolint:revive // the condition does the work
	}
	conn.Close()
	close(in.progress)
	receipts.Wait()
}

func (b *Inbox) receive(ctx context.Context, in *laneReader) error {
	var header [protocol.FrameHeaderSize]byte
	if _, err := io.ReadFull(in, header[:]); err != nil {
		return err
	}
	size, _, err := protocol.ParseFrameHeader(header[:])
	if err != nil {
		return err
	}
	sealed, err := b.Buffer(ctx)
	if err != nil {
		return err
	}
	in.midFrame.Store(true)
	_, err = io.ReadFull(in, sealed[copy(sealed, header[:]):size])
	in.midFrame.Store(false)
	if err != nil {
		b.Release(sealed)
		return err
	}
	in.busy.Store(true)
	defer in.busy.Store(false)
	return b.Deliver(sealed[:size], in.Lane)
}

func (in *laneReader) sendReceipts(timeout time.Duration) {
	defer in.Close()
	ticker := time.NewTicker(busyPeriod)
	defer ticker.Stop()
	var buffer [receiptSize]byte
	var reported uint64
	var idle time.Duration
	for {
		select {
		case _, open := <-in.progress:
			if !open {
				return
			}
			idle = 0
		case <-ticker.C:
			if idle += busyPeriod; in.PeerSilent() {
				idle = 0
			} else if idle > timeout && in.midFrame.Load() {
				return
			}
		}
		receipt := in.count.Load()
		if in.busy.Load() {
			receipt, idle = receipt|receiptBusy, 0
		} else if receipt == reported {
			continue
		}
		reported = receipt
		binary.LittleEndian.PutUint64(buffer[:], receipt)
		if _, err := in.Write(buffer[:]); err != nil {
			return
		}
		time.Sleep(receiptGap)
	}
}
