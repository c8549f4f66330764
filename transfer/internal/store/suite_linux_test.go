package store

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"testing"

	"github.com/zeebo/blake3"

	"github.com/warp/warp/internal/faultyfs"
	"github.com/warp/warp/internal/testtree"
	"github.com/warp/warp/protocol"
)

// onEachVolume runs a test in an empty destination on each kind of file system. WARP_TEST_VOLUME
// adds a directory of the user's choice, such as one on NFS or Lustre.
func onEachVolume(t *testing.T, test func(t *testing.T, out string)) {
	for name, parent := range map[string]string{"disk": os.TempDir(), "memory": "/dev/shm", "chosen": os.Getenv("WARP_TEST_VOLUME")} {
		if parent == "" {
			continue
		}
		t.Run(name, func(t *testing.T) {
			out, err := os.MkdirTemp(parent, "warp-test")
			if err != nil {
				t.Skip(err)
			}
			t.Cleanup(func() { must(t, os.RemoveAll(out)) })
			test(t, out)
		})
	}
	for name, faults := range map[string]faultyfs.Faults{
		"FUSE":          {},
		"without locks": {IgnoreLocks: true, NoRenameFlags: true},
		"without links": {NoLinks: true, NoRenameFlags: true},
	} {
		t.Run(name, func(t *testing.T) { test(t, faultyfs.Mount(t, faults).Dir) })
	}
}

var large, otherLarge = testtree.Random(3*mebibyte+5, 1), testtree.Random(3*mebibyte+5, 2)

func TestFilesArriveAreKeptAndAreReplaced(t *testing.T) {
	onEachVolume(t, func(t *testing.T, out string) {
		changed := slices.Concat(large[:2*mebibyte], otherLarge[2*mebibyte:])
		for _, c := range []struct {
			content []byte
			status  protocol.Status
			sent    int
		}{{large, protocol.Transferred, 4}, {large, protocol.Unchanged, 0}, {changed, protocol.Transferred, 2}, {nil, protocol.Transferred, 0}, {[]byte("x"), protocol.Transferred, 1}} {
			s := open(t, out, Options{Overwrite: true})
			dir := enter(t, s.Top, "dir")
			for _, dir := range []*Dir{s.Top, dir} {
				a := begin(t, dir, fileOffer("file", c.content), c.content)
				if status, err := a.finish(); err != nil || status != c.status || a.sent != c.sent {
					t.Fatalf("%v with %d chunks sent (%v), want %v with %d", status, a.sent, err, c.status, c.sent)
				}
			}
			must(t, errors.Join(dir.Finish(true), s.Sync()))
			holds(t, out+"/file", c.content)
			holds(t, out+"/dir/file", c.content)
			noState(t, out)
		}
	})
}

func TestTwoReceiversNeverShareAPartial(t *testing.T) {
	for _, secondEndsFirst := range []bool{false, true} {
		t.Run(fmt.Sprint("second ends first: ", secondEndsFirst), func(t *testing.T) {
			onEachVolume(t, func(t *testing.T, out string) {
				first := begin(t, open(t, out, Options{}).Top, fileOffer("file", large), large)
				must(t, first.upTo(2))
				second := begin(t, open(t, out, Options{}).Top, fileOffer("file", otherLarge), otherLarge)
				_ = second.upTo(3) // finish gets the same error
				order := []*arrival{first, second}
				if secondEndsFirst {
					slices.Reverse(order)
				}
				var arrived int
				for _, a := range order {
					if _, err := a.finish(); err == nil {
						arrived++
						defer holds(t, out+"/file", a.content)
					} else if !isAny(err, errBusy, errPartialTaken, ErrDiffers) {
						t.Errorf("a receiver ended with %v", err)
					}
				}
				if noState(t, out); arrived != 1 {
					t.Errorf("%d files arrived", arrived)
				}
			})
		})
	}
}

