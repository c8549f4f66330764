package transfer

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/zeebo/blake3"

	"github.com/warp/warp/internal/testtree"
	"github.com/warp/warp/protocol"
	"github.com/warp/warp/transfer/internal/link"
	"github.com/warp/warp/transfer/internal/pairing"
)

// A mock is a peer that holds the code and says whatever a test wants.
type mock struct {
	*link.Link
	t      *testing.T
	lane   *link.Lane
	frames uint64
}

func newMock(t *testing.T, x *trial, role protocol.Role) *mock {
	code, _ := pairing.ParseCode(x.send.Code)
	meeting := x.meeting(link.Config{Code: code, Role: role, Transports: protocol.TCP, Notify: func(string) {}}, role == protocol.Sender)
	l, err := meeting.Next(t.Context())
	must(t, err)
	t.Cleanup(func() { l.Close(); meeting.Close() })
	return &mock{Link: l, t: t}
}

// await skips to the next message of a type.
func await[T protocol.Message](m *mock) T {
	m.t.Helper()
	for {
		message, err := m.Receive()
		must(m.t, err)
		if wanted, ok := message.(T); ok {
			return wanted
		}
	}
}

// refusal returns the reason with which the real end gives up.
func (m *mock) refusal() string {
	for {
		if _, err := m.Receive(); err != nil {
			return err.Error()
		}
	}
}

// quit ends the transfer, and reads on until the real end has hung up.
func (m *mock) quit() {
	m.Send(&protocol.Fail{Reason: "enough"})
	m.refusal()
}

func (m *mock) seal(piece protocol.Piece, content []byte) []byte {
	piece.Length = len(content)
	frame := &protocol.Frame{Number: m.frames, Pieces: []protocol.Piece{piece}, Content: content, Sealed: make([]byte, protocol.MaxFrameSize)}
	m.frames++
	new(protocol.Coder).Seal(&m.SendKey, frame)
	return frame.Sealed
}

func (m *mock) write(sealed []byte) {
	if m.lane == nil {
		m.WantLanes(protocol.TCP, 1)
		m.lane = <-m.Lanes()
		go func() { _, _ = io.Copy(io.Discard, m.lane) }()
	}
	_, _ = m.lane.Write(sealed) // a refusal may close the lane
}

// emptyFile sends a file under the next entry number, which is id.
func (m *mock) emptyFile(id uint64, depth int, name string) {
	m.Send(&protocol.Offer{Depth: depth, Name: name, Mode: 0o644})
	m.Send(&protocol.End{Entry: id, Hash: blake3.Sum256(nil)})
}

// attack has script play the sender, after a manifest of the one name "top".
// Whatever it does, nothing but out/top may change.
func attack(t *testing.T, script func(m *mock, outside string)) (received result, top string) {
	base := t.TempDir()
	testtree.Write(t, base, "outside/victim", []byte("precious"))
	testtree.Write(t, base, "out/neighbour", []byte("precious"))
	untouched := func() string {
		tree := testtree.Describe(t, base)
		for path := range tree {
			if path == "/out" || strings.HasPrefix(path, "/out/top") || strings.HasPrefix(path, "/out/"+stateOf("top", "")) {
				delete(tree, path)
			}
		}
		return fmt.Sprint(tree)
	}
	before := untouched()
	x := newTrial(t)
	x.receive.Overwrite = true
	receiver := inBackground(&x.receive.Options, func() (Summary, error) { return x.Receive(t.Context(), base+"/out") })
	m := newMock(t, x, protocol.Sender)
	m.Send(&protocol.Manifest{Names: []string{"top"}})
	await[*protocol.Accept](m)
	script(m, base+"/outside")
	received = receiver()
	if after := untouched(); after != before {
		t.Errorf("the attack changed\n%s to\n%s", before, after)
	}
	return received, base + "/out/top"
}

func directory(depth int, name string) *protocol.Offer {
	return &protocol.Offer{Kind: protocol.Directory, Depth: depth, Name: name, Mode: 0o755}
}

