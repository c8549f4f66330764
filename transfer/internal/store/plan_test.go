package store

import (
	"errors"
	"io/fs"
	"maps"
	"os"
	"syscall"
	"testing"
	"time"

	"github.com/warp/warp/internal/testtree"
	"github.com/warp/warp/protocol"
)

func furnished(t *testing.T) string {
	out := t.TempDir()
	must(t, os.Chtimes(testtree.Write(t, out, "file", []byte("old")), time.Time{}, someTime))
	testtree.Write(t, out, "dir/file", []byte("old"))
	must(t, os.Symlink("file", out+"/link"))
	return out
}

func TestPlansDecideAndWriteNothing(t *testing.T) {
	out := furnished(t)
	before := testtree.Describe(t, out)
	for _, c := range []struct {
		offer  protocol.Offer
		action Action
		err    error
	}{
		{offer: protocol.Offer{Name: "new"}, action: Create},
		{offer: protocol.Offer{Name: "file", Size: 3, ModTime: someTime}, action: Compare},
		{offer: protocol.Offer{Name: "file", Size: 4, ModTime: someTime}, action: Replace},
		{offer: protocol.Offer{Name: "file", Kind: protocol.Stream, ModTime: someTime}, action: Compare},
		{offer: protocol.Offer{Name: "file", Kind: protocol.Directory}, action: Replace},
		{offer: protocol.Offer{Name: "dir", Kind: protocol.Directory}, action: Keep},
		{offer: protocol.Offer{Name: "dir"}, err: errIsDirectory},
		{offer: protocol.Offer{Name: "link", Kind: protocol.Symlink, Target: "file"}, action: Keep},
		{offer: protocol.Offer{Name: "link", Kind: protocol.Symlink, Target: "dir"}, action: Replace},
		{offer: protocol.Offer{Name: "link", Kind: protocol.Directory}, err: errIsLink},
	} {
		for _, overwrite := range []bool{true, false} {
			if c.action == Replace && !overwrite {
				c.err = ErrDiffers
			}
			p, err := open(t, out, Options{Overwrite: overwrite}).Top.Plan(&c.offer)
			if !errors.Is(err, c.err) || err == nil && p.Action != c.action {
				t.Errorf("%+v, overwrite %v: %+v, %v", c, overwrite, p, err)
			}
		}
	}
	if !maps.Equal(before, testtree.Describe(t, out)) {
		t.Error("the destination has changed")
	}
}

func TestADryRunGivesTheStatusesAndWritesNothing(t *testing.T) {
	out := furnished(t)
	before := testtree.Describe(t, out)
	for top, same := range map[string]protocol.Status{out: protocol.Unchanged, out + "/missing": protocol.Transferred} {
		s := open(t, top, Options{Overwrite: true, DryRun: true})
		dir := enter(t, s.Top, "dir")
		for where, c := range map[*Dir]struct {
			content string
			want    protocol.Status
		}{s.Top: {"new", protocol.Transferred}, dir: {"old", same}, enter(t, dir, "new"): {"old", protocol.Transferred}} {
			if got, err := begin(t, where, fileOffer("file", []byte(c.content)), []byte(c.content)).finish(); got != c.want || err != nil {
				t.Errorf("%+v: %v, %v", c, got, err)
			}
		}
		_, err := plan(t, dir, &protocol.Offer{Kind: protocol.Symlink, Name: "link", Target: "x"}).Symlink()
		must(t, errors.Join(err, dir.Finish(true), s.Sync()))
	}
	if !maps.Equal(before, testtree.Describe(t, out)) {
		t.Error("the destination has changed")
	}
}

func TestAFullDiskStopsTheTransferOnWindows(t *testing.T) {
	const handleDiskFull, diskFull, quotaExceeded = 39, 112, 1295
	for _, errno := range []syscall.Errno{handleDiskFull, diskFull, quotaExceeded, windowsWriteProtect} {
		if err := (&fs.PathError{Err: errno}); !fatalOn("windows", err) || fatalOn("linux", err) {
			t.Errorf("error %d is not fatal on Windows alone", errno)
		}
	}
}

// windowsDir refuses to rename over a read-only file, as MoveFileEx does.
type windowsDir struct{ dropDir }

func (d windowsDir) Rename(from, to string) error {
	if info, err := d.Lstat(to); err == nil && info.Mode()&0o200 == 0 {
		return fs.ErrPermission
	}
	return d.dropDir.Rename(from, to)
}

func TestAReadOnlyFileIsReplacedOnWindows(t *testing.T) {
	out := furnished(t)
	must(t, os.Chmod(out+"/file", 0o444))
	dir := windowsDir{dropDir(out)}
	old, _ := dir.Lstat("file")
	err := replace("windows", dir, "missing", "file", old)
	if info, _ := dir.Lstat("file"); err == nil || info.Mode() != 0o444 {
		t.Errorf("a failed rename gives %v and leaves the mode %v", err, info.Mode())
	}
	testtree.Write(t, out, "new", []byte("new"))
	must(t, replace("windows", dir, "new", "file", old))
	holds(t, out+"/file", []byte("new"))
}