func TestRacingReceiversLeaveOnlyAWholeFile(t *testing.T) {
	onEachVolume(t, func(t *testing.T, out string) {
		for round := range 6 {
			name := fmt.Sprint(round)
			var arrivals []*arrival
			for i := range 3 {
				content := testtree.Random(16+round%2*mebibyte, uint64(i))
				arrivals = append(arrivals, begin(t, open(t, out, Options{}).Top, fileOffer(name, content), content))
			}
			var racers sync.WaitGroup
			results := make([]error, len(arrivals))
			for i, a := range arrivals {
				racers.Go(func() { _, results[i] = a.finish() })
			}
			racers.Wait()
			got, err := os.ReadFile(out + "/" + name)
			if err == nil && !slices.ContainsFunc(arrivals, func(a *arrival) bool { return bytes.Equal(a.content, got) }) {
				t.Errorf("the file equals no source: %v", results)
			}
			// Without links or a rename that refuses to replace, two may both find the name free.
			if winner := slices.Index(results, nil); winner >= 0 && err != nil {
				t.Errorf("receiver %d succeeded, but %v", winner, err)
			}
		}
	})
}

func TestResumeKeepsWhatWasWritten(t *testing.T) {
	for name, stop := range map[string]func(*arrival){
		"closed": (*arrival).Close,
		"killed": func(a *arrival) {
			a.partial.journal.marked = false
			a.Close()
		},
	} {
		t.Run(name, func(t *testing.T) {
			onEachVolume(t, func(t *testing.T, out string) {
				first := begin(t, open(t, out, Options{}).Top, fileOffer("file", large), large)
				must(t, first.upTo(3))
				stop(first)
				s := open(t, out, Options{})
				second := begin(t, s.Top, fileOffer("file", large), large)
				must(t, second.upTo(1))
				if copied, want := second.partial.earlier != nil, name == "killed" && !s.Top.volume.locks.Load(); copied != want {
					t.Errorf("the earlier partial is copied: %v, want %v", copied, want)
				}
				if second.ends(t, nil); second.sent != 1 {
					t.Errorf("%d chunks were sent, want 1", second.sent)
				}
				holds(t, out+"/file", large)
				noState(t, out)
			})
		})
	}
}

func TestDamageToAPartialIsNoticed(t *testing.T) {
	for name, c := range map[string]struct {
		damage func(t *testing.T, path string)
		want   error
	}{
		"overwritten": {scribble, errPartialChanged},
		"truncated":   {func(t *testing.T, path string) { must(t, os.Truncate(path, 5)) }, errPartialChanged},
		"cut and extended": {func(t *testing.T, path string) {
			outwait(t, path)
			must(t, errors.Join(os.Truncate(path, 0), os.Truncate(path, int64(len(large)))))
		}, errPartialChanged},
		"removed": {func(t *testing.T, path string) { must(t, os.Remove(path)) }, errPartialTaken},
		"replaced": {func(t *testing.T, path string) {
			must(t, os.Rename(testtree.Write(t, filepath.Dir(path), "other", otherLarge), path))
		}, errPartialTaken},
		"moved aside": {func(t *testing.T, path string) {
			must(t, errors.Join(os.Rename(path, path+"-moved"), os.WriteFile(path, otherLarge, 0o600)))
		}, errPartialTaken},
		"only read": {func(_ *testing.T, path string) { _, _ = os.ReadFile(path) }, nil},
	} {
		t.Run(name, func(t *testing.T) {
			onEachVolume(t, func(t *testing.T, out string) {
				testtree.Write(t, out, "file", []byte("old"))
				a := begin(t, open(t, out, Options{Overwrite: true}).Top, fileOffer("file", large), large)
				must(t, a.upTo(2))
				c.damage(t, out+"/"+partialName("file"))
				if a.ends(t, c.want); c.want != nil {
					holds(t, out+"/file", []byte("old"))
					put(t, open(t, out, Options{Overwrite: true}).Top, "file", large)
				}
				holds(t, out+"/file", large)
			})
		})
	}
}

func TestAWriterDuringWarpsOwnWriteIsNoticed(t *testing.T) {
	onEachVolume(t, func(t *testing.T, out string) {
		s := open(t, out, Options{})
		a := begin(t, s.Top, fileOffer("file", large), large)
		if must(t, a.upTo(2)); !s.watcher.ok {
			t.Skip("inotify is used up")
		}
		must(t, a.partial.guard.change(0, func() error {
			scribble(t, out+"/"+partialName("file"))
			return nil
		}))
		a.ends(t, errPartialChanged)
	})
}

