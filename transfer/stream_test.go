package transfer

import (
	"bytes"
	"errors"
	"io"
	"os"
	"strings"
	"syscall"
	"testing"
	"testing/iotest"
	"time"

	"github.com/zeebo/blake3"

	"github.com/warp/warp/internal/testtree"
)

func TestStreamsOfUnknownLength(t *testing.T) {
	for _, size := range []int{0, 1, mebibyte - 1, mebibyte, mebibyte + 1, 2 * mebibyte, 5*mebibyte + 3} {
		for _, toStream := range []bool{false, true} {
			content, out := testtree.Random(size, 1), t.TempDir()
			var output bytes.Buffer
			x := newTrial(t)
			x.send.Stream, x.send.StreamName, x.send.Lanes = iotest.HalfReader(bytes.NewReader(content)), "piped", 4
			if toStream {
				x.receive.Stream = &output
			}
			file := x.expect(t, nil, out, "-").files["piped"]
			got := output.Bytes()
			if !toStream {
				got, _ = os.ReadFile(out + "/piped")
			}
			if !bytes.Equal(got, content) || file.Size != int64(size) || file.BLAKE3 != blake3.Sum256(content) {
				t.Errorf("%d bytes, to a stream %v: got %d bytes, %+v", size, toStream, len(got), file)
			}
		}
	}
}

func TestOrderedOutputOutlastsALaneThatHoldsTheOldestFrame(t *testing.T) {
	content := testtree.Random(128*mebibyte, 1)
	var output bytes.Buffer
	x := newTrial(t)
	x.send.Lanes, x.receive.Stream = 3, &output
	x.tamper = after(10*mebibyte, func(c *pipe, _ []byte) { <-c.closed })
	x.expect(t, nil, "", testtree.Write(t, t.TempDir(), "file", content))
	if !bytes.Equal(output.Bytes(), content) {
		t.Error("the output differs")
	}
}

type failingWriter struct{}

func (failingWriter) Write([]byte) (int, error) { return 0, syscall.EIO }

func TestStreamCutShortFailsAtBothEnds(t *testing.T) {
	content := testtree.Random(8*mebibyte, 1)
	for cause, arrange := range map[string]func(*trial){
		"unexpected EOF": func(x *trial) {
			x.send.Stream = io.MultiReader(x.send.Stream, iotest.ErrReader(io.ErrUnexpectedEOF))
		},
		"cannot be resumed": func(x *trial) { x.tamper = after(3*mebibyte, func(*pipe, []byte) { x.cut() }) },
		syscall.EIO.Error(): func(x *trial) { x.receive.Stream = failingWriter{} },
	} {
		out, x := t.TempDir(), newTrial(t)
		x.send.Stream, x.send.Timeout, x.receive.Timeout = bytes.NewReader(content), time.Hour, time.Hour
		arrange(x)
		sent, received := x.run(t, out, "-")
		for _, err := range []error{sent.err, received.err} {
			if err == nil || errors.Is(err, ErrIncomplete) || !strings.Contains(err.Error(), cause) {
				t.Errorf("want %q, got %v", cause, err)
			}
		}
		if names := listing(t, out); len(names) > 0 {
			t.Errorf("%s: left %v", cause, names)
		}
	}
}

func TestReceiverMayDecline(t *testing.T) {
	out, x := t.TempDir(), newTrial(t)
	var asked []string
	x.receive.Confirm = func(names []string) bool { asked = names; return false }
	sent, received := x.run(t, out, testtree.Write(t, t.TempDir(), "file", []byte("x")))
	if !errors.Is(sent.err, ErrPeer) || !strings.Contains(sent.err.Error(), "declined") || received.err == nil || len(asked) != 1 || asked[0] != "file" || len(listing(t, out)) > 0 {
		t.Errorf("asked about %v; the ends say %v and %v", asked, sent.err, received.err)
	}
}

func TestSenderWaitsWhileTheReceiverIsAsked(t *testing.T) {
	x, phases := newTrial(t), make(chan string)
	x.send.Progress = func(p Progress) {
		select {
		case phases <- p.Phase:
		default:
		}
	}
	x.receive.Confirm = func([]string) bool { return <-phases == "waiting" }
	x.expect(t, nil, t.TempDir(), testtree.Write(t, t.TempDir(), "file", nil))
}
