package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/warp/warp/internal/jpeg"
	"github.com/warp/warp/internal/jpegtest"
	"github.com/warp/warp/internal/testtree"
)

func TestReleaseReceivesJPEGFiles(t *testing.T) {
	old := release(t)
	source := testtree.Write(t, t.TempDir(), "shard.tar", jpegtest.Tar(jpegtest.Files(8, 256, jpeg.YCbCr420, 90)))
	for _, codec := range []string{"auto", "jpeg"} {
		out := tempDir(t)
		sender, receiver := startMixedPair(t, program(warp), old, []string{source, "--codec", codec}, "--out", out)
		sender.succeeds()
		receiver.succeeds()
		testtree.Same(t, source, out+"/shard.tar")
		if codec == "jpeg" {
			sender.await("notice", func(e event) bool { return strings.Contains(string(e.line), "too old for --codec jpeg") })
		}
	}
}

func TestBenchShowsTheJPEGCodec(t *testing.T) {
	source := testtree.Write(t, t.TempDir(), "shard.tar", jpegtest.Tar(jpegtest.Files(8, 256, jpeg.YCbCr420, 90)))
	bench := start(t, "bench", source, "--out", tempDir(t), "--engine", "cpu")
	if e := bench.await("bench", nil); !strings.Contains(string(e.line), `"jpeg_seal"`) || !strings.Contains(string(e.line), `"jpeg_open"`) {
		t.Errorf("got %s", e.line)
	}
	bench.exits(0)
}

func TestSyncPacksJPEGBothWays(t *testing.T) {
	source := tempDir(t)
	for i, file := range jpegtest.Files(4, 256, jpeg.RGB, 95) {
		testtree.Write(t, source, fmt.Sprint("photos/", i, ".jpg"), file)
	}
	for from, to := range map[string]string{"": "box:", "box:": ""} {
		out := tempDir(t)
		done := throughShell(t, t.TempDir(), "sync", from+source+"/photos/", to+out+"/photos", "--codec", "jpeg", "--lanes", "1").succeeds()
		testtree.Same(t, source+"/photos", out+"/photos")
		if done.WireBytes > done.Bytes*8/10 {
			t.Errorf("from %q: %s", from, done.line)
		}
	}
}
