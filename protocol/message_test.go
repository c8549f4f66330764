package protocol

import (
	"bytes"
	"errors"
	"io"
	"net/netip"
	"reflect"
	"testing"
	"time"
)

// The examples are worked out from docs/protocol.md and docs/features.md, one for each type.
var messageExamples = []struct {
	message Message
	body    string
}{
	{&Heartbeat{}, ""},
	{&Fail{Reason: "full"}, "\x04full"},
	{&Hello{Version: 1, Role: Receiver, Transports: QUIC | TCP, Lanes: 4}, "\x01\x00\x01\x03\x04"},
	{&Lanes{Transport: TCP, Count: 8}, "\x02\x08"},
	{&Manifest{Names: []string{"a", "\xff"}}, "\x02\x01a\x01\xff"},
	{&Accept{Window: 256}, "\x80\x02"},
	{&Offer{Depth: 1, Name: "f", Mode: 0o644, ModTime: time.Unix(-1, 2), Size: 300, Linked: true, Slide: Hash{9}},
		"\x00\x01\x01f\xa4\x03\xff\xff\xff\xff\xff\xff\xff\xff\xff\x01\x02\xac\x02\x00\x01\x00\x00\x01\x09" + string(make([]byte, 31))},
	{&Omit{Path: "a/b", Reason: "no"}, "\x03a/b\x02no"},
	{&Answer{Entry: 7, Kept: []Span{{1, 3}}, CompareOnly: true, Families: 5}, "\x07\x01\x01\x03\x01\x00\x05"},
	{&Check{Entry: 7, Claims: []Claim{{Chunk: 2, Hash: Hash{9}, Hole: true}}}, "\x07\x01\x02\x09" + string(make([]byte, 31)) + "\x01"},
	{&Checked{Entry: 7, Chunk: 2, Differing: 5}, "\x07\x02\x05"},
	{&End{Entry: 7, Size: 1, Hash: Hash{9}}, "\x07\x01\x09" + string(make([]byte, 31))},
	{&Abandon{Entry: 7, Status: Skipped, Reason: "no"}, "\x07\x03\x02no"},
	{&Result{Entry: 7, Status: Unchanged}, "\x07\x01\x00"},
	{&Ack{Frame: 128}, "\x80\x01"},
	{&Total{Bytes: 1}, "\x01"},
	{&Finish{}, ""},
	{&Done{Engine: 1, Disk: 2}, "\x01\x02"},
	{&Bye{Bottleneck: ReceiverDisk}, "\x05"},
	{&HostRates{Rank: 9, Room: 128, Read: 1, Write: 2, CPUSeal: 3, CPUOpen: 4, GPUSeal: 5, GPUOpen: 6}, "\x09\x80\x01\x01\x02\x03\x04\x05\x06"},
	{&Throughput{Rate: 300}, "\xac\x02"},
	{&Trial{Total: 1}, "\x01"},
	{&Forecast{Files: 1, Bytes: 2, WireBytes: 3, Partial: true, Time: 4, Bottleneck: SenderDisk, RTT: 5, QUICLoss: 6, TCPLoss: 7},
		"\x01\x02\x03\x01\x00\x04\x02\x05\x06\x07"},
	{&Rebuilt{Entry: 7, Name: "a", Info: "{}", Reused: 3, Files: []Delivered{{Size: 2, Hash: Hash{9}, Status: Unchanged}}},
		"\x07\x01a\x02{}\x03\x01\x00\x02\x09" + string(make([]byte, 31)) + "\x01"},
	{&Listing{Last: true, Entries: []Listed{
		{Kind: Directory, Name: "ab", Mode: 0o7, ModTime: time.Unix(2, 1), Partial: true},
		{Depth: 1, Name: "ac", Mode: 0o7, ModTime: time.Unix(1, 1), Size: 5, Group: 3, Attributes: &Attributes{&Owner{1, 2, "u", "g"}, []Xattr{{"n", "v"}}}},
		{Kind: Symlink, Depth: 1, Name: "l", Mode: 0o7, ModTime: time.Unix(1, 1), Target: "t"},
	}}, "\x03" + "\x9a\x01\x00\x02ab\x07\x04\x02" + "\x74\x01\x01c\x01\x01\x00\x03\x01\x01\x01\x02\x01u\x01g\x01\x01n\x01v\x05" + "\x43\x00\x01l\x00\x01t" + "\x01"},
	{&Compared{Runs: []Run{{Same, 3}, {Wanted, 1}}}, "\x02\x00\x03\x02\x01"},
	{&Deleted{Entries: []Deletion{{Path: "a/b", Size: 2, Reason: "no"}}}, "\x01\x03a/b\x02\x02no"},
	{&Sign{Entry: 7, BlockSize: 1024, First: 2, Count: 3}, "\x07\x80\x08\x02\x03"},
	{&Signatures{Entry: 7, First: 2, Blocks: []Signature{{Rolling: 1, CRC: 0x0302}}}, "\x07\x02\x01\x01\x00\x00\x00\x02\x03\x00\x00"},
	{&Identify{Entry: 7}, "\x07"},
	{&Fingerprint{Entry: 7, Hash: Hash{9}}, "\x07\x09" + string(make([]byte, 31))},
	{&Invite{}, ""},
	{&Join{Name: "n", Identity: Hash{9}, Addresses: []netip.AddrPort{netip.MustParseAddrPort("10.0.0.1:258")}},
		"\x01n\x09" + string(make([]byte, 31)) + "\x01" + string(make([]byte, 10)) + "\xff\xff\x0a\x00\x00\x01\x01\x02"},
	{&Welcome{Key: Key{9}, Member: 2, Limit: 3}, "\x09" + string(make([]byte, 31)) + "\x02\x03"},
	{&Share{Number: 1, Frame: 2, Size: 64, Digest: Hash{9}, Pieces: []SharedPiece{{3, 7}}}, "\x01\x02\x40\x09" + string(make([]byte, 31)) + "\x01\x03\x07"},
	{&Written{Share: 1}, "\x01"},
	{&Fetch{Frame: 2, Member: 3}, "\x02\x03\x00"},
	{&Fetched{Frame: 2, Member: 3, Outcome: FetchWrong}, "\x02\x03\x03"},
	{&Drop{Frame: 2}, "\x02"},
	{&Base{Name: "b"}, "\x01b"},
	{&CheckBase{Entry: 7, Chunk: 2, Hash: Hash{9}, Extents: []Extent{{Start: 1, Length: 2, Offset: 3}, {Start: 7, Length: 1, Tensor: 0x0605}}},
		"\x07\x02\x09" + string(make([]byte, 31)) + "\x02" + "\x01\x02\x00\x00\x00\x00\x03" + "\x04\x01\x05\x06\x00\x00\x00"},
	{&CheckedBase{Entry: 7, Chunk: 2, Same: true}, "\x07\x02\x01"},
	{&Resend{Entry: 7, Chunk: 2}, "\x07\x02"},
	{&Estimate{Files: 2, Bytes: 300, Exact: true}, "\x02\xac\x02\x01"},
	{&Uncoded{Path: "a", Size: 2, Reason: "b"}, "\x01a\x02\x01b"},
	{&Direct{Moved: true}, "\x01"},
	{&Notice{Text: "no"}, "\x02no"},
}

