package transfer

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"runtime"
	"runtime/pprof"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/warp/warp/internal/testtree"
)

// TestSoak runs seeded transfers with kills, cuts, corruption and stalls.
func TestSoak(t *testing.T) {
	transfers := 200
	if testing.Short() {
		transfers = 16
	}
	goroutines, descriptors := runtime.NumGoroutine(), openDescriptors()
	var soak errgroup.Group
	soak.SetLimit(8) // most of the time goes into waiting for stalls to be noticed
	for seed := range uint64(transfers) {
		soak.Go(func() error {
			t.Run(fmt.Sprint(seed), func(t *testing.T) { soakOnce(t, seed) })
			return nil
		})
	}
	_ = soak.Wait()
	for deadline := time.Now().Add(30 * time.Second); runtime.NumGoroutine() > goroutines || openDescriptors() > descriptors; time.Sleep(50 * time.Millisecond) {
		if time.Now().After(deadline) {
			_ = pprof.Lookup("goroutine").WriteTo(os.Stderr, 1)
			t.Fatalf("%d goroutines and %d descriptors have leaked", runtime.NumGoroutine()-goroutines, openDescriptors()-descriptors)
		}
	}
}

func openDescriptors() int {
	entries, _ := os.ReadDir("/dev/fd")
	return len(entries)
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

func soakOnce(t *testing.T, seed uint64) {
	random := rand.New(rand.NewPCG(seed, 0))
	source, out := t.TempDir()+"/tree", t.TempDir()
	var total int
	for i := range 3 + random.IntN(20) {
		size := random.IntN(3000)
		if i < 3 {
			size = mebibyte/2 + random.IntN(4*mebibyte)
		}
		name, content := fmt.Sprintf("%d/%d", random.IntN(3), i), testtree.Random(size, random.Uint64())
		testtree.Write(t, source, name, content)
		if total += size; random.IntN(5) == 0 && size > 0 {
			content[random.IntN(size)]++
			testtree.Write(t, out+"/tree", name, content)
			total -= size
		}
	}

	x := newTrial(t)
	senderListens := random.IntN(2) == 0
	x.receiverListens, x.receive.Overwrite = !senderListens, true
	x.send.Codec = []string{"auto", "none", "huffman", "rans", "lz4", "zstd"}[random.IntN(6)]
	x.send.Lanes = 1 + random.IntN(4)
	var sender, receiver life
	kill := func(l *life, listens bool) func(*pipe, []byte) {
		return func(*pipe, []byte) {
			// The cut comes first, so that the peer hears no goodbye.
			x.cutAnd(func() {
				if (*l.kill.Load())(); listens {
					x.server = nil
				}
			})
		}
	}
	faults := []func(*pipe, []byte){
		kill(&sender, senderListens),
		kill(&receiver, !senderListens),
		func(*pipe, []byte) { x.cut() },
		func(c *pipe, _ []byte) { c.Close() },
		func(c *pipe, _ []byte) { <-c.closed },
		func(_ *pipe, data []byte) { data[int(seed*7919)%len(data)] ^= 4 },
		func(_ *pipe, data []byte) { data[int(seed)%min(len(data), 16)] ^= 16 }, // a frame's size or number
	}
	var tampers []func(*pipe, []byte)
	for range 1 + random.IntN(3) {
		tampers = append(tampers, after(20_000+random.IntN(total+1), faults[random.IntN(len(faults))]))
	}
	x.tamper = func(c *pipe, data []byte) {
		for _, tamper := range tampers {
			tamper(c, data)
		}
	}

	// A receiver that is killed at the very end would wait for a sender that has finished.
	untilSent, sent := context.WithCancel(t.Context())
	var ends errgroup.Group
	ends.Go(func() error {
		defer sent()
		return sender.live(t.Context(), func(ctx context.Context) (Summary, error) { return x.Send(ctx, source) })
	})
	ends.Go(func() error {
		err := receiver.live(untilSent, func(ctx context.Context) (Summary, error) { return x.Receive(ctx, out) })
		if errors.Is(err, context.Canceled) {
			return nil
		}
		return err
	})
	must(t, ends.Wait())
	testtree.Same(t, source, out+"/tree")
}
