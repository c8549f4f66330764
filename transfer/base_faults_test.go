package transfer

import (
	"bytes"
	"errors"
	"os"
	"strings"
	"sync"
	"testing"

	"github.com/warp/warp/internal/sample"
	"github.com/warp/warp/internal/testtree"
	"github.com/warp/warp/protocol"
)

// atFirstFrame calls act before the first frame of a whole chunk is written, when its base has been checked.
func (x *baseTrial) atFirstFrame(act func()) {
	once := sync.OnceFunc(act)
	x.tamper = func(_ *pipe, data []byte) {
		if len(data) < protocol.MinFrameSize {
			return
		}
		if size, _, err := protocol.ParseFrameHeader(data); err == nil && size > 3000 {
			once()
		}
	}
}

func TestABaseThatChangesAfterItsCheck(t *testing.T) {
	other, _ := sample.Model(20, 100_003, 2)
	for name, change := range map[string]func(path string) error{
		"removed":   os.Remove,
		"rewritten": func(path string) error { return os.WriteFile(path, sample.Safetensors("", other...), 0o600) },
	} {
		t.Run(name, func(t *testing.T) {
			x := newBaseTrial(t)
			x.atFirstFrame(func() { must(t, change(x.out+"/old")) })
			if s := x.deliver(t, "bases differ"); s.DeltaBytes >= mebibyte {
				t.Errorf("%+v", s)
			}
		})
	}
}

func TestASourceThatChangesBeforeItIsAskedForAgain(t *testing.T) {
	x := newBaseTrial(t)
	must(t, os.Truncate(x.source, mebibyte)) // so that it has ended by then
	x.atFirstFrame(func() { must(t, errors.Join(os.Remove(x.out+"/old"), os.Truncate(x.source, 5))) })
	sent, received := x.run(t)
	if file := received.files["new"]; !errors.Is(sent.err, ErrIncomplete) || file.Arrived() || !strings.Contains(file.Reason, "changed") {
		t.Errorf("%+v, %+v", sent, received)
	}
}

func TestALostLinkWithABase(t *testing.T) {
	x := newBaseTrial(t)
	x.atFirstFrame(x.cut)
	sent, received := x.run(t)
	must(t, errors.Join(sent.err, received.err))
	testtree.Same(t, x.source, x.out+"/new")
	if received.DeltaBytes != received.MovedBytes || received.WireBytes > received.Bytes/50 {
		t.Errorf("%+v", received.Summary)
	}
}

var privateText = bytes.Repeat([]byte("private "), 1000)

// offerAgainst has a mock name a base and offer a file of the given size. The destination
// holds the ordinary files "notes" and ".notes", and "link", which leads out of it.
func offerAgainst(t *testing.T, base string, size int64) (*mock, *protocol.Answer, func() result) {
	x, out := newTrial(t), t.TempDir()
	testtree.Write(t, out, "notes", privateText)
	testtree.Write(t, out, ".notes", privateText)
	must(t, os.Symlink(testtree.Write(t, t.TempDir(), "notes", privateText), out+"/link"))
	receiver := inBackground(&x.receive.Options, func() (Summary, error) { return x.Receive(t.Context(), out) })
	m := newMock(t, x, protocol.Sender)
	stop := sync.OnceValue(func() result {
		m.quit()
		return receiver()
	})
	m.Send(&protocol.Manifest{Names: []string{"top"}})
	await[*protocol.Accept](m)
	m.Send(&protocol.Base{Name: base})
	m.Send(&protocol.Offer{Name: "top", Mode: 0o644, Size: size})
	return m, await[*protocol.Answer](m), stop
}

func TestTheSenderCannotNameAHiddenOrOutsideBase(t *testing.T) {
	for base, want := range map[string]bool{"notes": true, ".notes": false, "link": false} {
		_, answer, stop := offerAgainst(t, base, 8000)
		if stop(); answer.HasBase != want {
			t.Errorf("%s: %+v", base, answer)
		}
	}
}

func TestAnOrdinaryFileThatTheSenderNamesIsComparedOnlyWhole(t *testing.T) {
	for _, c := range []struct {
		size   int64
		length int
		want   bool
	}{{8000, 8000, true}, {9000, 8000, true}, {5000, 5000, true}, {8000, 5000, false}, {8000, 1, false}, {1, 1, false}} {
		m, _, stop := offerAgainst(t, "notes", c.size)
		guess := append(bytes.Clone(privateText[:c.length]), make([]byte, int(c.size)-c.length)...)
		m.Send(&protocol.CheckBase{Hash: protocol.HashPiece(protocol.PieceOf(0, c.size, 0), guess), Extents: []protocol.Extent{{Length: c.length}}})
		if reply := await[*protocol.CheckedBase](m); reply.Same != c.want {
			t.Errorf("%+v: %+v", c, reply)
		}
		stop()
	}

	// Nor is it compared by a frame, unless a check has shown that the sender knows it.
	m, _, stop := offerAgainst(t, "notes", 8000)
	defer stop()
	frame := &protocol.Frame{Pieces: []protocol.Piece{protocol.PieceOf(0, 8000, 0)}, Content: privateText, Base: privateText, Extents: []protocol.Extent{{Length: 8000}}}
	new(protocol.Coder).Seal(&m.SendKey, frame)
	m.write(frame.Sealed)
	if resend := await[*protocol.Resend](m); *resend != (protocol.Resend{}) {
		t.Errorf("%+v", resend)
	}
}

func TestImpossibleMessagesAboutABaseAreRefused(t *testing.T) {
	for name, message := range map[string]protocol.Message{
		"a second base":      &protocol.Base{Name: "notes"},
		"a chunk too many":   &protocol.CheckBase{Chunk: 1, Extents: []protocol.Extent{{Length: 1}}},
		"an extent too long": &protocol.CheckBase{Extents: []protocol.Extent{{Length: 8001}}},
		"an unknown entry":   &protocol.CheckBase{Entry: 1, Extents: []protocol.Extent{{Length: 1}}},
	} {
		m, _, stop := offerAgainst(t, "notes", 8000)
		m.Send(message)
		if m.refusal(); !errors.Is(stop().err, protocol.ErrMalformed) {
			t.Errorf("%s: %v", name, stop().err)
		}
	}
	for name, message := range map[string]protocol.Message{"a reply to no check": &protocol.CheckedBase{}, "a chunk that was never sent": &protocol.Resend{}} {
		x := newBaseTrial(t)
		sender := inBackground(&x.send.Options, func() (Summary, error) { return x.Send(t.Context(), x.source) })
		m := newMock(t, x.trial, protocol.Receiver)
		m.Send(&protocol.Accept{Window: 8})
		await[*protocol.Finish](m)
		m.Send(message)
		if m.refusal(); !errors.Is(sender().err, protocol.ErrMalformed) {
			t.Errorf("%s: %v", name, sender().err)
		}
	}
}
