// Package engine chooses where slides are coded: on the CPU or on GPUs.
package engine

import (
	"cmp"
	"fmt"
	"runtime"

	"github.com/warp/warp/accel"
	"github.com/warp/warp/internal/cudadriver"
	"github.com/warp/warp/internal/imaging"
	"github.com/warp/warp/internal/slide/slidecpu"
	"github.com/warp/warp/internal/slide/slidecuda"
)

const (
	// slideCrossover is the pixels for each core from which Auto starts CUDA for a slide.
	slideCrossover = 8 << 20
	// slideStreams is how many batches share a GPU's families, so that one's short kernels run
	// beside another's long ones. The driver has no more queues than this.
	slideStreams = 8
	// By default a GPU has at most so many families and pixels under way, which keeps it under 2 GiB.
	usualFamilies, usualPixels = 64, 64 << 20
	// These bound a machine's memory for each pixel of a batch. On the CPU it includes the context model's.
	bytesPerPixel, cpuBytesPerPixel = 32, 48
	// hostMemory is what the CPU's machines share, and hostPixels the pixels of all the GPUs'
	// batches, whose JPEG files pass through the host.
	hostMemory, hostPixels = 768 << 20, 256 << 20
)

// An Engine is the machines on which package slide codes families, side by side.
type Engine struct {
	Machines []imaging.Machine
	Workers  int    // the batches that should be under way, counting those being read or written
	Batch    int    // the most families that a machine takes at once
	GPU      string // its name, or nothing on the CPU
	gpus     []*slidecuda.GPU
}

// Open returns the engine for a number of families of 4×4 tiles. A GPU takes up to
// atOnce of them, as far as memory allows; 0 means the default.
func Open(options accel.Options, tile, families, atOnce int) (*Engine, error) {
	pixels, cores := 16*tile*tile, runtime.GOMAXPROCS(0)
	if options.Mode == accel.GPU || options.Mode == accel.Auto && families*pixels >= cores*slideCrossover {
		e, err := openSlideGPUs(options, tile, families, atOnce)
		if err == nil || options.Mode == accel.GPU {
			return e, err
		}
	}
	e := &Engine{Batch: 1}
	for range max(min(cores, families, hostMemory/(pixels*cpuBytesPerPixel)), 1) {
		e.Machines = append(e.Machines, slidecpu.New(tile, 1))
	}
	e.Workers = len(e.Machines)
	return e, nil
}

func openSlideGPUs(options accel.Options, tile, families, atOnce int) (*Engine, error) {
	ordinals, release, err := cudadriver.ForEngine(options.Devices, options.Mode == accel.GPU)
	if err != nil {
		return nil, fmt.Errorf("no usable GPU: %w", err)
	}
	defer release()
	e, pixels := new(Engine), 16*tile*tile
	atOnce = min(cmp.Or(atOnce, min(usualFamilies, usualPixels/pixels)), families, hostPixels/(len(ordinals)*pixels))
	for _, ordinal := range ordinals {
		gpu, err := slidecuda.Open(ordinal)
		if err != nil {
			e.Close()
			return nil, fmt.Errorf("no usable GPU: %w", err)
		}
		e.gpus, e.GPU = append(e.gpus, gpu), gpu.Name
		free, _ := gpu.FreeMemory() // a device that cannot tell gets one family at a time
		atOnce = max(min(atOnce, int(free/2)/(pixels*bytesPerPixel)), 1)
	}
	e.Batch = (atOnce + slideStreams - 1) / slideStreams
	for i := range atOnce / e.Batch * len(e.gpus) {
		e.Machines = append(e.Machines, e.gpus[i%len(e.gpus)].NewMachine(tile, e.Batch))
	}
	e.Workers = 2 * len(e.Machines)
	return e, nil
}

// Close frees the machines, which must be idle.
func (e *Engine) Close() {
	for _, m := range e.Machines {
		_ = m.Wait() // whoever used it has had the error
	}
	for _, gpu := range e.gpus {
		gpu.Close()
	}
}
