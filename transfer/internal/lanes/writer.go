package lanes

import (
	"context"
	"encoding/binary"
	"io"
	"sync"
	"time"

	"github.com/warp/warp/protocol"
)

// A lane takes no further frame while more bytes than this lack a receipt, plus a round trip's worth at
// topRate. More would only drop out of the cache in the receiver's socket, and be sent twice after a cut.
const (
	maxUnconfirmed = 3 << 20
	topRate        = 2e9
	// A new lane begins with this limit, and earns the rest by delivering.
	firstUnconfirmed = 256 << 10
)

type laneWriter struct {
	conn      Lane
	transport protocol.Transport
	receipted chan struct{} // holds a token after a receipt; closed by readReceipts

	// Guarded by the outbox.
	ended   bool
	waiting bool   // for a frame
	repeat  *frame // a late frame of another lane, to be written next
	stats   Stats  // at the last sample

	mu                sync.Mutex
	written, received uint64
	measured          uint64        // what was received when rate was last updated
	rate              float64       // bytes a second
	carrying          []passage     // the frames without a full receipt, oldest first
	last              passage       // the latest with one
	busy              bool          // as the last receipt said
	owed              time.Duration // for how long a receipt has been due, as the watcher counts
}

// A passage is one frame's way along one lane.
type passage struct {
	frame *frame
	size  int
	end   uint64 // the receipt that covers the frame
	began time.Time
	age   time.Duration // as the watcher counts
	took  time.Duration // until the receipt
}

// Carry writes frames to a lane until it dies or stalls, or the outbox is
// closed. It closes the lane.
func (o *Outbox) Carry(ctx context.Context, conn Lane, transport protocol.Transport) {
	c := &laneWriter{conn: conn, transport: transport, receipted: make(chan struct{}, 1)}
	o.mu.Lock()
	o.lanes = append(o.lanes, c)
	o.mu.Unlock()

	var writer sync.WaitGroup
	defer writer.Wait()
	writer.Go(func() {
		defer conn.Close()
		for o.awaitReceipts(c) {
			f, err := o.take(c)
			if err != nil {
				return
			}
			err = o.write(ctx, c, f.sealed)
			o.written(c, f)
			if err != nil {
				return
			}
		}
	})
	o.readReceipts(c)
	conn.Close()
	o.removeLane(c)
}

// awaitReceipts waits until c may take another frame, and reports whether it is still open.
func (o *Outbox) awaitReceipts(c *laneWriter) bool {
	limit := maxUnconfirmed + uint64(topRate*o.rtt.Seconds())
	for {
		c.mu.Lock()
		ready := c.written-c.received <= min(limit, firstUnconfirmed+2*c.received)
		c.mu.Unlock()
		if ready {
			return true
		}
		o.meters[c.transport].startWrite()
		_, open := <-c.receipted
		o.meters[c.transport].endWrite()
		if !open {
			return false
		}
	}
}

// begin notes that c is about to write f.
func (c *laneWriter) begin(f *frame) {
	c.mu.Lock()
	defer c.mu.Unlock()
	size := len(f.sealed)
	c.carrying = append(c.carrying, passage{frame: f, size: size, end: c.written + uint64(size), began: time.Now()})
}

func (o *Outbox) write(ctx context.Context, c *laneWriter, sealed []byte) error {
	for len(sealed) > 0 {
		size := len(sealed)
		if o.limiter != nil {
			size = min(size, o.limiter.Burst())
		}
		if size = o.pacer.admit(size); o.limiter != nil {
			if err := o.limiter.WaitN(ctx, size); err != nil {
				return err
			}
		}
		c.mu.Lock()
		c.written += uint64(size)
		c.mu.Unlock()
		n, err := c.conn.Write(sealed[:size])
		o.sent[c.transport].Add(int64(n))
		if err != nil {
			return err
		}
		sealed = sealed[size:]
	}
	return nil
}

func (o *Outbox) readReceipts(c *laneWriter) {
	defer close(c.receipted)
	meter := &o.meters[c.transport]
	var buffer [receiptSize]byte
	for {
		if _, err := io.ReadFull(c.conn, buffer[:]); err != nil {
			return
		}
		receipt := binary.LittleEndian.Uint64(buffer[:])
		busy := receipt&receiptBusy != 0
		added, possible := c.confirm(receipt&^receiptBusy, busy)
		if !possible {
			return
		}
		select {
		case c.receipted <- struct{}{}:
		default:
		}
		meter.delivered.Add(int64(added))
		meter.receipts.Add(1)
		if busy {
			meter.busyReceipts.Add(1)
		}
	}
}

// confirm records a receipt, and returns how many bytes it adds.
func (c *laneWriter) confirm(count uint64, busy bool) (added uint64, possible bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if count < c.received || count > c.written {
		return 0, false
	}
	added, c.received, c.busy, c.owed = count-c.received, count, busy, 0
	for len(c.carrying) > 0 && c.carrying[0].end <= count {
		c.last, c.carrying = c.carrying[0], c.carrying[1:]
		c.last.took = time.Since(c.last.began)
	}
	return added, true
}
