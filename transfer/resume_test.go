package transfer

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/zeebo/blake3"

	"github.com/warp/warp/internal/testtree"
)

// stateOf names a file's state as docs/resume.md says.
func stateOf(name, kind string) string {
	sum := blake3.Sum256([]byte(name))
	return fmt.Sprintf(".warp-%x.%s", sum[:16], kind)
}

func patch(t *testing.T, path string, offset int64, data []byte) {
	file, err := os.OpenFile(path, os.O_WRONLY, 0)
	if err == nil {
		_, err = file.WriteAt(data, offset)
		file.Close()
	}
	if err != nil {
		t.Error(err)
	}
}

func listing(t *testing.T, dir string) (names []string) {
	entries, err := os.ReadDir(dir)
	must(t, err)
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	return names
}

// interrupt starts a transfer and stops its sender once at least 8 chunks of it are written.
func interrupt(t *testing.T, out, source string, overwrite bool) {
	t.Helper()
	x := newTrial(t)
	x.send.Lanes, x.receive.Overwrite = 1, overwrite
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	x.tamper = after(12*mebibyte, func(*pipe, []byte) {
		for ; ctx.Err() == nil; time.Sleep(time.Millisecond) {
			journals, _ := filepath.Glob(out + "/.warp-*.journal")
			inner, _ := filepath.Glob(out + "/*/.warp-*.journal")
			for _, journal := range append(journals, inner...) {
				if info, err := os.Stat(journal); err == nil && info.Size() >= 16+4*8 {
					cancel()
				}
			}
		}
	})
	sender := inBackground(&x.send.Options, func() (Summary, error) { return x.Send(ctx, source) })
	_, err := x.Receive(t.Context(), out)
	if sent := sender(); !errors.Is(sent.err, context.Canceled) || !errors.Is(err, ErrPeer) || !strings.Contains(err.Error(), "interrupted") {
		t.Fatalf("the sender ended with %v and the receiver with %v", sent.err, err)
	}
}

func TestResumeSendsOnlyWhatIsMissingOrHasChanged(t *testing.T) {
	const size = 24*mebibyte + 3
	partial, journal := stateOf("file", "partial"), stateOf("file", "journal")
	for name, c := range map[string]struct {
		meanwhile func(source, out string)
		reused    int64 // at least, in chunks
	}{
		"untouched":         {func(string, string) {}, 8},
		"damaged partial":   {func(_, out string) { patch(t, out+"/"+partial, mebibyte+5, []byte("damage")) }, 7},
		"truncated partial": {func(_, out string) { must(t, os.Truncate(out+"/"+partial, mebibyte/2)) }, 0},
		"deleted partial":   {func(_, out string) { must(t, os.Remove(out+"/"+partial)) }, 0},
		"deleted journal":   {func(_, out string) { must(t, os.Remove(out+"/"+journal)) }, 0},
		"journal of junk":   {func(_, out string) { patch(t, out+"/"+journal, 0, testtree.Random(999, 1)) }, 0},
		"journal that lies": {func(_, out string) { patch(t, out+"/"+journal, 16, []byte{23, 0, 0, 0, 24, 0, 0, 0, 9, 9, 9, 9}) }, 5},
		"source grown":      {func(source, _ string) { patch(t, source, size, testtree.Random(mebibyte, 2)) }, 8},
		"source shrunk":     {func(source, _ string) { must(t, os.Truncate(source, 2*mebibyte+1)) }, 0},
		"source now small":  {func(source, _ string) { must(t, os.Truncate(source, 5)) }, 0},
		"source rewritten in disguise": {func(source, _ string) {
			info, _ := os.Stat(source)
			patch(t, source, 17, []byte("other"))
			must(t, os.Chtimes(source, time.Time{}, info.ModTime()))
		}, 7},
	} {
		t.Run(name, func(t *testing.T) {
			source, out := testtree.Write(t, t.TempDir(), "file", testtree.Random(size, 7)), t.TempDir()
			must(t, os.Chmod(source, 0o640))
			interrupt(t, out, source, false)
			if info, err := os.Stat(out + "/" + partial); err != nil || info.Mode()&^0o640 != 0 || slices.Contains(listing(t, out), "file") {
				t.Fatalf("left %v: %v", listing(t, out), err)
			}
			c.meanwhile(source, out)
			received := newTrial(t).expect(t, nil, out, source)
			testtree.Same(t, source, out+"/file")
			if received.ReusedBytes < c.reused*mebibyte || received.ReusedBytes+received.MovedBytes != received.Bytes {
				t.Errorf("%+v", received.Summary)
			}
			if names := listing(t, out); len(names) != 1 {
				t.Errorf("left %v", names)
			}
		})
	}
}

func TestStateOfADeletedSourceIsSwept(t *testing.T) {
	source, out := t.TempDir()+"/tree", t.TempDir()
	large := testtree.Write(t, source, "large", testtree.Random(24*mebibyte, 1))
	interrupt(t, out, source, false)
	must(t, os.Remove(large))
	newTrial(t).expect(t, nil, out, source)
	testtree.Same(t, source, out+"/tree")
}

