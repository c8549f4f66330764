package lanes

import (
	"context"
	"encoding/binary"
	"io"
	"net"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/warp/warp/protocol"
)

// A receipt is the count of bytes that the receiver has read from the lane. Its
// top bit says that the receiver, not the lane, is what holds the next ones up.
const (
	receiptSize = 8
	receiptBusy = 1 << 63
)

// stallTimeout, and a few round trips, is how long a lane may owe a receipt.
const stallTimeout = 2 * time.Second

// A lane may have this many bytes without a receipt, plus a round trip's worth at topRate.
// More would only drop out of the cache in the receiver's socket, and be sent twice after a cut.
const (
	minUnconfirmed = 3 << 20
	topRate        = 2e9
)

// A Lane is a byte stream to the receiver.
type Lane interface {
	net.Conn
	// QueueDelay is how much longer its round trip is than the shortest, or 0 if it cannot tell.
	QueueDelay() time.Duration
}

type laneWriter struct {
	conn      Lane
	transport protocol.Transport
	ended     bool // guarded by the outbox

	mu                sync.Mutex
	written, received uint64
	receipted         chan struct{} // holds a token after a receipt; closed by readReceipts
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
		for {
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

func (o *Outbox) write(ctx context.Context, c *laneWriter, sealed []byte) error {
	for c.unconfirmed() > minUnconfirmed+uint64(topRate*o.rtt.Seconds()) {
		if _, open := <-c.receipted; !open {
			return errLaneEnded
		}
	}
	size := len(sealed)
	if o.limiter != nil {
		size = o.limiter.Burst()
	}
	for slice := range slices.Chunk(sealed, size) {
		if o.limiter != nil {
			if err := o.limiter.WaitN(ctx, len(slice)); err != nil {
				return err
			}
		}
		c.mu.Lock()
		if c.written == c.received {
			o.awaitReceipt(c, true)
		}
		c.written += uint64(len(slice))
		c.mu.Unlock()
		n, err := c.conn.Write(slice)
		o.sent[c.transport].Add(int64(n))
		if err != nil {
			return err
		}
	}
	return nil
}

func (c *laneWriter) unconfirmed() uint64 {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.written - c.received
}

func (o *Outbox) awaitReceipt(c *laneWriter, owed bool) {
	var deadline time.Time
	if owed {
		deadline = time.Now().Add(stallTimeout + 8*o.rtt)
	}
	_ = c.conn.SetReadDeadline(deadline) // a closed lane fails its read anyway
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
		count := receipt &^ receiptBusy
		c.mu.Lock()
		added, possible := count-c.received, count >= c.received && count <= c.written
		c.received = count
		o.awaitReceipt(c, c.received < c.written)
		c.mu.Unlock()
		if !possible {
			return
		}
		select {
		case c.receipted <- struct{}{}:
		default:
		}
		meter.delivered.Add(int64(added))
		meter.receipts.Add(1)
		if receipt&receiptBusy != 0 {
			meter.busyReceipts.Add(1)
		}
	}
}

// A meter measures the lanes of one transport.
type meter struct {
	delivered, receipts, busyReceipts atomic.Int64

	// Guarded by the outbox.
	writers   int
	since     time.Time
	writeTime time.Duration // summed over the lanes
}

func (m *meter) startWrite() { m.advance(); m.writers++ }
func (m *meter) endWrite()   { m.advance(); m.writers-- }

func (m *meter) advance() {
	now := time.Now()
	if m.writers > 0 {
		m.writeTime += now.Sub(m.since) * time.Duration(m.writers)
	}
	m.since = now
}

// Receipts counts the receipts that have come, and those in which the receiver
// said that it was busy.
type Receipts struct{ All, Busy int64 }

// BusySince reports whether the receiver, not the lanes, has held the frames up since before.
func (r Receipts) BusySince(before Receipts) bool {
	return 3*(r.Busy-before.Busy) > r.All-before.All
}

// Receipts returns the counts so far.
func (o *Outbox) Receipts() (r Receipts) {
	for i := range o.meters {
		r.All += o.meters[i].receipts.Load()
		r.Busy += o.meters[i].busyReceipts.Load()
	}
	return r
}
