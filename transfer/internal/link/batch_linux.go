package link

import (
	"bytes"
	"encoding/binary"
	"net"
	"sync"
	"time"

	"golang.org/x/sys/unix"
)

const (
	quicBatch = 20 << 10               // the most that quic-go writes at once
	maxBatch  = 3 * quicBatch          // within the kernel's limits, 64 KiB and 64 packets
	maxHold   = 200 * time.Microsecond // for a next batch that does not come
)

// heldBatches are full batches of one connection that wait for the next.
type heldBatches struct {
	mu      sync.Mutex
	data    []byte
	control []byte
	to      *net.UDPAddr
	timer   *time.Timer
}

// WriteMsgUDP joins up to three of quic-go's batches into one. The copy costs less than
// the system calls and wake-ups that it saves at both ends.
func (s *socket) WriteMsgUDP(batch, control []byte, to *net.UDPAddr) (n, controlSize int, err error) {
	h := &s.held
	h.mu.Lock()
	defer h.mu.Unlock()
	if len(h.data) > 0 && (to != h.to || !bytes.Equal(control, h.control)) {
		s.flush()
	}
	full := isFull(batch, control)
	if len(h.data) == 0 {
		if !full {
			return s.send(batch, control, to)
		}
		h.control, h.to = append(h.control[:0], control...), to
		if h.timer == nil {
			h.timer = time.AfterFunc(maxHold, func() {
				h.mu.Lock()
				defer h.mu.Unlock()
				s.flush()
			})
		}
		h.timer.Reset(maxHold)
	}
	if h.data = append(h.data, batch...); !full || len(h.data)+quicBatch > maxBatch {
		s.flush()
	}
	return len(batch), len(control), nil
}

// isFull reports whether a batch ended for lack of room, so that more is likely to follow. Only
// the last packet of a batch may be short.
func isFull(batch, control []byte) bool {
	if len(batch) < quicBatch/2 {
		return false
	}
	_, segment := cutControl(control, unix.UDP_SEGMENT)
	if segment == nil {
		return false
	}
	size := int(binary.NativeEndian.Uint16(segment))
	return len(batch)%size == 0 && len(batch)+size > quicBatch
}

// flush sends what is held. If that fails, QUIC takes the packets for lost.
func (s *socket) flush() {
	if h := &s.held; len(h.data) > 0 {
		h.timer.Stop()
		_, _, _ = s.send(h.data, h.control, h.to)
		h.data = h.data[:0]
	}
}
