package transfer

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/warp/warp/internal/sample"
	"github.com/warp/warp/internal/testtree"
	"github.com/warp/warp/protocol"
	"github.com/warp/warp/transfer/internal/shift"
)

// writeOutdated is testtree.Write for a file whose time differs from any that is written now.
func writeOutdated(t *testing.T, dir, name string, content []byte) string {
	path := testtree.Write(t, dir, name, content)
	must(t, os.Chtimes(path, time.Time{}, time.Unix(1e9, 0)))
	return path
}

func newOverwriteTrial(t *testing.T) *trial {
	x := newTrial(t)
	x.receive.Overwrite = true
	return x
}

func TestOnlyTheDifferenceTravels(t *testing.T) {
	old, added := testtree.Random(5*mebibyte+9, 1), testtree.Random(2*mebibyte+3, 2)
	const block = protocol.MinSignedBlockSize
	for name, c := range map[string]struct {
		content []byte
		most    int
	}{
		"an insertion":       {slices.Concat(old[:7], []byte("new"), old[7:]), 3 + block},
		"a long insertion":   {slices.Concat(old[:mebibyte+1], added, old[mebibyte+1:]), len(added) + block},
		"a deletion":         {slices.Concat(old[:100], old[2*mebibyte:]), 2 * block},
		"an append":          {slices.Concat(old, added), len(added)},
		"a rotation":         {slices.Concat(old[999:], old[:999]), 2 * block},
		"down to one chunk":  {old[5 : mebibyte/2], 2 * block},
		"a new time":         {old, 0},
		"nothing in common":  {added, len(added)},
		"too small to index": {old[1:100], 99},
	} {
		t.Run(name, func(t *testing.T) {
			source, out := testtree.Write(t, t.TempDir(), "file", c.content), t.TempDir()
			replica := writeOutdated(t, out, "file", old)
			r := newOverwriteTrial(t).expect(t, nil, out, source)
			testtree.Same(t, source, replica)
			unchanged := r.files["file"].Status == "unchanged"
			if r.MovedBytes > int64(c.most) || r.MovedBytes+r.ReusedBytes != r.Bytes || unchanged != bytes.Equal(c.content, old) {
				t.Errorf("want at most %d bytes moved: %+v", c.most, r)
			}
		})
	}
}

func TestManyEditedFilesArriveWithEveryCodec(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for _, codec := range []string{"auto", "none", "zstd", "rans"} {
		source, out := t.TempDir()+"/tree", t.TempDir()
		for i := range 40 {
			content := make([]byte, shift.MinSize+random.IntN(1<<(14+i%8)))
			sample.Text(content, random.Uint64())
			writeOutdated(t, out, fmt.Sprint("tree/", i), content)
			for range random.IntN(8) {
				at := random.IntN(len(content))
				content = slices.Replace(content, at, min(at+random.IntN(300), len(content)), testtree.Random(random.IntN(300), 1)...)
			}
			testtree.Write(t, source, fmt.Sprint(i), content)
		}
		x := newOverwriteTrial(t)
		x.send.Codec = codec
		if r := x.expect(t, nil, out, source); r.MovedBytes > r.Bytes/10 {
			t.Errorf("%s: %+v", codec, r.Summary)
		}
		testtree.Same(t, source, out+"/tree")
	}
}

func TestShiftedContentAroundHoles(t *testing.T) {
	data := testtree.Random(2*mebibyte, 1)
	source, out := testtree.Write(t, t.TempDir(), "file", data[5:]), t.TempDir()
	patch(t, source, 9*mebibyte+1, data)
	replica := writeOutdated(t, out, "file", data)
	x := newOverwriteTrial(t)
	x.send.Codec = "lz4" // for the zeros, where the file system has no holes
	if r := x.expect(t, nil, out, source); r.WireBytes > mebibyte/8 {
		t.Errorf("%+v", r.Summary)
	}
	testtree.Same(t, source, replica)
}

func TestResumeKeepsBothThePartialAndTheShiftedContent(t *testing.T) {
	old, added := testtree.Random(8*mebibyte, 1), testtree.Random(24*mebibyte+1, 2)
	source, out := testtree.Write(t, t.TempDir(), "file", slices.Concat(added, old)), t.TempDir()
	replica := writeOutdated(t, out, "file", old)
	interrupt(t, out, source, true)
	if now, _ := os.ReadFile(replica); !bytes.Equal(now, old) {
		t.Fatal("the old file was touched")
	}
	if r := newOverwriteTrial(t).expect(t, nil, out, source); r.ReusedBytes < int64(len(old)) || r.MovedBytes+r.ReusedBytes != r.Bytes {
		t.Errorf("%+v", r.Summary)
	}
	testtree.Same(t, source, replica)
}