func TestAnOldFileThatChangesAfterItsCheckIsNotTrusted(t *testing.T) {
	for name, old := range map[string][]byte{"equal": large, "other at its end": slices.Concat(large[:3*mebibyte], []byte("other"))} {
		t.Run(name, func(t *testing.T) {
			onEachVolume(t, func(t *testing.T, out string) {
				path := testtree.Write(t, out, "file", old)
				a := begin(t, open(t, out, Options{Overwrite: true}).Top, fileOffer("file", large), large)
				must(t, a.upTo(2))
				scribble(t, path)
				a.ends(t, errOldChanged)
			})
		})
	}
}

func TestAMovedDirectoryIsNoticed(t *testing.T) {
	onEachVolume(t, func(t *testing.T, out string) {
		s := open(t, out+"/top", Options{})
		dir := enter(t, s.Top, "dir")
		must(t, os.Rename(out+"/top/dir", out+"/top/elsewhere"))
		if err := dir.Finish(true); !errors.Is(err, errMoved) {
			t.Errorf("Finish gives %v", err)
		}
		must(t, os.Rename(out+"/top", out+"/elsewhere"))
		if err := s.Sync(); !errors.Is(err, errMoved) {
			t.Errorf("Sync gives %v", err)
		}
	})
}

func hardlink(t *testing.T, s *Store, content []byte) (protocol.Status, error) {
	offer := fileOffer("second", content)
	offer.Kind = protocol.Hardlink
	return plan(t, s.Top, offer).Hardlink(t.Context(), "second", "first", blake3.Sum256(content))
}

func putLinked(t *testing.T, s *Store, content []byte) {
	offer := fileOffer("first", content)
	offer.Linked = true
	begin(t, s.Top, offer, content).ends(t, nil)
}

func TestASecondNameArrivesAsALinkOrACopy(t *testing.T) {
	onEachVolume(t, func(t *testing.T, out string) {
		for _, want := range []protocol.Status{protocol.Transferred, protocol.Unchanged} {
			s := open(t, out, Options{})
			putLinked(t, s, large)
			if status, err := hardlink(t, s, large); status != want || err != nil {
				t.Errorf("%v (%v), want %v", status, err, want)
			}
			holds(t, out+"/second", large)
			noState(t, out)
		}
	})
}

func TestNoLinkIsMadeToAFileThatWasSwapped(t *testing.T) {
	onEachVolume(t, func(t *testing.T, out string) {
		s := open(t, out, Options{})
		putLinked(t, s, large)
		must(t, os.Rename(testtree.Write(t, out, "other", otherLarge), out+"/first"))
		if _, err := hardlink(t, s, large); !errors.Is(err, errTargetChanged) {
			t.Errorf("got %v", err)
		}
	})
}

func TestDirectoriesKeepAndInheritSetgid(t *testing.T) {
	out := t.TempDir()
	must(t, os.Chmod(out, 0o775|os.ModeSetgid))
	for range 2 {
		dir := enter(t, open(t, out, Options{}).Top, "dir")
		must(t, dir.Finish(true))
		if info, _ := os.Stat(out + "/dir"); info.Mode() != os.ModeDir|os.ModeSetgid|0o755 {
			t.Errorf("the mode is %v", info.Mode())
		}
	}
}

func TestDirectoriesBeyondTheLimitAreOpenedAgain(t *testing.T) {
	onEachVolume(t, func(t *testing.T, out string) {
		s := open(t, out, Options{})
		s.handles.limit = 2
		dirs := []*Dir{s.Top}
		for i := range 12 {
			dirs = append(dirs, enter(t, dirs[i/2], fmt.Sprint(i)))
		}
		for _, dir := range slices.Backward(dirs[1:]) {
			put(t, dir, "file", []byte("x"))
			must(t, dir.Finish(true))
		}
		if stillOpen := len(slices.DeleteFunc(dirs[1:], func(d *Dir) bool { return d.root.dir == nil })); stillOpen != 2 {
			t.Errorf("%d directories are open", stillOpen)
		}
		holds(t, out+"/0/3/8/file", []byte("x"))
	})
}

func TestComparingASecondNameCanBeCancelled(t *testing.T) {
	out := t.TempDir()
	must(t, os.WriteFile(out+"/second", large, 0o644))
	s := open(t, out, Options{})
	putLinked(t, s, large)
	offer := fileOffer("second", large)
	offer.Kind = protocol.Hardlink
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := plan(t, s.Top, offer).Hardlink(ctx, "second", "first", blake3.Sum256(large)); !errors.Is(err, context.Canceled) {
		t.Errorf("it ended with %v", err)
	}
	holds(t, out+"/second", large)
}
