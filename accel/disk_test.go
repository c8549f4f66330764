package accel

import (
	"runtime"
	"sync/atomic"
	"testing"
	"testing/synctest"
)

func TestSpareWorkersRunOnlyWhileOthersWaitForADisk(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(2))
	synctest.Test(t, func(t *testing.T) {
		e := startEngine(t, Options{Mode: CPU})
		for _, c := range []struct {
			disk bool
			want int64
		}{{true, 4 + diskQueue}, {false, 4}, {true, 4 + diskQueue}} {
			var running atomic.Int64
			proceed := make(chan struct{})
			work := func() {
				if running.Add(1); c.disk {
					defer e.WaitingForDisk()()
				}
				<-proceed
			}
			go func() {
				for range 100 {
					_ = e.Go(t.Context(), work) // the context outlasts it
				}
			}()
			if synctest.Wait(); running.Load() != c.want {
				t.Errorf("waiting for a disk %v: %d functions run, want %d", c.disk, running.Load(), c.want)
			}
			close(proceed)
			synctest.Wait()
		}
	})
}
