package slide

import (
	"runtime"
	"testing"

	"github.com/warp/warp/internal/slide/pyramid"
)

// The collector allows as much garbage as there is memory in use, even if that is never touched.
func TestManyCoresReserveLittleMemory(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(256))
	for _, tile := range []int{16, 64, 256, 1024} {
		settings := DefaultSettings()
		settings.Tile = tile
		c, reserved := must(newWorkerPool(onCPU, pyramid.Version2, &settings, 1<<19)), 0
		for _, w := range c.workers {
			reserved += cap(w.input) + w.out.Size()
		}
		if c.finish(nil); reserved > 384<<20 {
			t.Errorf("%d workers on tiles of %d reserve %d MiB", len(c.workers), tile, reserved>>20)
		}
	}
}