func TestUpdateMovesOnlyChunksThatDiffer(t *testing.T) {
	old := testtree.Random(20*mebibyte+9, 1)
	changed := bytes.Clone(old)
	changed[3*mebibyte]++
	changed[18*mebibyte+1]++
	for name, c := range map[string]struct {
		content []byte
		moved   int64 // at most
	}{
		"changed": {changed, 2 * mebibyte},
		"grown":   {append(bytes.Clone(old), 1), 10},
		"shrunk":  {old[:5*mebibyte+1], 1},
		"emptied": {nil, 0},
	} {
		t.Run(name, func(t *testing.T) {
			source, out := testtree.Write(t, t.TempDir(), "file", c.content), t.TempDir()
			replica := testtree.Write(t, out, "file", old)
			before := fmt.Sprint(testtree.Describe(t, replica))
			if r := newTrial(t).expect(t, ErrIncomplete, out, source); r.files["file"].Status != "conflict" || r.WireBytes != 0 || fmt.Sprint(testtree.Describe(t, replica)) != before {
				t.Errorf("without overwrite: %+v", r)
			}
			x := newTrial(t)
			x.receive.Overwrite = true
			if r := x.expect(t, nil, out, source); r.MovedBytes > c.moved || r.files["file"].Status != "transferred" {
				t.Errorf("with overwrite: %+v", r)
			}
			testtree.Same(t, source, replica)
		})
	}
}

func TestOldFileStaysWholeUntilItsReplacementIsVerified(t *testing.T) {
	source, out := testtree.Write(t, t.TempDir(), "file", testtree.Random(24*mebibyte, 1)), t.TempDir()
	old := testtree.Random(24*mebibyte, 2)
	replica := testtree.Write(t, out, "file", old)
	interrupt(t, out, source, true)
	if now, _ := os.ReadFile(replica); !bytes.Equal(now, old) {
		t.Fatal("the old file was touched")
	}
	x := newTrial(t)
	x.receive.Overwrite = true
	if r := x.expect(t, nil, out, source); r.ReusedBytes < 8*mebibyte {
		t.Errorf("%+v", r.Summary)
	}
	testtree.Same(t, source, replica)
}

func TestSourceThatChangesNeverArrivesAsGood(t *testing.T) {
	const size = 160 * mebibyte // more than is ever read ahead of the lanes
	for name, change := range map[string]func(path string){
		"grows":   func(path string) { patch(t, path, size, []byte("more")) },
		"shrinks": func(path string) { _ = os.Truncate(path, size/2) },
		"is replaced": func(path string) {
			_ = os.WriteFile(path+".new", nil, 0o644)
			_ = os.Rename(path+".new", path)
		},
		"vanishes": func(path string) { _ = os.Remove(path) },
		"is rewritten in disguise": func(path string) {
			info, _ := os.Stat(path)
			patch(t, path, 0, []byte("other"))
			_ = os.Chtimes(path, time.Time{}, info.ModTime())
		},
	} {
		t.Run(name, func(t *testing.T) {
			dir, out := t.TempDir(), t.TempDir()
			source, other := testtree.Write(t, dir, "file", make([]byte, size)), testtree.Write(t, dir, "other", []byte("other"))
			x := newTrial(t)
			x.send.Codec, x.tamper = "none", after(mebibyte, func(*pipe, []byte) { change(source) })
			received := x.expect(t, ErrIncomplete, out, source, other)
			if !strings.Contains(received.files["file"].Reason, "changed") || slices.Contains(listing(t, out), "file") {
				t.Errorf("%+v, leaving %v", received.files, listing(t, out))
			}
			testtree.Same(t, other, out+"/other")
		})
	}
}

func TestTwoReceiversDoNotCorruptEachOther(t *testing.T) {
	out := t.TempDir()
	var sources [2]string
	var results [2]result
	for i := range sources {
		sources[i] = t.TempDir() + "/tree"
		for n := range 300 {
			testtree.Write(t, sources[i], fmt.Sprint(n), testtree.Random(100+n/299*20*mebibyte, uint64(i)))
		}
	}
	var both sync.WaitGroup
	for i := range sources {
		x := newTrial(t)
		x.receive.Overwrite = true
		both.Go(func() { _, results[i] = x.run(t, out, sources[i]) })
	}
	both.Wait()
	for _, r := range results {
		if r.err != nil && !errors.Is(r.err, ErrIncomplete) {
			t.Error(r.err)
		}
	}
	for _, name := range listing(t, out+"/tree") {
		got, _ := os.ReadFile(out + "/tree/" + name)
		whole := false
		for i, source := range sources {
			want, _ := os.ReadFile(source + "/" + name)
			whole = whole || bytes.Equal(got, want) && results[i].files["tree/"+name].Arrived()
		}
		if !whole && !strings.HasPrefix(name, ".warp-") {
			t.Errorf("%s is what neither sender sent", name)
		}
	}
}
