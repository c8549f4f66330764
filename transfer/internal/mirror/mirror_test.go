package mirror

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/warp/warp/internal/testtree"
	"github.com/warp/warp/protocol"
	"github.com/warp/warp/transfer/internal/attrs"
	"github.com/warp/warp/transfer/internal/source"
)

var must = testtree.Must

type entries = []protocol.Listed

func dir(depth int, name string) protocol.Listed {
	return protocol.Listed{Kind: protocol.Directory, Depth: depth, Name: name, Mode: 0o755}
}

func file(depth int, name string) protocol.Listed { return protocol.Listed{Depth: depth, Name: name} }

// newTree returns a destination with links to a directory beside it, and a check that this is untouched.
func newTree(t *testing.T) (top string, check func()) {
	base := t.TempDir()
	for _, name := range []string{"outside/victim", "top/a/x", "top/a.b", "top/b/y", "top/c"} {
		testtree.Write(t, base, name, nil)
	}
	if os.Symlink("../outside", base+"/top/link") != nil || os.Symlink("../../outside", base+"/top/a/link") != nil {
		t.Skip("no symbolic links here")
	}
	before := fmt.Sprint(testtree.Describe(t, base+"/outside"))
	return base + "/top", func() {
		if after := fmt.Sprint(testtree.Describe(t, base+"/outside")); after != before {
			t.Errorf("what lies outside has changed from %s to %s", before, after)
		}
	}
}

func newTarget(t *testing.T, top string) *Target {
	target := NewTarget(top, Options{Delete: true, MaxDelete: new(int64(100)), Attributes: &attrs.Writer{}}, func(Assumed) {})
	t.Cleanup(target.Close)
	return target
}

func removeExtras(t *testing.T, target *Target, top string) string {
	var deleted []string
	target.MoveAside(top)
	_ = target.Remove(t.Context(), top, func(d protocol.Deletion) { // a directory that is gone cannot be flushed
		if d.Reason == "" {
			deleted = append(deleted, d.Path)
		}
	})
	slices.Sort(deleted)
	return strings.Join(deleted, " ")
}

func TestWhatAListingDeletes(t *testing.T) {
	partial := dir(1, "a")
	partial.Partial = true
	for want, listed := range map[string]entries{
		"a.b a/link b b/y link":         {dir(0, "t"), dir(1, "a"), file(2, "x"), file(1, "c")},
		"a.b b b/y c link":              {dir(0, "t"), partial},
		"a a.b a/link a/x b/y c link":   {dir(0, "t"), file(1, "a"), dir(1, "b"), dir(1, "link"), dir(2, "deep"), file(3, "y")},
		"a a.b a/link a/x b b/y c link": {dir(0, "t"), dir(1, "A"), file(2, "x"), file(1, "z")},
		"a.b a/link a/x b b/y c":        {dir(0, "t"), dir(1, "a"), dir(2, "link"), {Kind: protocol.Symlink, Depth: 1, Name: "link"}},
	} {
		top, check := newTree(t)
		if _, err := os.Lstat(top + "/A"); err == nil && listed[1].Name == "A" {
			continue // letter case is ignored here
		}
		target := newTarget(t, top)
		for i := range listed { // a message may end anywhere
			_, err := target.Compare(t.Context(), &protocol.Listing{Entries: listed[i : i+1], Last: i == len(listed)-1})
			must(t, err)
		}
		if got := removeExtras(t, target, top); got != want {
			t.Errorf("deleted %q, want %q", got, want)
		}
		check()
	}
}

