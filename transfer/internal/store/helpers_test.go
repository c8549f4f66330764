package store

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/zeebo/blake3"

	"github.com/warp/warp/internal/testtree"
	"github.com/warp/warp/protocol"
	"github.com/warp/warp/transfer/internal/stamp"
)

const mebibyte = protocol.ChunkSize

var (
	must     = testtree.Must
	someTime = time.Unix(1e9, 0)
)

func open(t *testing.T, out string, options Options) *Store {
	t.Helper()
	s, err := New(out, options)
	must(t, err)
	t.Cleanup(s.Close)
	return s
}

func plan(t *testing.T, dir *Dir, offer *protocol.Offer) *Plan {
	t.Helper()
	p, err := dir.Plan(offer)
	must(t, err)
	return p
}

func enter(t *testing.T, dir *Dir, name string) *Dir {
	t.Helper()
	child, err := plan(t, dir, &protocol.Offer{Kind: protocol.Directory, Name: name, Mode: 0o755, ModTime: someTime}).Directory()
	must(t, err)
	t.Cleanup(child.Close)
	return child
}

func fileOffer(name string, content []byte) *protocol.Offer {
	return &protocol.Offer{Kind: protocol.File, Name: name, Size: int64(len(content)), Mode: 0o644, ModTime: someTime}
}

// An arrival drives a File as the receiver does.
type arrival struct {
	*File
	content []byte
	next    int64
	sent    int // chunks that were not kept
}

func begin(t *testing.T, dir *Dir, offer *protocol.Offer, content []byte) *arrival {
	t.Helper()
	f, err := plan(t, dir, offer).File()
	must(t, err)
	t.Cleanup(f.Close)
	return &arrival{File: f, content: content}
}

// upTo keeps or writes the chunks below end.
func (a *arrival) upTo(end int64) error {
	size := int64(len(a.content))
	for ; a.next < min(end, protocol.Chunks(size)); a.next++ {
		want := a.content[a.next*mebibyte:][:protocol.ChunkLength(size, a.next)]
		use, have := a.Keep, make([]byte, len(want))
		found, err := a.ReadKept(a.next, have)
		if err != nil {
			return err
		}
		if !found || !bytes.Equal(have, want) {
			use = a.Write
			a.sent++
		}
		if err := use(a.next, want); err != nil {
			return err
		}
	}
	return nil
}

func (a *arrival) finish() (protocol.Status, error) {
	defer a.Close()
	if err := a.upTo(protocol.MaxFileSize); err != nil {
		return 0, err
	}
	return a.Commit(int64(len(a.content)), blake3.Sum256(a.content))
}

func (a *arrival) ends(t *testing.T, want error) {
	t.Helper()
	if _, err := a.finish(); !errors.Is(err, want) {
		t.Fatalf("%s ended with %v, want %v", a.offer.Name, err, want)
	}
}

func put(t *testing.T, dir *Dir, name string, content []byte) {
	t.Helper()
	begin(t, dir, fileOffer(name, content), content).ends(t, nil)
}

func holds(t *testing.T, path string, want []byte) {
	t.Helper()
	if got, err := os.ReadFile(path); err != nil || !bytes.Equal(got, want) {
		t.Errorf("%s has %d other bytes than the %d wanted (%v)", path, len(got), len(want), err)
	}
}

func noState(t *testing.T, out string) {
	t.Helper()
	must(t, filepath.WalkDir(out, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && IsState(entry.Name()) {
			t.Errorf("%s is left over", path)
		}
		return err
	}))
}

// scribble changes a file's first byte and puts its modification time back, once the clock has moved.
func scribble(t *testing.T, path string) {
	t.Helper()
	info, err := os.Stat(path)
	must(t, err)
	file, err := os.OpenFile(path, os.O_RDWR, 0)
	must(t, err)
	defer file.Close()
	first := make([]byte, 1)
	_, err = file.ReadAt(first, 0)
	must(t, err)
	outwait(t, path)
	_, err = file.WriteAt([]byte{^first[0]}, 0)
	must(t, err)
	must(t, os.Chtimes(path, time.Time{}, info.ModTime()))
}

func outwait(t *testing.T, path string) {
	t.Helper()
	info, err := os.Stat(path)
	must(t, err)
	stamp.Of(info).OutwaitTick()
}
