package transfer

import (
	"bytes"
	"encoding/binary"
	"io"
	"os"
	"testing"

	"github.com/zeebo/blake3"

	"github.com/warp/warp/accel"
	"github.com/warp/warp/internal/testtree"
	"github.com/warp/warp/protocol"
)

// cpuCipher returns the cipher that this process has found faster.
func cpuCipher(t *testing.T) protocol.Cipher {
	pipeline, err := accel.Start(accel.Options{Mode: accel.CPU})
	must(t, err)
	defer pipeline.Close()
	return pipeline.WantedCipher()
}

func TestTheSenderFollowsEachAcksCipher(t *testing.T) {
	x := newTrial(t)
	x.send.Engine, x.send.Lanes = "cpu", 1
	source := testtree.Write(t, t.TempDir(), "file", make([]byte, 4*mebibyte))
	sender := inBackground(&x.send.Options, func() (Summary, error) { return x.Send(t.Context(), source) })
	m := newMock(t, x, protocol.Receiver)
	m.Send(&protocol.Accept{Window: 1})
	await[*protocol.Finish](m)
	m.Send(&protocol.Answer{})
	hungUp := make(chan string)
	go func() { hungUp <- m.refusal() }() // the link opens lanes only while it is read
	lane, received := <-m.Lanes(), uint64(0)
	for i, want := range []protocol.Cipher{protocol.ChaCha, cpuCipher(t), protocol.ChaCha} {
		f := protocol.Frame{Sealed: make([]byte, protocol.MaxFrameSize)}
		_, err := io.ReadFull(lane, f.Sealed[:protocol.FrameHeaderSize])
		must(t, err)
		size, _, err := protocol.ParseFrameHeader(f.Sealed)
		must(t, err)
		f.Sealed = f.Sealed[:size]
		_, err = io.ReadFull(lane, f.Sealed[protocol.FrameHeaderSize:])
		must(t, err)
		received += uint64(size)
		must(t, binary.Write(lane, binary.LittleEndian, received))
		if must(t, new(protocol.Coder).Open(&m.ReceiveKey, &f)); f.Cipher != want {
			t.Errorf("frame %d has cipher %d, want %d", i, f.Cipher, want)
		}
		m.Send(&protocol.Ack{Frame: f.Number, Wanted: protocol.AES - protocol.Cipher(i%2)})
	}
	m.Send(&protocol.Fail{Reason: "enough"})
	<-hungUp
	sender()
}

func TestTheReceiverOpensAESAndAsksForItsFasterCipher(t *testing.T) {
	x, out, content := newTrial(t), t.TempDir(), []byte("content")
	x.receive.Engine = "cpu"
	receiver := inBackground(&x.receive.Options, func() (Summary, error) { return x.Receive(t.Context(), out) })
	m := newMock(t, x, protocol.Sender)
	m.Send(&protocol.Manifest{Names: []string{"file"}})
	await[*protocol.Accept](m)
	m.Send(&protocol.Offer{Name: "file", Mode: 0o644, Size: int64(len(content))})
	await[*protocol.Answer](m)
	m.Send(&protocol.End{Size: int64(len(content)), Hash: blake3.Sum256(content)})
	f := protocol.Frame{Cipher: protocol.AES, Pieces: []protocol.Piece{{Length: len(content), Whole: true}}, Content: content}
	new(protocol.Coder).Seal(&m.SendKey, &f)
	m.write(f.Sealed)
	if ack := await[*protocol.Ack](m); ack.Wanted != cpuCipher(t) {
		t.Errorf("the receiver asks for cipher %d", ack.Wanted)
	}
	m.Send(&protocol.Finish{})
	await[*protocol.Done](m)
	m.Send(&protocol.Bye{})
	m.refusal()
	must(t, receiver().err)
	if got, err := os.ReadFile(out + "/file"); !bytes.Equal(got, content) {
		t.Errorf("got %q, %v", got, err)
	}
}
