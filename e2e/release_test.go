package e2e

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"sync"
	"testing"

	"github.com/warp/warp/internal/testtree"
)

// A program is the path of a build of warp.
type program string

func (p program) command(args ...string) *exec.Cmd {
	cmd := command(args...)
	cmd.Path, cmd.Args[0] = string(p), string(p)
	return cmd
}

func (p program) start(t testing.TB, args ...string) *process {
	t.Helper()
	return launch(t, p.command(args...))
}

// buildRelease puts the release's source and program beside the program under test, and
// returns their directory.
var buildRelease = sync.OnceValues(func() (string, error) {
	dir := filepath.Join(filepath.Dir(warp), "release")
	if output, err := exec.Command("../scripts/release.sh", dir).CombinedOutput(); err != nil {
		return "", fmt.Errorf("cannot build the release: %w: %s", err, output)
	}
	return dir, nil
})

func releaseDir(t testing.TB) string {
	t.Helper()
	const noHistory = 77
	dir, err := buildRelease()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && exit.ExitCode() == noHistory || errors.Is(err, fs.ErrNotExist) {
		t.Skip(err) // a GPU bundle lacks the script too
	}
	must(t, err)
	return dir
}

func release(t testing.TB) program {
	t.Helper()
	return program(filepath.Join(releaseDir(t), "warp"))
}

// eachWayRound runs test with the release as a and this program as b, and the reverse.
func eachWayRound(t *testing.T, test func(t *testing.T, a, b program)) {
	old := release(t)
	t.Run("release first", func(t *testing.T) { test(t, old, program(warp)) })
	t.Run("release second", func(t *testing.T) { test(t, program(warp), old) })
}

// startMixedPair is startPair for two programs.
func startMixedPair(t testing.TB, from, to program, sendArgs []string, receiveArgs ...string) (sender, receiver *process) {
	t.Helper()
	sender = from.start(t, slices.Concat([]string{"send", "--listen", "127.0.0.1:0"}, sendArgs)...)
	return sender, to.start(t, slices.Concat([]string{"receive", "--connect", sender.address()}, receiveArgs)...)
}

// linkedTree is mixedTree with the other kinds of entry.
func linkedTree(t *testing.T) string {
	root := mixedTree(t)
	must(t, os.Mkdir(root+"/empty", 0o700))
	must(t, os.Symlink("text/b", root+"/symlink"))
	must(t, os.Link(root+"/text/c", root+"/hardlink"))
	return root
}

func TestReleasePairsOnATree(t *testing.T) {
	eachWayRound(t, func(t *testing.T, from, to program) {
		source, out := linkedTree(t), tempDir(t)
		transfer := func(flags ...string) event {
			sender, receiver := startMixedPair(t, from, to, []string{source}, append(flags, "--out", out)...)
			sent, received := sender.succeeds(), receiver.succeeds()
			testtree.Same(t, source, out+"/tree")
			if sent.Files != received.Files || sent.Bytes != received.Bytes {
				t.Errorf("sent %+v, but received %+v", sent, received)
			}
			return received
		}
		transfer()
		if again := transfer(); again.WireBytes != 0 {
			t.Errorf("an unchanged tree took %d bytes", again.WireBytes)
		}
		testtree.Write(t, source, "random/l", slices.Concat([]byte("inserted"), testtree.Random(3*mebibyte+17, 3*mebibyte+17)))
		sender, receiver := startMixedPair(t, from, to, []string{source}, "--out", out)
		sender.exits(3)
		receiver.exits(3)
		transfer("--overwrite")
	})
}

func TestReleasePairsOnASlide(t *testing.T) {
	eachWayRound(t, func(t *testing.T, from, to program) {
		original, out := writeTissue(t, t.TempDir(), 700, 300), t.TempDir()
		sender, receiver := startMixedPair(t, from, to, []string{"--slide", "--tile", "64", original}, "--out", out)
		sender.succeeds()
		receiver.succeeds()
		sent, received := sender.await("file", nil), receiver.await("file", nil)
		if !sent.Lossy || sent.Path != "tissue.warp.tiff" || sent.BLAKE3 != received.BLAKE3 {
			t.Errorf("sent %s, but received %s", sent.line, received.line)
		}
		readIndependently(t, original, out+"/tissue.warp.tiff", sender.await("slide", nil))
	})
}