func TestWithoutOverwriteNoSignatureLeavesTheReceiver(t *testing.T) {
	out := t.TempDir()
	writeOutdated(t, out, "top", testtree.Random(mebibyte, 1))
	x := newTrial(t)
	m, receiver := offerOutdated(t, x, out)
	m.Send(&protocol.Sign{BlockSize: 1024, Count: 1})
	if reason := m.refusal(); !strings.Contains(reason, "does not have") || receiver().err == nil {
		t.Error(reason)
	}
}

// offerOutdated plays a sender up to the answer for a file "top" of one chunk.
func offerOutdated(t *testing.T, x *trial, out string) (*mock, func() result) {
	receiver := inBackground(&x.receive.Options, func() (Summary, error) { return x.Receive(t.Context(), out) })
	m := newMock(t, x, protocol.Sender)
	m.Send(&protocol.Manifest{Names: []string{"top"}})
	await[*protocol.Accept](m)
	m.Send(&protocol.Offer{Name: "top", Mode: 0o644, Size: mebibyte})
	await[*protocol.Answer](m)
	return m, receiver
}

func TestCopiesAreCheckedByContent(t *testing.T) {
	old := testtree.Random(mebibyte, 1)
	copies := shift.Copies{{At: 1, Length: mebibyte - 1}}
	piece := protocol.PieceOf(0, mebibyte, 0)
	check := func(m *mock, content []byte) uint64 {
		m.Send(&protocol.Check{Claims: []protocol.Claim{{Hash: copies.Hash(piece, bytes.Clone(content)), Copies: copies}}})
		return await[*protocol.Checked](m).Differing
	}
	content := slices.Concat([]byte{7}, old[:mebibyte-1])

	out := t.TempDir()
	replica := writeOutdated(t, out, "top", old)
	m, receiver := offerOutdated(t, newOverwriteTrial(t), out)
	defer receiver()
	defer m.quit()
	if check(m, old) != 1 || check(m, content) != 0 {
		t.Fatal("a false match is accepted, or a true one is not")
	}
	patch(t, replica, 5, []byte("changed between the check and the literals"))
	m.Send(&protocol.End{Size: mebibyte, Hash: protocol.HashPiece(piece, content)})
	m.write(m.seal(piece, content[:1]))
	if result := await[*protocol.Result](m); result.Status != protocol.Skipped || !strings.Contains(result.Reason, "changed") {
		t.Errorf("%+v", result)
	}
}

func TestImpossibleCopiesAndSignaturesAreRefused(t *testing.T) {
	claim := func(c protocol.Claim) func(*mock) {
		return func(m *mock) { m.Send(&protocol.Check{Claims: []protocol.Claim{c}}) }
	}
	for name, script := range map[string]func(*mock){
		"past the old file": claim(protocol.Claim{Copies: []protocol.Copy{{Length: 2, From: mebibyte - 1}}}),
		"past the chunk":    claim(protocol.Claim{Copies: []protocol.Copy{{At: mebibyte - 1, Length: 2}}}),
		"past the new file": claim(protocol.Claim{Chunk: 1, Copies: []protocol.Copy{{Length: 1}}}),
		"a block too many":  func(m *mock) { m.Send(&protocol.Sign{BlockSize: 1024, First: 1, Count: 1024}) },
		"too few literals": func(m *mock) {
			piece := protocol.Piece{Length: 1, Whole: true}
			claim(protocol.Claim{Hash: protocol.HashPiece(piece, []byte{0}), Copies: []protocol.Copy{{Length: 1}}})(m)
			await[*protocol.Checked](m)
			m.write(m.seal(piece, []byte("short")))
		},
	} {
		t.Run(name, func(t *testing.T) {
			out := t.TempDir()
			replica := writeOutdated(t, out, "top", make([]byte, mebibyte))
			before := fmt.Sprint(testtree.Describe(t, replica))
			m, receiver := offerOutdated(t, newOverwriteTrial(t), out)
			script(m)
			if reason := m.refusal(); !strings.Contains(reason, `"top"`) || receiver().err == nil || fmt.Sprint(testtree.Describe(t, replica)) != before {
				t.Error(reason)
			}
		})
	}
}
