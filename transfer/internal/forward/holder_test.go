package forward

import (
	"encoding/binary"
	"errors"
	"testing"

	"github.com/zeebo/blake3"

	"github.com/warp/warp/protocol"
	"github.com/warp/warp/transfer/internal/session"
)

// The sender repeats a frame that is overdue, and on a slow link its copy may come last.
func TestALateSecondCopyIsNotTakenForDamage(t *testing.T) {
	var last protocol.Message
	h := &Holder{
		Ready: session.NewQueue[Delivery](), session: &session.Session{Ctx: t.Context()},
		send: func(m protocol.Message) { last = m }, frames: map[uint64]*heldFrame{}, newFrame: make(chan struct{}),
	}
	handle := func(m protocol.Message) {
		t.Helper()
		if _, err := h.Handle(m); err != nil {
			t.Fatal(err)
		}
	}
	frame := make([]byte, protocol.MinFrameSize)
	binary.LittleEndian.PutUint64(frame[8:], 7)
	share := &protocol.Share{Number: 1, Frame: 7, Size: len(frame), Digest: blake3.Sum256(frame)}
	toggleShared(frame)

	handle(&protocol.Welcome{})
	handle(share)
	if err := h.FromSender(frame); err != nil {
		t.Fatal(err)
	}
	h.Written(Delivery{Share: share})
	handle(&protocol.Drop{Frame: 7})

	err := h.FromSender(frame)
	if reply, _ := last.(*protocol.Fetched); err != nil || reply == nil || *reply != (protocol.Fetched{Frame: 7}) {
		t.Errorf("the second copy gave %v, and the answer %+v", err, last)
	}
	frame[len(frame)-1]++
	if err := h.FromSender(frame); !errors.Is(err, protocol.ErrForged) {
		t.Errorf("a damaged copy gave %v", err)
	}
}