func TestReleasePairsThroughSSH(t *testing.T) {
	eachWayRound(t, func(t *testing.T, near, far program) {
		l, source := newLANLogin(t), linkedTree(t)
		run := func(args ...string) {
			args = append(args, "--ssh", "ssh -F '"+l.dir+"/config'", "--remote-warp", string(far))
			launch(t, l.near.inside(near.command(args...))).succeeds()
		}
		pushed, pulled := tempDir(t), tempDir(t)
		testtree.Write(t, pushed, "tree/text/b", []byte("differs"))
		run("send", source, "--to", "box:"+pushed, "--overwrite")
		testtree.Same(t, source, pushed+"/tree")

		run("receive", "--from", "box:"+source, "--out", pulled, "--exclude", "weights/", "--codec", "lz4", "--limit", "1G")
		testtree.Same(t, source+"/text", pulled+"/tree/text")
		if _, err := os.Stat(pulled + "/tree/weights"); err == nil {
			t.Error("--exclude did not reach the far end")
		}
	})
}

func TestReleaseAsAFarEndNamesTheFlagThatItLacks(t *testing.T) {
	h, file := newBareHost(t), newCargo(t, 1000)
	h.script("bin/warp", `exec '`+string(release(t))+`' "$@"`)
	push, pull := []string{"send", file.source, "--to", "box:" + file.out}, []string{"receive", "--from", "box:" + file.source, "--out", file.out}
	for flag, args := range map[string][]string{"--atomic": push, "--ssh-only": push, "--deidentify": pull, "--growing": pull} {
		h.start(nil, append(args, flag)...).says(1, "warp on box is too old for "+flag+", and nothing was changed")
	}
	h.start(nil, "sync", file.source, "a,b:"+file.out+"/file").says(1, "warp on b is too old for sync")

	receiver := h.start(nil, append(pull, "--codec", "JPEG")...)
	file.arrives("", receiver)
	receiver.says(0, "too old for this --codec, and does without it")
}

func TestReleasePairsAtARelay(t *testing.T) {
	eachWayRound(t, func(t *testing.T, from, to program) {
		for _, server := range []program{from, to} {
			i, file := newInternet(t), newCargo(t, 3*mebibyte)
			a, b := i.pair(randomisesPorts)
			launch(t, i.inside(server.command("relay"))).address()
			sender := launch(t, a.inside(from.command("send", file.source, viaRelay)))
			file.arrives("", sender, launch(t, b.inside(to.command("receive", "--out", file.out, viaRelay))))
		}
	})
}

func TestReleaseTransferIsResumed(t *testing.T) {
	old, file := release(t), newCargo(t, 2*slowSize)
	sender, receiver := startMixedPair(t, old, old, []string{file.source, "--limit=4M"}, "--out", file.out)
	receiver.underWay()
	// On an interrupt the receiver records all that it has.
	must(t, receiver.cmd.Process.Signal(os.Interrupt))
	receiver.exits(130)
	sender.kill()

	sender, receiver = startPair(t, []string{file.source}, "--out", file.out)
	file.resumes("", sender, receiver)
	if left, err := os.ReadDir(file.out); err != nil || len(left) != 1 {
		t.Errorf("the destination holds %v: %v", left, err)
	}
}

func TestReleaseBundlesOpen(t *testing.T) {
	old, dir := release(t), t.TempDir()
	original, bundle := writeTissue(t, dir, 700, 300), dir+"/s.wslide"
	for _, flags := range [][]string{nil, {"--min-psnr", "38", "--subsamp", "420"}} {
		encoder := old.start(t, append([]string{"slide", "encode", original, "-o", bundle, "--tile", "64", "--overwrite"}, flags...)...)
		encoder.exits(0)
		stated := encoder.await("slide", nil)
		if info := start(t, "slide", "info", bundle).await("slide", nil); info.Quality != stated.Quality {
			t.Errorf("the release stated %+v, but info states %+v", stated.Quality, info.Quality)
		}
		for _, format := range []string{"tiff", "dicom"} {
			start(t, "slide", "decode", bundle, "-o", dir+"/"+format, "--format", format, "--overwrite").exits(0)
			readIndependently(t, original, dir+"/"+format, stated)
		}
	}
}
