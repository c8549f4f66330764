//go:build linux

package transfer

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"runtime"
	"runtime/pprof"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/warp/warp/internal/faultyfs"
	"github.com/warp/warp/internal/testtree"
)

// TestSoak runs seeded transfers with kills, cuts, corruption, stalls, file systems that misbehave
// and programs that write where warp does. WARP_SOAK sets their number.
func TestSoak(t *testing.T) {
	transfers := 120
	if testing.Short() {
		transfers = 16
	}
	if count := os.Getenv("WARP_SOAK"); count != "" {
		var err error
		transfers, err = strconv.Atoi(count)
		must(t, err)
	}
	var canMount bool
	t.Run("mount", func(t *testing.T) { canMount = faultyfs.Mount(t, faultyfs.Faults{}) != nil })
	goroutines, descriptors := runtime.NumGoroutine(), openDescriptors()
	var soaks errgroup.Group
	soaks.SetLimit(8) // most of the time goes into waiting for stalls to be noticed
	for seed := range uint64(transfers) {
		soaks.Go(func() error {
			t.Run(fmt.Sprint(seed), func(t *testing.T) { soakOnce(t, seed, canMount) })
			return nil
		})
	}
	_ = soaks.Wait()
	for deadline := time.Now().Add(30 * time.Second); runtime.NumGoroutine() > goroutines || len(openDescriptors()) > len(descriptors); time.Sleep(50 * time.Millisecond) {
		if time.Now().After(deadline) {
			_ = pprof.Lookup("goroutine").WriteTo(os.Stderr, 1)
			t.Fatalf("%d goroutines have leaked; the open files were %q and are %q", runtime.NumGoroutine()-goroutines, descriptors, openDescriptors())
		}
	}
}

func openDescriptors() (paths []string) {
	entries, _ := os.ReadDir("/proc/self/fd")
	for _, entry := range entries {
		if path, err := os.Readlink("/proc/self/fd/" + entry.Name()); err == nil {
			paths = append(paths, path)
		}
	}
	return paths
}

// A life is one end's run, which a kill ends.
type life struct {
	kill atomic.Pointer[context.CancelFunc]
}

// live runs an end again and again, for as long as it is killed.
func (l *life) live(ctx context.Context, run func(context.Context) (Summary, error)) error {
	for {
		mortal, kill := context.WithCancel(ctx)
		l.kill.Store(&kill)
		_, err := run(mortal)
		killed := mortal.Err() != nil && ctx.Err() == nil
		kill()
		if err == nil || !killed {
			return err
		}
	}
}

// A soak is one seeded transfer: a plain one or a sync, perhaps against a base, with faults of the link and of the disk.
type soak struct {
	*trial
	seed        uint64
	random      *rand.Rand
	source, out string
	sources     map[string][]byte // by path below source
	toSend      int               // bytes, about
	syncs       bool
	disk        *soakDisk

	sender, receiver life
	leftOut          map[string]bool // in the sender's last pass
}

func soakOnce(t *testing.T, seed uint64, canMount bool) {
	s := &soak{trial: newTrial(t), seed: seed, random: rand.New(rand.NewPCG(seed, 0)), source: t.TempDir() + "/tree"}
	s.disk = newSoakDisk(t, s.random, canMount)
	s.out, s.syncs = s.disk.dir, s.random.IntN(3) == 0
	s.receiverListens, s.receive.Overwrite = s.random.IntN(2) == 0, true
	s.send.Codec = []string{"auto", "none", "huffman", "rans", "lz4", "zstd"}[s.random.IntN(6)]
	s.send.Lanes = 1 + s.random.IntN(4)
	s.makeTrees()
	if s.random.IntN(3) == 0 {
		s.makeBases()
	}
	s.planFaults()

	err := s.transfer()
	t.Logf("sync %v, base %v, FUSE %v: %v", s.syncs, s.send.Base != "", s.disk.fuse != nil, err)
	s.disk.calm()
	switch {
	case err == nil:
		s.disk.crash()
	case errors.Is(err, ErrIncomplete) && s.disk.disturbed():
	case errors.Is(err, ErrNoSpace) && s.disk.overQuota.Load():
	default:
		t.Fatal(err)
	}
	s.checkEachFile(err)
	if s.disk.disturbed() {
		s.network, s.disk.verifies = network{}, true
		must(t, s.transfer())
	}
	testtree.Same(t, s.source, s.disk.backing+"/tree")
}

// makeTrees writes the source, and older versions of some of its files at the destination.
func (s *soak) makeTrees() {
	s.sources = map[string][]byte{}
	for i := range 3 + s.random.IntN(20) {
		size := s.random.IntN(3000)
		if i < 3 {
			size = mebibyte/2 + s.random.IntN(4*mebibyte)
		}
		name, content := fmt.Sprintf("%d/%d", s.random.IntN(3), i), testtree.Random(size, s.random.Uint64())
		testtree.Write(s.t, s.source, name, content)
		s.sources[name] = content
		if size == 0 || s.random.IntN(4) > 0 {
			s.toSend += size
			continue
		}
		old, at := slices.Clone(content), s.random.IntN(size)
		if old[at]++; s.random.IntN(2) == 0 {
			old = slices.Insert(old, at, 0) // which shifts the rest
		}
		s.disk.addOld("tree/"+name, old)
	}
	if s.syncs {
		s.disk.addOld("tree/0/deleted", []byte("the source lacks it"))
	}
}

