package e2e

import (
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/warp/warp/internal/testtree"
)

// writeAged writes a file with a time of its own, as one has that was not made a moment ago.
func writeAged(t *testing.T, dir, name string, size int, seed uint64) {
	path := testtree.Write(t, dir, name, testtree.Random(size, seed))
	must(t, os.Chtimes(path, time.Time{}, time.Unix(1e9+10*int64(seed), 0)))
}

func TestSyncFindsFilesUnderOtherNames(t *testing.T) {
	for i, c := range []struct {
		name, script string
		renamed      int64
	}{
		{"a rename", "mv a z", 1},
		{"into a new directory", "mkdir -p new/deep; mv a small new/deep", 2},
		{"a directory", "mv dir other", 2},
		{"a swap", "mv a t; mv b a; mv t b", 2},
		{"a swap of small files", "mv small t; mv dir/tiny small; mv t dir/tiny", 2},
		{"a chain", "mv dir/c z; mv b dir/c; mv a b", 3},
		{"a chain the other way", "mv a 0; mv b a; mv dir/c b", 3},
		{"a file into its own name", "mv a t; mkdir a; mv t a/a", 1},
		{"a file over its directory", "mv dir/c t; rm -r dir; mv t dir", 1},
		{"a link in its place", "mv a z; ln -s z a", 1},
		{"one to two", "cp a y; cp a z; rm a", 2},
		{"a new hard link", "ln b 0", 1},
	} {
		for j, flags := range [][]string{{"--delete"}, {"--delete", "--atomic"}} {
			t.Run(fmt.Sprint(c.name, flags), func(t *testing.T) {
				t.Parallel()
				m := newMirror(t, syncRoutes[(i+j)%len(syncRoutes)])
				for seed, name := range []string{"a", "b", "dir/c"} { // of one size, as shards are
					writeAged(t, m.src, name, mebibyte+5, uint64(seed))
				}
				writeAged(t, m.src, "small", 100, 3)
				writeAged(t, m.src, "dir/tiny", 100, 4)
				m.shell("cp -a src dst; cd src; " + c.script)

				check, dry := m.frozen(), m.start(append(flags, "--dry-run")...)
				dry.exits(0)
				check()
				wet := m.start(flags...)
				expect(t, "bytes on the wire", wet.succeeds().WireBytes, 0)
				testtree.Same(t, m.src, m.dst)
				for _, counts := range []changeCounts{dry.counts(), wet.counts()} {
					if counts.Renamed != c.renamed || counts.Moved != 0 {
						t.Errorf("%+v, want %d renamed", counts, c.renamed)
					}
				}
			})
		}
	}
}

func TestSyncLeavesTheOldNameWithoutDelete(t *testing.T) {
	m := newMirror(t, "push")
	writeAged(t, m.src, "dir/deep/a", 2*mebibyte, 1)
	m.shell("cp -a src dst; mv src/dir src/other; cp -a dst/dir before")
	p := m.start()
	expect(t, "bytes on the wire", p.succeeds().WireBytes, 0)
	testtree.Same(t, m.src+"/other", m.dst+"/other")
	testtree.Same(t, m.dir+"/before", m.dst+"/dir")
	expect(t, "names of the new file", m.shell("stat -c %h dst/other/deep/a"), "1\n")
}

func TestSyncChecksAMovedFileByContent(t *testing.T) {
	m := newMirror(t, "pull")
	writeAged(t, m.src, "a", 4*mebibyte, 1)
	// The size, the time and the sampled bytes all still agree.
	m.shell("cp -a src dst; mv src/a src/z; printf damage | dd of=dst/a bs=1 seek=5000 conv=notrunc; touch -r src/z dst/a")
	p := m.start("--delete")
	p.exits(0)
	expect(t, "counts", p.counts(), changeCounts{Added: 1, Deleted: 1, Moved: mebibyte})
	testtree.Same(t, m.src, m.dst)
}

func TestSyncFollowsAShuffleOfManyNames(t *testing.T) {
	const count = 100 // which may all be held open under any usual limit
	m := newMirror(t, "push")
	for to, from := range rand.New(rand.NewPCG(1, 1)).Perm(count) {
		writeAged(t, m.dst, fmt.Sprint(from%5, "/", from), 1000, uint64(from))
		writeAged(t, m.src, fmt.Sprint(to%5, "/", to), 1000, uint64(from))
	}
	expect(t, "bytes on the wire", m.start("--delete").succeeds().WireBytes, 0)
	testtree.Same(t, m.src, m.dst)
}

// traffic returns the bytes that have crossed the host's first wire, in both directions.
func (h *host) traffic() (total int) {
	for _, field := range strings.Fields(h.run("cd /sys/class/net/eth0/statistics; cat rx_bytes tx_bytes")) {
		count, err := strconv.Atoi(field)
		must(h.t, err)
		total += count
	}
	return total
}

func TestSyncPutsLittleOnTheInterface(t *testing.T) {
	l, m := newLANLogin(t), newMirror(t, "push")
	for i := range 2000 {
		writeAged(t, m.src, fmt.Sprint("small/", i%20, "/", i), 500+i, uint64(i))
	}
	writeAged(t, m.src, "large", 48e6, 1)
	writeAged(t, m.src, "here/shard", 32e6, 2)
	m.shell("cp -a src dst")
	costsUnderAMegabyte := func(what string, args ...string) {
		before := l.near.traffic()
		l.start(args...).exits(0)
		testtree.Same(t, m.src, m.dst)
		if used := l.near.traffic() - before; used >= 1e6 {
			t.Errorf("%s took %d bytes", what, used)
		} else {
			t.Logf("%s took %d bytes", what, used)
		}
	}
	content := testtree.Random(48e6, 1)
	for i := range 20 {
		content = slices.Insert(content, i*2_400_007, []byte("an inserted line\n")...)
	}
	testtree.Write(t, m.src, "large", content)
	costsUnderAMegabyte("insertions", "sync", m.src, "box:"+m.dst, "--delete")
	m.shell("mv src/here/shard src/small/7/")
	costsUnderAMegabyte("a move", "sync", "box:"+m.src, m.dst, "--delete")
}

func TestShiftedContentThroughARelay(t *testing.T) {
	i, file := newInternet(t), newCargo(t, 3*mebibyte)
	a, b := i.pair(randomisesPorts)
	i.relay()
	testtree.Write(t, file.out, "file", testtree.Random(3*mebibyte, 1)[7:])
	done := file.arrives("", a.start("send", file.source, viaRelay), b.start("receive", "--out", file.out, "--overwrite", viaRelay))
	if done.WireBytes > 10_000 {
		t.Errorf("%d bytes on the wire", done.WireBytes)
	}
}