func TestHostileSenderIsRefused(t *testing.T) {
	type messages = []protocol.Message
	top, large := directory(0, "top"), &protocol.Offer{Name: "top", Size: 3 * mebibyte}
	repeated := func(n int, message func(i int) protocol.Message) (all messages) {
		for i := range n {
			all = append(all, message(i))
		}
		return all
	}
	for name, c := range map[string]struct {
		messages messages
		frame    *protocol.Piece // sent after the answer
		reason   string
	}{
		"dot dot":          {messages: messages{top, directory(1, "..")}, reason: "not a plain name"},
		"path with dots":   {messages: messages{top, &protocol.Offer{Depth: 1, Name: "../../outside/victim"}}, reason: "not a plain name"},
		"absolute path":    {messages: messages{&protocol.Offer{Name: "/top"}}, reason: "not a plain name"},
		"name not offered": {messages: messages{&protocol.Offer{Name: "neighbour"}}, reason: "not among the names"},
		"name twice":       {messages: messages{top, top}, reason: "comes twice"},
		"second manifest":  {messages: messages{&protocol.Manifest{Names: []string{"neighbour"}}}, reason: "out of turn"},
		"through a link":   {messages: messages{&protocol.Offer{Kind: protocol.Symlink, Name: "top", Target: "../outside"}, &protocol.Offer{Depth: 1, Name: "victim"}}, reason: "in no directory"},
		"link to nothing":  {messages: messages{top, &protocol.Offer{Kind: protocol.Hardlink, Depth: 1, Name: "a", LinkTo: 0}}, reason: "hard link to no file"},
		"setuid":           {messages: messages{&protocol.Offer{Name: "top", Mode: 0o4755}}, reason: "mode 2541 exceeds"},
		"impossible size":  {messages: messages{&protocol.Offer{Name: "top", Size: 1 << 60}}, reason: "exceeds the limit"},
		"negative size":    {messages: messages{&protocol.Offer{Name: "top", Size: -1}}, reason: "exceeds the limit"},
		"too deep":         {messages: repeated(protocol.MaxDepth+2, func(i int) protocol.Message { return directory(i, "top") }), reason: "depth 256 exceeds"},
		"oversized":        {messages: messages{&protocol.Manifest{Names: slices.Repeat([]string{strings.Repeat("n", 1000)}, 5000)}}, reason: "exceeds the limit"},
		"too many at once": {messages: append(messages{top}, repeated(protocol.MaxPendingEntries, func(i int) protocol.Message {
			return &protocol.Offer{Depth: 1, Name: fmt.Sprint(i), Size: 1}
		})...), reason: "more entries at once"},
		"offer after finish":    {messages: messages{&protocol.Finish{}, top}, reason: "in no directory"},
		"end of nothing":        {messages: messages{&protocol.End{Entry: 9}}, reason: "no file on offer"},
		"end at another size":   {messages: messages{large, &protocol.End{Size: 1}}, reason: "another size"},
		"check of what is not":  {messages: messages{large, &protocol.Check{Claims: []protocol.Claim{{Chunk: 1}}}}, reason: "neither kept nor a hole"},
		"early goodbye":         {messages: messages{large, &protocol.Bye{}}, reason: "out of turn"},
		"receiver's message":    {messages: messages{&protocol.Ack{}}, reason: "out of turn"},
		"piece of nothing":      {messages: messages{large}, frame: &protocol.Piece{Entry: 7}, reason: "no file on offer"},
		"piece past the end":    {messages: messages{large}, frame: &protocol.Piece{Chunk: 3}, reason: "does not fit"},
		"short piece":           {messages: messages{large}, frame: &protocol.Piece{Chunk: 1}, reason: "does not fit"},
		"large file made whole": {messages: messages{large}, frame: &protocol.Piece{Whole: true}, reason: "does not fit"},
		"far into a stream":     {messages: messages{&protocol.Offer{Kind: protocol.Stream, Name: "top"}}, frame: &protocol.Piece{Chunk: 1 << 29}, reason: "does not fit"},
		"wrong hash":            {messages: messages{&protocol.Offer{Name: "top", Size: 4}, &protocol.End{Size: 4}}, frame: &protocol.Piece{Whole: true}, reason: "does not have the hash"},
	} {
		t.Run(name, func(t *testing.T) {
			var told string
			received, top := attack(t, func(m *mock, _ string) {
				for _, message := range c.messages {
					m.Send(message)
				}
				if c.frame != nil {
					await[*protocol.Answer](m)
					m.write(m.seal(*c.frame, []byte("evil")))
				}
				told = m.refusal()
			})
			if received.err == nil || !strings.Contains(received.err.Error(), c.reason) || told != received.err.Error() {
				t.Errorf("the receiver ended with %v and said %q, want %q", received.err, told, c.reason)
			}
			if info, err := os.Lstat(top); err == nil && info.Mode().IsRegular() {
				t.Error("a file took its name")
			}
		})
	}
}

func (m *mock) finish() {
	m.Send(&protocol.Finish{})
	await[*protocol.Done](m)
	m.Send(&protocol.Bye{})
}

