package store

import (
	"errors"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/warp/warp/internal/testtree"
	"github.com/warp/warp/protocol"
)

func TestUnnamedFileTakesItsNameByTheSameRules(t *testing.T) {
	for name, c := range map[string]struct {
		inTheWay, want string
		overwrite      bool
		err            error
	}{
		"a free name":        {want: "new"},
		"a name taken since": {inTheWay: "old", want: "old", err: ErrDiffers},
		"with overwrite":     {inTheWay: "old", want: "new", overwrite: true},
	} {
		t.Run(name, func(t *testing.T) {
			out := t.TempDir()
			s, err := New(out, Options{Overwrite: c.overwrite})
			testtree.Must(t, err)
			defer s.Close()
			s.flusher.count.Store(singleFlushes)
			s.flusher.defers(s.Top.volume)
			dir, err := plan(t, s.Top, &protocol.Offer{Kind: protocol.Directory, Name: "dir"}).Directory()
			testtree.Must(t, err)
			defer dir.Close()
			f, err := plan(t, dir, &protocol.Offer{Kind: protocol.File, Name: "file", Size: 3, Mode: 0o440, ModTime: time.Unix(1e9, 5)}).File()
			testtree.Must(t, err)
			testtree.Must(t, f.Write(0, []byte("new")))
			if !f.partial.unnamed {
				t.Skip("this volume has no unnamed files")
			}
			if c.inTheWay != "" {
				testtree.Write(t, out, "dir/file", []byte(c.inTheWay))
			}
			if _, err := f.Commit(3, protocol.Hash{}); !errors.Is(err, c.err) {
				t.Errorf("got %v, want %v", err, c.err)
			}
			f.Close()
			path := filepath.Join(out, "dir", "file")
			got, _ := os.ReadFile(path)
			if entries, _ := os.ReadDir(filepath.Dir(path)); string(got) != c.want || len(entries) != 1 {
				t.Errorf("%q among %v, want %q alone", got, entries, c.want)
			}
			if info, _ := os.Stat(path); c.err == nil && !hasMetadata(info, f.offer) {
				t.Errorf("mode %v and time %v", info.Mode(), info.ModTime())
			}
		})
	}
}
