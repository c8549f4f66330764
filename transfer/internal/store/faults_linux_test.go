package store

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/warp/warp/internal/faultyfs"
	"github.com/warp/warp/internal/testtree"
	"github.com/warp/warp/protocol"
)

func TestALateWriteErrorSparesTheOldFile(t *testing.T) {
	for _, faults := range []faultyfs.Faults{{}, {SilentFsync: true}} {
		for _, content := range [][]byte{[]byte("new"), large} {
			disk := faultyfs.Mount(t, faults)
			testtree.Write(t, disk.Backing, "dir/last", []byte("old"))
			dir := enter(t, open(t, disk.Dir, Options{Overwrite: true}).Top, "dir")
			for i := range singleFlushes + 1 {
				put(t, dir, fmt.Sprint(i), nil)
			}
			disk.OverQuota.Store(true)
			begin(t, dir, fileOffer("last", content), content).ends(t, syscall.EDQUOT)
			holds(t, disk.Backing+"/dir/last", []byte("old"))
		}
	}
}

func TestWhatSyncHasConfirmedSurvivesACrash(t *testing.T) {
	disk := faultyfs.Mount(t, faultyfs.Faults{})
	testtree.Write(t, disk.Dir, "unflushed", []byte("x"))
	testtree.Write(t, disk.Dir, "new/0/kept", []byte("kept"))
	s := open(t, disk.Dir+"/new", Options{})
	for i := range 2 * singleFlushes {
		dir := enter(t, s.Top, fmt.Sprint(i))
		put(t, dir, "kept", []byte("kept"))
		must(t, dir.Finish(true))
	}
	must(t, s.Sync())
	disk.Crash(t)
	holds(t, disk.Backing+"/unflushed", nil)
	for i := range 2 * singleFlushes {
		holds(t, fmt.Sprint(disk.Backing, "/new/", i, "/kept"), []byte("kept"))
	}
}

func TestSyncfsIsTrustedOnlyWhereItReportsErrors(t *testing.T) {
	for _, c := range []struct {
		magic  uint32
		kernel string
		want   bool
	}{
		{unix.EXT4_SUPER_MAGIC, "5.8.0-1-amd64", true},
		{unix.XFS_SUPER_MAGIC, "6.1.0", true},
		{unix.EXT4_SUPER_MAGIC, "5.7.19", false},
		{unix.XFS_SUPER_MAGIC, "4.18.0-553.el8", false},
		{unix.TMPFS_MAGIC, "3.10.0", true},
		{unix.FUSE_SUPER_MAGIC, "6.1.0", false},
		{unix.CIFS_SUPER_MAGIC, "6.1.0", false},
		{unix.NFS_SUPER_MAGIC, "6.1.0", false},
		{unix.OVERLAYFS_SUPER_MAGIC, "6.1.0", false},
	} {
		if traitsFor(c.magic, c.kernel).flushesAll != c.want {
			t.Errorf("%+v", c)
		}
	}
}

func TestAnUndisturbedFileIsNotReadBack(t *testing.T) {
	disk := faultyfs.Mount(t, faultyfs.Faults{IgnoreLocks: true})
	s := open(t, disk.Dir, Options{})
	put(t, s.Top, "large", large)
	put(t, s.Top, "small", []byte("small"))
	if read := disk.BytesRead.Load(); read != 0 {
		t.Errorf("%d bytes were read", read)
	}
}

func TestAWriterOnAnotherHostIsNoticed(t *testing.T) {
	disk := faultyfs.Mount(t, faultyfs.Faults{})
	a := begin(t, open(t, disk.Dir, Options{}).Top, fileOffer("file", large), large)
	must(t, a.upTo(2))
	scribble(t, disk.Backing+"/"+partialName("file"))
	a.ends(t, errPartialChanged)
}

func TestAPartialThatAnotherHostHasOpenIsCopied(t *testing.T) {
	disk := faultyfs.Mount(t, faultyfs.Faults{})
	partial := testtree.Write(t, disk.Backing, partialName("file"), large[:mebibyte])
	testtree.Write(t, disk.Backing, journalName(partialName("file")), append([]byte(journalHeader+"\x00\x00\x00\x00"), record(uint32(markOpenHere()^2))...))
	owner, err := os.OpenFile(partial, os.O_WRONLY, 0)
	must(t, err)
	defer owner.Close()
	a := begin(t, open(t, disk.Dir, Options{}).Top, fileOffer("file", large), large)
	if a.ends(t, nil); a.sent != 3 {
		t.Errorf("%d chunks were sent, want 3", a.sent)
	}
	_, err = owner.WriteAt([]byte("a late write"), 0)
	must(t, err)
	holds(t, disk.Backing+"/file", large)
}

func TestADiskWithoutSymbolicLinksCostsOnlyThose(t *testing.T) {
	s := open(t, faultyfs.Mount(t, faultyfs.Faults{NoLinks: true}).Dir, Options{})
	if _, err := plan(t, s.Top, &protocol.Offer{Kind: protocol.Symlink, Name: "link", Target: "x"}).Symlink(); !errors.Is(err, errNoSymlinks) || Fatal(err) {
		t.Errorf("got %v", err)
	}
}

func TestADiskWithoutRenamesIsRefusedBeforeAnyContent(t *testing.T) {
	disk := faultyfs.Mount(t, faultyfs.Faults{NoRenames: true})
	if _, err := plan(t, open(t, disk.Dir, Options{}).Top, fileOffer("file", large)).File(); !errors.Is(err, errNoRename) || !Fatal(err) {
		t.Errorf("got %v", err)
	}
	noState(t, disk.Backing)
}

func TestTooLittleSpaceIsSaidWhenTheFilesAreOffered(t *testing.T) {
	out := t.TempDir()
	if err := syscall.Mount("tmpfs", out, "tmpfs", 0, "size=8m"); err != nil {
		t.Skipf("cannot mount a small disk: %v", err)
	}
	t.Cleanup(func() { must(t, syscall.Unmount(out, syscall.MNT_DETACH)) })
	s := open(t, out, Options{})
	first, second := begin(t, s.Top, fileOffer("first", large), large), begin(t, s.Top, fileOffer("second", large), large)
	must(t, first.upTo(2))
	if _, err := plan(t, s.Top, fileOffer("third", large)).File(); !errors.Is(err, syscall.ENOSPC) {
		t.Errorf("a third file gives %v", err)
	}
	// What is written or given up no longer counts as expected, and a partial counts as written.
	second.ends(t, nil)
	first.Close()
	put(t, s.Top, "first", large)
	put(t, s.Top, "small", large[:mebibyte])
}

func TestAVolumeThatMayCompressGetsOnlyAWarning(t *testing.T) {
	var notices []string
	s := open(t, faultyfs.Mount(t, faultyfs.Faults{}).Dir, Options{Notify: func(notice string) { notices = append(notices, notice) }})
	for _, name := range []string{"a", "b"} {
		begin(t, s.Top, &protocol.Offer{Name: name, Size: protocol.MaxFileSize}, nil)
	}
	if len(notices) != 1 || !strings.Contains(notices[0], "may run out of space") {
		t.Errorf("the notices are %q", notices)
	}
}

func TestFlushVolumeReachesTheNamesThatSyncfsMisses(t *testing.T) {
	disk := faultyfs.Mount(t, faultyfs.Faults{})
	testtree.Write(t, disk.Dir, "a/b/empty", nil)
	must(t, FlushVolume(disk.Dir))
	disk.Crash(t)
	holds(t, disk.Backing+"/a/b/empty", nil)
}
