//go:build linux

package transfer

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/warp/warp/internal/testtree"
	"github.com/warp/warp/protocol"
)

func sameFile(t *testing.T, a, b string) bool {
	t.Helper()
	first, err := os.Lstat(a)
	must(t, err)
	second, err := os.Lstat(b)
	must(t, err)
	return os.SameFile(first, second)
}

func TestRealTreeArrivesAndArrivesAgain(t *testing.T) {
	source, out := t.TempDir()+"/tree", t.TempDir()
	for _, name := range []string{"latin-\xe9", "line\nbreak", "\x1b[2Jescape", strings.Repeat("n", 255), "-rf", `back\slash`, "CASE", "case", " "} {
		testtree.Write(t, source, name, []byte(name))
	}
	testtree.Write(t, source, "empty", nil)
	must(t, os.Mkdir(source+"/void", 0o711))
	must(t, os.Chmod(source+"/void", 0o777|fs.ModeSticky))
	must(t, os.Chmod(testtree.Write(t, source, "deep/er/script", []byte("#!")), 0o751))
	must(t, os.Chtimes(testtree.Write(t, source, "ancient", []byte("old")), time.Time{}, time.Unix(-86400, 123456789)))
	must(t, os.Symlink("nowhere", source+"/dangling"))
	must(t, os.Symlink("/etc/passwd", source+"/absolute"))
	must(t, os.Symlink("..", source+"/deep/up"))
	large := testtree.Write(t, source, "large", testtree.Random(2*mebibyte+5, 1))
	must(t, os.Link(large, source+"/deep/large-again"))
	must(t, os.Link(large, source+"/zz-large-again"))

	first := newTrial(t).expect(t, nil, out, source)
	testtree.Same(t, source, out+"/tree")
	if first.WireBytes > 3*mebibyte || !sameFile(t, out+"/tree/large", out+"/tree/deep/large-again") || !sameFile(t, out+"/tree/large", out+"/tree/zz-large-again") {
		t.Errorf("hard links arrived as copies; %d bytes were sent", first.WireBytes)
	}

	must(t, os.Chmod(source+"/ancient", 0o600))
	must(t, os.Chtimes(large, time.Time{}, time.Unix(1, 2)))
	if again := newTrial(t).expect(t, nil, out, source); again.WireBytes != 0 || again.Files != first.Files {
		t.Errorf("sending again: %+v", again.Summary)
	}
	testtree.Same(t, source, out+"/tree")
	if !sameFile(t, out+"/tree/large", out+"/tree/zz-large-again") {
		t.Error("sending again parted the hard links")
	}
}

func TestSetuidDoesNotTravel(t *testing.T) {
	source, out := testtree.Write(t, t.TempDir(), "tool", []byte("x")), t.TempDir()
	must(t, os.Chmod(source, 0o755|fs.ModeSetuid|fs.ModeSetgid))
	newTrial(t).expect(t, nil, out, source)
	if info, err := os.Stat(out + "/tool"); err != nil || info.Mode() != 0o755 {
		t.Errorf("mode %v, error %v", info.Mode(), err)
	}
}

func TestHolesAreNeitherSentNorFilled(t *testing.T) {
	source, out := testtree.Write(t, t.TempDir(), "sparse", nil), t.TempDir()
	must(t, os.Truncate(source, 100*mebibyte+7))
	patch(t, source, 40*mebibyte+8192, testtree.Random(4096, 1))
	patch(t, source, 70*mebibyte-100, testtree.Random(200, 2))
	for range 2 {
		x := newTrial(t)
		x.send.Codec, x.receive.Overwrite = "none", true
		received := x.expect(t, nil, out, source)
		testtree.Same(t, source, out+"/sparse")
		var stat syscall.Stat_t
		must(t, syscall.Stat(out+"/sparse", &stat))
		if received.WireBytes > 4*mebibyte || stat.Blocks*512 > 100<<10 {
			t.Errorf("%d bytes were sent, and %d take up space", received.WireBytes, stat.Blocks*512)
		}
		// The second time, data has become a hole and a hole data.
		must(t, os.Truncate(source, 30*mebibyte))
		patch(t, source, 90*mebibyte, []byte("new"))
	}
}

