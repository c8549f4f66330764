package accel

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/warp/warp/accel/internal/cpu"
	"github.com/warp/warp/accel/internal/pool"
	"github.com/warp/warp/internal/gputest"
	"github.com/warp/warp/internal/sample"
	"github.com/warp/warp/protocol"
)

var errLost = errors.New("fell off the bus")

// A failingGPU does some frames on the CPU, and then spoils its output and fails.
type failingGPU struct {
	left   atomic.Int64
	closed atomic.Bool
	burnt  sync.Map // the numbers of the frames that it failed to seal
}

func (g *failingGPU) Seal(key *protocol.Key, f *protocol.Frame) error {
	if g.left.Add(-1) < 0 {
		g.burnt.Store(f.Number, true)
		f.Sealed = append(f.Sealed[:0], "spoilt"...)
		return errLost
	}
	return cpu.New(1).Seal(key, f)
}

func (g *failingGPU) Open(key *protocol.Key, f *protocol.Frame) error {
	if g.left.Add(-1) < 0 {
		f.Content = append(f.Content[:0], "spoilt"...)
		return errLost
	}
	return cpu.New(1).Open(key, f)
}

func (g *failingGPU) Close() { g.closed.Store(true) }

// startWith returns an engine whose GPU comes from startGPU, and the channel of its notices.
func startWith(t *testing.T, mode Mode, startGPU func() (gpuEngine, error)) (engine, chan string) {
	notices := make(chan string, 100)
	options := Options{Mode: mode, Notify: func(message string) { notices <- message }}
	p, err := start(options, func(Options, *pool.Pool) (gpuEngine, error) { return startGPU() })
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(p.Close)
	return engine{p, t, NewSealer(testKey)}, notices
}

func expectOneNotice(t *testing.T, notices chan string) {
	t.Helper()
	if len(notices) != 1 || !strings.Contains(<-notices, errLost.Error()) {
		t.Error("want exactly one notice, which names the cause")
	}
}

func smallFrame() protocol.Frame {
	return whole(protocol.Huffman, generate(sample.Weights, 5000))
}

func TestAutoFinishesOnTheCPUWhenTheGPUFails(t *testing.T) {
	for _, good := range []int64{0, 1, 20} {
		synctest.Test(t, func(t *testing.T) {
			gpu := new(failingGPU)
			gpu.left.Store(good)
			e, notices := startWith(t, Auto, func() (gpuEngine, error) { return gpu, nil })
			e.Expect(minGPUJob)
			synctest.Wait()
			e.each(40, func(int) error {
				f, err := e.roundTrip(smallFrame())
				if _, reused := gpu.burnt.LoadOrStore(f.Number, true); reused {
					t.Errorf("number %d was used twice", f.Number)
				}
				return err
			})
			expectOneNotice(t, notices)
		})
	}
}

func TestAutoStartsTheGPUOnlyForALargeJob(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		e, notices := startWith(t, Auto, func() (gpuEngine, error) { return nil, errLost })
		e.Expect(minGPUJob - 1)
		synctest.Wait()
		if len(notices) != 0 {
			t.Error("the GPU was started for a small job")
		}
		e.Expect(1)
		e.Expect(minGPUJob)
		synctest.Wait()
		expectOneNotice(t, notices)
		e.roundTrips([]protocol.Frame{smallFrame()})
	})
}

func TestNothingWaitsForAWarmingGPU(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		gpu, warm := new(failingGPU), make(chan struct{})
		e, _ := startWith(t, Auto, func() (gpuEngine, error) { <-warm; return gpu, nil })
		e.Expect(minGPUJob)
		e.roundTrips([]protocol.Frame{smallFrame()})
		e.Close()
		close(warm)
		synctest.Wait()
		if !gpu.closed.Load() {
			t.Error("the GPU that came too late was left open")
		}
	})
}

func TestModeGPUReportsFailures(t *testing.T) {
	if _, err := Start(Options{Mode: GPU, Devices: []int{99}}); err == nil || !strings.Contains(err.Error(), "no usable GPU: ") {
		t.Errorf("starting device 99: %v", err)
	}
	e, notices := startWith(t, GPU, func() (gpuEngine, error) { return new(failingGPU), nil })
	_, sealErr := e.seal(smallFrame())
	_, openErr := e.open(referenceSeal(smallFrame()).Sealed)
	if !errors.Is(sealErr, errLost) || !errors.Is(openErr, errLost) || len(notices) != 0 {
		t.Errorf("sealing: %v; opening: %v; %d notices", sealErr, openErr, len(notices))
	}
}

