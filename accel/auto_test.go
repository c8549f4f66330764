package accel

import (
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"github.com/warp/warp/internal/cudadriver"
	"github.com/warp/warp/internal/jpeg"
	"github.com/warp/warp/internal/jpegtest"
	"github.com/warp/warp/protocol"
)

func TestAutoHoldsTheGPUOnlyWhileFramesComeFast(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		started := make(chan *failingGPU, 2)
		e, notices := startWith(t, Auto, func() (gpuEngine, error) {
			gpu := new(failingGPU)
			started <- gpu
			return gpu, nil
		})
		runAt := func(rate int64) {
			synctest.Wait()
			e.coded.Add(rate * int64(ratePeriod/time.Second))
			time.Sleep(ratePeriod)
			synctest.Wait()
		}
		e.Expect(minGPUJob)
		first := <-started
		if runAt(minGPURate); first.closed.Load() {
			t.Error("the GPU was given back on a fast link")
		}
		if runAt(minGPURate / 2); !first.closed.Load() {
			t.Error("the GPU was kept on a slow link")
		}
		f := smallFrame()
		if e.roundTrips([]protocol.Frame{f}); e.coded.Load() < 2*int64(len(f.Content)) {
			t.Errorf("a round trip counts as %d bytes", e.coded.Load())
		}
		if runAt(3 * minGPURate); len(started) != 1 || len(notices) != 0 {
			t.Errorf("once the link was fast again, %d GPUs started, with %d notices", len(started), len(notices))
		}
	})
}

func TestAutoStartsTheGPUAheadOfAJobButDoesNotHoldItForAnAbsentPeer(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		started := make(chan *failingGPU, 2)
		e, _ := startWith(t, Auto, func() (gpuEngine, error) {
			gpu := new(failingGPU)
			started <- gpu
			return gpu, nil
		})
		e.Prepare(minGPUJob - 1)
		e.Expect(minGPUJob - 1)
		if synctest.Wait(); len(started) != 0 {
			t.Fatal("the GPU started for a small job")
		}
		e.Prepare(minGPUJob)
		first := <-started
		time.Sleep(5 * ratePeriod)
		if !first.closed.Load() || len(started) != 0 {
			t.Error("a GPU was held while nothing happened")
		}
		e.Expect(1)
		if synctest.Wait(); len(started) != 1 {
			t.Error("the GPU did not start again with the job")
		}
	})
}

func TestAutoTakesAndKeepsTheGPUForLessJPEGData(t *testing.T) {
	packed := whole(protocol.JPEG, jpegtest.File(256, 256, jpeg.YCbCr420, 90, 1))
	sealed := referenceSeal(packed).Sealed
	for name, code := range map[string]func(engine) (protocol.Frame, error){
		"sealing": func(e engine) (protocol.Frame, error) { return e.seal(packed) },
		"opening": func(e engine) (protocol.Frame, error) { return e.open(sealed) },
	} {
		synctest.Test(t, func(t *testing.T) {
			started := make(chan *failingGPU, 1)
			e, _ := startWith(t, Auto, func() (gpuEngine, error) {
				gpu := new(failingGPU)
				gpu.left.Store(1)
				started <- gpu
				return gpu, nil
			})
			e.Expect(minGPUJob / jpegCost)
			e.roundTrips([]protocol.Frame{smallFrame()})
			if synctest.Wait(); len(started) != 0 {
				t.Fatalf("%s: the GPU started for a small job", name)
			}
			_, err := code(e)
			if synctest.Wait(); err != nil || len(started) != 1 {
				t.Fatalf("%s: the GPU did not start with the first JPEG frame; %v", name, err)
			}
			e.coded.Store(0)
			if _, err := code(e); err != nil || e.coded.Load() != jpegCost*int64(len(packed.Content)) {
				t.Errorf("%s: %d bytes count as %d; %v", name, len(packed.Content), e.coded.Load(), err)
			}
		})
	}
}

func TestAutoSaysNothingOnAHostWithoutAGPU(t *testing.T) {
	for _, absent := range []error{ErrNoDriver, cudadriver.ErrNoDevice} {
		synctest.Test(t, func(t *testing.T) {
			e, notices := startWith(t, Auto, func() (gpuEngine, error) { return nil, fmt.Errorf("no usable GPU: %w", absent) })
			e.Expect(minGPUJob)
			if synctest.Wait(); len(notices) != 0 {
				t.Error(<-notices)
			}
		})
	}
}