func TestFollowLinksCopesWithCycles(t *testing.T) {
	base, out := t.TempDir(), t.TempDir()
	testtree.Write(t, base, "elsewhere/file", []byte("content"))
	must(t, os.Mkdir(base+"/tree", 0o755))
	links := map[string]string{"tree/dir": "../elsewhere", "tree/file": "../elsewhere/file", "elsewhere/back": "../tree", "tree/loop": "loop", "tree/gone": "nowhere"}
	for name, target := range links {
		must(t, os.Symlink(target, filepath.Join(base, name)))
	}
	x := newTrial(t)
	x.send.FollowLinks = true
	x.expect(t, nil, out, base+"/tree")
	testtree.Same(t, base+"/elsewhere", out+"/tree/dir")
	testtree.Same(t, base+"/elsewhere/file", out+"/tree/file")
	testtree.Same(t, base+"/tree/loop", out+"/tree/loop")
	testtree.Same(t, base+"/tree/gone", out+"/tree/gone")
}

func TestWhatCannotBeSentIsNamedAndTheRestArrives(t *testing.T) {
	source, out := t.TempDir()+"/tree", t.TempDir()
	testtree.Write(t, source, "good", []byte("good"))
	must(t, syscall.Mkfifo(source+"/pipe", 0o644))
	stateName := ".warp-" + strings.Repeat("0", 32) + ".partial"
	testtree.Write(t, source, stateName, []byte("not ours"))
	tooDeep := strings.Repeat("d/", protocol.MaxDepth) + "file"
	testtree.Write(t, source, tooDeep, nil)

	received := newTrial(t).expect(t, ErrIncomplete, out, source, "/proc/version")
	for path, reason := range map[string]string{"tree/pipe": "pipe", "tree/" + stateName: "resume state", "tree/" + tooDeep: "deep", "version": "more content than its size"} {
		if file := received.files[path]; file.Status != "skipped" || !strings.Contains(file.Reason, reason) {
			t.Errorf("%s: %+v", path, file)
		}
	}
	if testtree.Same(t, source+"/good", out+"/tree/good"); received.LeftOut != 4 {
		t.Errorf("%d entries were left out", received.LeftOut)
	}
}

func TestMoreEntriesThanMayBePendingShareFrames(t *testing.T) {
	source, out := t.TempDir()+"/tree", t.TempDir()
	files := protocol.MaxPendingEntries + 100
	if testing.Short() {
		files = 2000
	}
	for i := range files {
		testtree.Write(t, source, fmt.Sprintf("%d/%d", i%(protocol.MaxPendingDirs+50), i), []byte("0123456789abcdef"))
	}
	x := newTrial(t)
	x.send.Codec = "none"
	// Alone in a frame, each would take 96 bytes.
	if received := x.expect(t, nil, out, source); received.WireBytes > 48*int64(files) {
		t.Errorf("%d files took %d bytes", files, received.WireBytes)
	}
	testtree.Same(t, source, out+"/tree")
}

func TestLinksInTheDestinationAreNotWrittenThrough(t *testing.T) {
	for _, overwrite := range []bool{false, true} {
		source, out, outside := t.TempDir()+"/tree", t.TempDir(), t.TempDir()
		for _, name := range []string{"dir/file", "soft", "hard", "same", "state"} {
			testtree.Write(t, source, name, []byte("new"))
		}
		victim := testtree.Write(t, outside, "victim", []byte("old"))
		twin := testtree.Write(t, outside, "twin", []byte("new"))
		must(t, os.Chmod(twin, 0o600))
		must(t, os.Mkdir(out+"/tree", 0o755))
		must(t, os.Symlink(outside, out+"/tree/dir"))
		must(t, os.Symlink(victim, out+"/tree/soft"))
		must(t, os.Link(victim, out+"/tree/hard"))
		must(t, os.Link(twin, out+"/tree/same"))
		must(t, os.Link(victim, out+"/tree/"+stateOf("state", "partial")))
		before := fmt.Sprint(testtree.Describe(t, outside))

		x := newTrial(t)
		x.receive.Overwrite = overwrite
		received := x.expect(t, ErrIncomplete, out, source)
		if fmt.Sprint(testtree.Describe(t, outside)) != before {
			t.Errorf("overwrite %v: something outside the destination changed", overwrite)
		}
		for path, arrives := range map[string]bool{"dir": false, "dir/file": false, "soft": overwrite, "hard": overwrite, "same": true, "state": true} {
			if file := received.files["tree/"+path]; file.Status == "" || file.Arrived() != arrives {
				t.Errorf("overwrite %v: %s: %+v", overwrite, path, file)
			} else if arrives {
				testtree.Same(t, source+"/"+path, out+"/tree/"+path)
			}
		}
	}
}