func TestImpossibleListingsAreRefused(t *testing.T) {
	for name, listed := range map[string]entries{
		"nothing":             {},
		"no top":              {file(1, "c")},
		"a second top":        {dir(0, "t"), dir(0, "u")},
		"out of order":        {dir(0, "t"), file(1, "c"), file(1, "a.b")},
		"a name twice":        {dir(0, "t"), file(1, "c"), file(1, "c")},
		"below a file":        {dir(0, "t"), file(1, "c"), file(2, "x")},
		"below a partial":     {dir(0, "t"), {Kind: protocol.Directory, Depth: 1, Name: "a", Partial: true}, file(2, "x")},
		"a group out of turn": {dir(0, "t"), {Depth: 1, Name: "c", Group: 2}},
	} {
		top, _ := newTree(t)
		if _, err := newTarget(t, top).Compare(t.Context(), &protocol.Listing{Entries: listed, Last: true}); !errors.Is(err, protocol.ErrMalformed) {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestDeletionFollowsNoLinkThatHasTakenADirectorysPlace(t *testing.T) {
	for _, to := range []string{"../outside", "a"} {
		top, check := newTree(t)
		testtree.Write(t, top, "b/victim", nil)
		testtree.Write(t, top, "a/victim", nil)
		target := newTarget(t, top)
		_, err := target.Compare(t.Context(), &protocol.Listing{Entries: entries{dir(0, "t"), dir(1, "a"), file(2, "victim"), dir(1, "b")}, Last: true})
		must(t, errors.Join(err, os.RemoveAll(top+"/b"), os.Symlink(to, top+"/b")))
		if deleted := removeExtras(t, target, top); strings.Contains(deleted, "victim") {
			t.Errorf("deleted %q", deleted)
		}
		check()
	}
}

func TestAListerOffersAllNamesOfAFileOrNone(t *testing.T) {
	top := t.TempDir()
	for i := range protocol.MaxListed { // so that the names are in two listings
		testtree.Write(t, top, fmt.Sprint("many/", i), nil)
	}
	must(t, os.Link(testtree.Write(t, top, "a/first", []byte("12")), filepath.Join(top, "second")))
	part := &source.Part{Path: top, Name: "t", Describe: func(string, fs.FileInfo) (uint32, *protocol.Attributes, error) { return 0, nil, nil }}
	assumed := 0
	lister := NewLister(part, func(Assumed) { assumed++ })
	var wanted *Wanted
	must(t, lister.List(t.Context(), func(m protocol.Message) {
		answer := &protocol.Compared{Runs: []protocol.Run{{Count: len(m.(*protocol.Listing).Entries) - 1}, {Count: 1}}}
		if m.(*protocol.Listing).Last {
			answer.Runs[1].Verdict = protocol.Wanted
		}
		var err error
		wanted, err = lister.Compared(answer)
		must(t, err)
	}, func() {}))
	inTop, _ := wanted.In("")
	inA, _ := wanted.In("a")
	if got := fmt.Sprint(inTop, inA, wanted.Bytes, assumed); got != "[a second] [first] 2 1024" {
		t.Error(got)
	}
	if _, err := lister.Compared(&protocol.Compared{}); !errors.Is(err, protocol.ErrMalformed) {
		t.Errorf("an answer too many: %v", err)
	}
}

func TestTimeSteps(t *testing.T) {
	for step, at := range map[time.Duration]time.Time{
		2 * time.Second: time.Unix(1e9, 0), time.Second: time.Unix(1e9+1, 0), 10 * time.Millisecond: time.Unix(1e9, 12e7), 100: time.Unix(-5, 700), 1: time.Unix(1e9, 789),
	} {
		if got := stepOf(at); got != step {
			t.Errorf("%v lies on steps of %v, want %v", at, got, step)
		}
	}
}

// FuzzListing holds that no listing reaches outside the destination.
func FuzzListing(f *testing.F) {
	f.Add(protocol.AppendMessage(nil, &protocol.Listing{Last: true, Entries: entries{dir(0, "t"), dir(1, "a"), dir(2, "link"), file(3, "victim"), dir(1, "link")}}))
	f.Fuzz(func(t *testing.T, data []byte) {
		m, _ := protocol.ReadMessage(bytes.NewReader(data))
		listing, ok := m.(*protocol.Listing)
		if !ok {
			return
		}
		top, check := newTree(t)
		target := newTarget(t, top)
		if _, err := target.Compare(t.Context(), listing); err == nil && listing.Last {
			removeExtras(t, target, top)
		}
		check()
	})
}