// makeBases gives both ends an earlier version of each file, but the receiver's may not be the same.
func (s *soak) makeBases() {
	s.send.Base, s.receive.Base = s.t.TempDir(), s.out+"/base"
	for _, name := range slices.Sorted(maps.Keys(s.sources)) {
		base := slices.Clone(s.sources[name])
		for at := 0; at < len(base); at += 1 + s.random.IntN(8) {
			base[at]++
		}
		testtree.Write(s.t, s.send.Base, name, base)
		if len(base) > 0 && s.random.IntN(4) == 0 {
			base[s.random.IntN(len(base))]++
		}
		s.disk.addOld("base/"+name, base)
	}
	s.toSend /= 8
}

func (s *soak) planFaults() {
	kill := func(l *life, listens bool) func(*pipe, []byte) {
		return func(*pipe, []byte) {
			// The cut comes first, so that the peer hears no goodbye.
			s.cutAnd(func() {
				if (*l.kill.Load())(); listens {
					s.server = nil
				}
			})
		}
	}
	linkFaults := []func(*pipe, []byte){
		kill(&s.sender, !s.receiverListens),
		kill(&s.receiver, s.receiverListens),
		func(*pipe, []byte) { s.cut() },
		func(c *pipe, _ []byte) { c.Close() },
		func(c *pipe, _ []byte) { <-c.closed },
		func(_ *pipe, data []byte) { data[int(s.seed*7919)%len(data)] ^= 4 },
		func(_ *pipe, data []byte) { data[int(s.seed)%min(len(data), 16)] ^= 16 }, // a frame's size or number
	}
	var tampers []func(*pipe, []byte)
	add := func(fault func(*pipe, []byte)) {
		tampers = append(tampers, after(20_000+s.random.IntN(s.toSend+1), fault))
	}
	// A fault of the disk may end both ends, so it is not mixed with kills, which restart one.
	diskFault := s.disk.pickFault(s.random)
	if diskFault != nil {
		linkFaults = linkFaults[2:]
		add(func(*pipe, []byte) { diskFault() })
	}
	for range 1 + s.random.IntN(3) {
		add(linkFaults[s.random.IntN(len(linkFaults))])
	}
	s.tamper = func(c *pipe, data []byte) {
		for _, tamper := range tampers {
			tamper(c, data)
		}
	}
}

// transfer runs both ends until they stop by themselves, and returns the sender's error, or else the receiver's.
func (s *soak) transfer() error {
	s.send.Paired = func() { s.leftOut = map[string]bool{} }
	s.send.File = func(f File) { s.leftOut[strings.TrimPrefix(f.Path, "tree/")] = f.LeftOut() }
	send := func(ctx context.Context) (Summary, error) { return s.Send(ctx, s.source) }
	receive := func(ctx context.Context) (Summary, error) { return s.Receive(ctx, s.out) }
	if s.syncs {
		end := func(options Options, base string) *syncEnd {
			end := &syncEnd{SyncOptions: SyncOptions{SendOptions: s.send, Delete: true, Verify: s.disk.verifies}}
			end.Options, end.Base = options, base
			return end
		}
		send = func(ctx context.Context) (Summary, error) {
			return end(s.send.Options, s.send.Base).send(ctx, s.source, "tree", s.meet(s.t, !s.receiverListens))
		}
		receive = func(ctx context.Context) (Summary, error) {
			return end(s.receive.Options, s.receive.Base).receive(ctx, s.out+"/tree", s.meet(s.t, s.receiverListens))
		}
	}
	// An end that has lost the link at the very end would wait for one that has finished.
	untilSent, sent := context.WithCancel(s.t.Context())
	untilFailed, failed := context.WithCancel(s.t.Context())
	defer failed()
	var receiving errgroup.Group
	receiving.Go(func() error {
		err := s.receiver.live(untilSent, receive)
		if errors.Is(err, ErrNoSpace) {
			failed()
		}
		return err
	})
	sendErr := s.sender.live(untilFailed, send)
	sent()
	receiveErr := receiving.Wait()
	if errors.Is(receiveErr, context.Canceled) {
		return sendErr
	}
	if errors.Is(receiveErr, ErrNoSpace) {
		return receiveErr
	}
	return cmp.Or(sendErr, receiveErr)
}

// checkEachFile fails unless each file is right, or was named and has been left as it was.
func (s *soak) checkEachFile(outcome error) {
	for name, want := range s.sources {
		got, err := os.ReadFile(s.disk.backing + "/tree/" + name)
		named := s.leftOut[name] || errors.Is(outcome, ErrNoSpace)
		if right := err == nil && bytes.Equal(got, want); !right && !s.disk.excuses("tree/"+name, got, err == nil, named) {
			s.t.Errorf("%s is wrong (%v), and named is %v; the transfer ended with %v", name, err, named, outcome)
		}
	}
}