func framed(kind int, body string) []byte {
	return append([]byte{byte(len(body)), 0, 0, byte(kind)}, body...)
}

func TestMessagesFollowTheSpecification(t *testing.T) {
	if len(messageExamples) != len(messageTypes) {
		t.Errorf("%d examples for %d types", len(messageExamples), len(messageTypes))
	}
	for kind, example := range messageExamples {
		if got := AppendMessage(nil, example.message); !bytes.Equal(got, framed(kind, example.body)) {
			t.Errorf("%T is encoded as %q", example.message, got)
		}
		for _, laterFields := range []string{"", "\x00\x00\x00\x00\x00\x00\x00\x00"} {
			got, err := ReadMessage(bytes.NewReader(framed(kind, example.body+laterFields)))
			if err != nil || !reflect.DeepEqual(got, example.message) {
				t.Errorf("%T is decoded as %+v, %v", example.message, got, err)
			}
		}
		for cut := range len(example.body) {
			if _, err := ReadMessage(bytes.NewReader(framed(kind, example.body[:cut]))); !errors.Is(err, ErrMalformed) {
				t.Errorf("%T cut to %d bytes: %v", example.message, cut, err)
			}
		}
	}
}

func TestAnAckTellsOfTheReceiversEngine(t *testing.T) {
	const ackType = 14
	for body, ack := range map[string]*Ack{"\x07\x01": {Frame: 7, Wanted: AES}, "\x07\x00\x01": {Frame: 7, HasGPU: true}} {
		encoded := AppendMessage(nil, ack)
		if got, err := ReadMessage(bytes.NewReader(encoded)); !bytes.Equal(encoded, framed(ackType, body)) || !reflect.DeepEqual(got, ack) {
			t.Errorf("%+v is encoded as %q, and decoded as %+v, %v", ack, encoded, got, err)
		}
	}
}

func FuzzMessage(f *testing.F) {
	for kind, example := range messageExamples {
		f.Add(framed(kind, example.body))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		m, err := ReadMessage(bytes.NewReader(data))
		if err != nil {
			if !errors.Is(err, ErrMalformed) && !errors.Is(err, io.EOF) && !errors.Is(err, io.ErrUnexpectedEOF) {
				t.Fatal(err)
			}
			return
		}
		if again, err := ReadMessage(bytes.NewReader(AppendMessage(nil, m))); err != nil || !reflect.DeepEqual(again, m) {
			t.Fatalf("%+v comes back as %+v, %v", m, again, err)
		}
	})
}
