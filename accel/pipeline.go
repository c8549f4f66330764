// Package accel seals and opens frames on the CPU or on NVIDIA GPUs.
//
// A caller runs one function for each frame through Pipeline.Go. The function
// takes its memory from Buffer, calls Seal or Open, and does the file or network
// work on either side of it. The CPU engine works on the calling goroutine; the
// GPU engine gathers the calls that are waiting into batches.
package accel

import (
	"context"
	"runtime"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/semaphore"

	"github.com/warp/warp/accel/internal/cpu"
	"github.com/warp/warp/accel/internal/pool"
)

const (
	// maxHeld is how many buffers a caller may hold, besides two in each
	// function that Go runs, without waiting in Buffer.
	maxHeld = 256
	// gpuWorkers is how many frames in flight keep PCIe busy both ways.
	gpuWorkers = 96
)

// A Pipeline owns the engines and the buffers of one job. It is safe for
// concurrent use.
type Pipeline struct {
	options    Options
	buffers    *pool.Pool
	cpu        *cpu.Engine
	cpuWorkers int64
	// running has cpuWorkers × gpuWorkers units. Each function takes as many as let the
	// current engine's number of workers run, so a change of engine needs no resizing.
	running *semaphore.Weighted
	idle    chan func()   // goroutines without a task wait on it; never closed
	lent    chan struct{} // holds a token for each spare worker in running; never closed

	startGPU func(Options, *pool.Pool) (gpuEngine, error)
	expected atomic.Int64
	hasJPEG  atomic.Bool  // a frame has had that packing
	coded    atomic.Int64 // content in the current ratePeriod
	gpuStart sync.Once
	lifetime context.Context // ends with Close
	end      context.CancelFunc

	large     context.Context // ends once Expect has counted a job for the GPU, or with Close
	markLarge context.CancelFunc

	mu         sync.Mutex
	gpu        gpuEngine // nil while none is held
	gpuStopped bool      // the GPU has failed, or the pipeline is closed
}

// Start returns a pipeline. In Mode GPU it waits for the GPU, and fails with the
// cause if there is no usable one; in the other modes it returns at once.
func Start(options Options) (*Pipeline, error) {
	return start(options, startCUDA)
}

func start(options Options, startGPU func(Options, *pool.Pool) (gpuEngine, error)) (*Pipeline, error) {
	cores := runtime.GOMAXPROCS(0)
	cpuWorkers := int64(min(cores+2, gpuWorkers)) // two more cover short waits
	p := &Pipeline{
		options:    options,
		buffers:    pool.New(maxHeld + 2*gpuWorkers),
		cpu:        cpu.New(cores),
		cpuWorkers: cpuWorkers,
		idle:       make(chan func()),
		startGPU:   startGPU,
	}
	p.reserveWorkers()
	if options.Mode == GPU {
		var err error
		if p.gpu, err = startGPU(options, p.buffers); err != nil {
			p.buffers.Close()
			return nil, err
		}
	}
	p.lifetime, p.end = context.WithCancel(context.Background())
	p.large, p.markLarge = context.WithCancel(p.lifetime)
	return p, nil
}

// Go waits until the current engine can take another frame, then runs work on
// another goroutine. It fails, without running work, only if ctx ends first.
func (p *Pipeline) Go(ctx context.Context, work func()) error {
	share := int64(gpuWorkers)
	if p.HasGPU() {
		share = p.cpuWorkers
	}
	if err := p.running.Acquire(ctx, share); err != nil {
		return err
	}
	task := func() {
		defer p.running.Release(share)
		work()
	}
	select {
	case p.idle <- task:
	default:
		go p.work(task)
	}
	return nil
}

// work stays for further tasks, since growing a new stack for each frame would cost 2% of a transfer.
func (p *Pipeline) work(task func()) {
	for {
		task()
		select {
		case task = <-p.idle:
		case <-p.lifetime.Done():
			return
		}
	}
}

// Buffer waits for memory for a frame's Content, Base or Sealed. Its length is at least
// protocol.MaxFrameSize and its contents are arbitrary.
func (p *Pipeline) Buffer(ctx context.Context) ([]byte, error) {
	return p.buffers.Get(ctx)
}

// Release takes back a buffer, which may have been cut to any length but must
// still start at its first byte. It panics if the buffer is not in use.
func (p *Pipeline) Release(buffer []byte) {
	p.buffers.Put(buffer)
}

// Stats counts a pipeline's buffers in bytes.
type Stats struct {
	Limit     int64 // the most that will ever be allocated
	Allocated int64
	InUse     int64
	Peak      int64 // the most that was in use at once
}

// Stats returns the present counts.
func (p *Pipeline) Stats() Stats {
	return Stats(p.buffers.Stats())
}

// Close releases the GPU, without waiting for one that is still starting. Buffers
// stay valid until they are released, and their memory is freed with the last.
func (p *Pipeline) Close() {
	p.mu.Lock()
	p.gpuStopped = true
	p.mu.Unlock()
	p.releaseGPU()
	p.end()
	p.buffers.Close()
}