func TestRealGPUJoinsAndBuffersOutliveIt(t *testing.T) {
	gputest.Require(t)
	e := startEngine(t, Options{Notify: func(message string) { t.Error(message) }})
	f, err := e.inBuffers(smallFrame(), func(f *protocol.Frame) error {
		defer e.Close()
		e.Expect(minGPUJob)
		for !t.Failed() {
			if onGPU, err := e.Seal(e.sealer, f); onGPU || err != nil {
				return err
			}
			time.Sleep(time.Millisecond)
		}
		return nil
	})
	got, openErr := referenceOpen(f.Sealed)
	if err := errors.Join(err, openErr, same(got, f)); err != nil {
		t.Error(err)
	}
}

func TestOtherMemoryGoesToTheCPU(t *testing.T) {
	eachEngine(t, func(t *testing.T, e engine) {
		f := smallFrame()
		f.Sealed = make([]byte, protocol.MaxFrameSize)
		if onGPU, err := e.Seal(e.sealer, &f); onGPU || err != nil {
			t.Errorf("sealing: onGPU is %v, error %v", onGPU, err)
		}
		if onGPU, err := e.Open(&testKey, &f); onGPU || err != nil {
			t.Errorf("opening: onGPU is %v, error %v", onGPU, err)
		}
	})
}

func TestGPURefusesPiecesThatDoNotFitTheContent(t *testing.T) {
	e := startEngine(t, Options{Mode: GPU})
	e.each(8, func(i int) error {
		f := smallFrame()
		f.Pieces[0].Length += i % 2 * protocol.ChunkSize
		if _, err := e.roundTrip(f); (err != nil) != (i%2 == 1) {
			t.Errorf("frame %d: error %v", i, err)
		}
		return nil
	})
}

func TestBuffersAreCappedAndReused(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		e := startEngine(t, Options{Mode: CPU})
		if stats := e.Stats(); stats.Allocated != 0 || stats.Limit >= 500e6 {
			t.Errorf("at the start: %+v", stats)
		}
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		var held [][]byte
		for buffer, err := e.Buffer(ctx); err == nil; buffer, err = e.Buffer(ctx) {
			held = append(held, buffer)
		}
		if stats := e.Stats(); len(held) != maxHeld+2*gpuWorkers || stats.Allocated != stats.Limit || stats.InUse != stats.Limit {
			t.Errorf("with all %d buffers held: %+v", len(held), stats)
		}
		for _, buffer := range slices.Backward(held) {
			e.Release(buffer[:0])
		}
		buffer, err := e.Buffer(t.Context())
		if err != nil || &buffer[0] != &held[0][0] {
			t.Fatalf("did not get the last buffer back: %v", err)
		}
		e.Close()
		buffer[protocol.MaxFrameSize-1] = 1
		e.Release(buffer)
		if stats := e.Stats(); stats.Allocated != 0 || stats.Peak != stats.Limit {
			t.Errorf("at the end: %+v", stats)
		}
	})
}

func TestRoomFollowsTheEngine(t *testing.T) {
	for _, mode := range []Mode{CPU, GPU} {
		synctest.Test(t, func(t *testing.T) {
			e, _ := startWith(t, mode, func() (gpuEngine, error) { return new(failingGPU), nil })
			ctx, cancel := context.WithTimeout(t.Context(), time.Second)
			defer cancel()
			var running int64
			for e.Go(ctx, func() { <-t.Context().Done() }) == nil {
				running++
			}
			if want := map[Mode]int64{CPU: e.cpuWorkers, GPU: gpuWorkers}[mode]; running != want {
				t.Errorf("%v ran %d functions at once, want %d", mode, running, want)
			}
		})
	}
}

func TestParseMode(t *testing.T) {
	if mode, err := ParseMode(" Gpu\n"); mode != GPU || err != nil {
		t.Errorf("got %v, %v", mode, err)
	}
	if _, err := ParseMode("cuda"); err == nil || !strings.Contains(err.Error(), "auto, cpu, gpu") {
		t.Errorf("got %v, want the choices", err)
	}
}