func TestEntriesOfOneNameAreNeverMerged(t *testing.T) {
	received, top := attack(t, func(m *mock, outside string) {
		m.Send(directory(0, "top"))
		m.Send(&protocol.Offer{Kind: protocol.Symlink, Depth: 1, Name: "link", Target: outside})
		m.Send(directory(1, "link"))
		m.emptyFile(3, 2, "victim")
		m.Send(directory(1, "dir"))
		m.Send(directory(1, "dir"))
		m.emptyFile(6, 2, "merged")
		m.emptyFile(7, 1, "file")
		for await[*protocol.Result](m).Entry != 7 { //nolint:revive // the condition does the work
		}
		m.Send(&protocol.Offer{Kind: protocol.Symlink, Depth: 1, Name: "file", Target: "other"})
		m.emptyFile(9, 1, stateOf("file", "journal"))
		m.finish()
	})
	if info, err := os.Lstat(top + "/file"); err != nil || !info.Mode().IsRegular() || !slices.Equal(listing(t, top), []string{"dir", "file", "link"}) || len(listing(t, top+"/dir")) > 0 {
		t.Errorf("left %v: %v", listing(t, top), err)
	}
	if !errors.Is(received.err, ErrIncomplete) || received.LeftOut != 6 {
		t.Errorf("%v: %+v", received.err, received.files)
	}
}

func TestFramesMayComeInAnyOrderAndTwice(t *testing.T) {
	content := testtree.Random(3*mebibyte, 1)
	received, top := attack(t, func(m *mock, _ string) {
		m.Send(&protocol.Offer{Name: "top", Size: int64(len(content)), Mode: 0o644})
		await[*protocol.Answer](m)
		var frames [][]byte
		for chunk := range uint32(3) {
			frames = append(frames, m.seal(protocol.Piece{Chunk: chunk}, content[chunk*mebibyte:][:mebibyte]))
		}
		for _, i := range []int{2, 2, 0, 2, 0, 1} {
			m.write(frames[i])
		}
		m.Send(&protocol.End{Size: int64(len(content)), Hash: blake3.Sum256(content)})
		m.finish()
	})
	if got, _ := os.ReadFile(top); received.err != nil || !bytes.Equal(got, content) || received.MovedBytes != int64(len(content)) {
		t.Errorf("%v: %+v", received.err, received.Summary)
	}
}

func TestHostileReceiverIsRefused(t *testing.T) {
	source := t.TempDir() + "/tree"
	testtree.Write(t, source, "file", testtree.Random(3*mebibyte, 1))
	kept := &protocol.Answer{Entry: 1, Kept: []protocol.Span{{End: 3}}}
	for name, c := range map[string]struct {
		messages []protocol.Message
		reason   string
	}{
		"asks for what was not offered": {[]protocol.Message{&protocol.Answer{Entry: 2}}, "not on offer"},
		"asks for a directory":          {[]protocol.Message{&protocol.Answer{Entry: 0}}, "impossible answer"},
		"asks twice":                    {[]protocol.Message{kept, kept}, "impossible answer"},
		"keeps what is not there":       {[]protocol.Message{&protocol.Answer{Entry: 1, Kept: []protocol.Span{{End: 4}}}}, "impossible answer"},
		"replies to no check":           {[]protocol.Message{&protocol.Checked{Entry: 1}}, "was not made"},
		"acknowledges no frame":         {[]protocol.Message{&protocol.Ack{Frame: 5}}, "not in flight"},
		"has what was never sent":       {[]protocol.Message{&protocol.Result{Entry: 1}}, "before it was sent"},
		"is done too soon":              {[]protocol.Message{&protocol.Done{}}, "before every entry"},
		"accepts twice":                 {[]protocol.Message{&protocol.Accept{Window: 1}}, "out of turn"},
		"offers":                        {[]protocol.Message{directory(0, "top")}, "sent to a sender"},
	} {
		t.Run(name, func(t *testing.T) {
			x := newTrial(t)
			sender := inBackground(&x.send.Options, func() (Summary, error) { return x.Send(t.Context(), source) })
			m := newMock(t, x, protocol.Receiver)
			m.Send(&protocol.Accept{Window: 8})
			await[*protocol.Finish](m)
			for _, message := range c.messages {
				m.Send(message)
			}
			if told, sent := m.refusal(), sender(); !errors.Is(sent.err, protocol.ErrMalformed) || !strings.Contains(told, c.reason) || sent.WireBytes != 0 {
				t.Errorf("the sender ended with %v and said %q, want %q", sent.err, told, c.reason)
			}
		})
	}
}
