package accel

import (
	"errors"
	"runtime"
	"time"

	"github.com/warp/warp/internal/cudadriver"
	"github.com/warp/warp/internal/wait"
	"github.com/warp/warp/protocol"
)

// minGPUJob is the size of job from which Auto starts the GPU: about what the cores seal
// in the quarter of a second that this takes. Past 16 of them, the link sets the pace.
var minGPUJob = int64(min(runtime.GOMAXPROCS(0), 16)) * 128 << 20

// minGPURate is the content a second below which Auto gives the GPU back: about a quarter
// of what the cores manage, so something else is the limit.
var minGPURate = int64(min(runtime.GOMAXPROCS(0), 16)) * 50e6

// jpegCost is how many bytes of other content a byte in the JPEG packing counts as, for both limits.
const jpegCost = 16

// loadPatience is how long frames wait for a packing's kernels before Auto gives them to the CPU
// meanwhile. The driver takes seconds to compile what it has not cached.
const loadPatience = 200 * time.Millisecond

// ratePeriod is long enough that a pause of the disk or the link does not cost the GPU.
const ratePeriod = 10 * time.Second

// Expect adds to the known size of the job. Once that is large enough, Auto starts
// the GPU in the background.
func (p *Pipeline) Expect(bytes int64) {
	least := minGPUJob
	if p.hasJPEG.Load() {
		least /= jpegCost
	}
	if p.expected.Add(bytes) >= least {
		p.markLarge()
		p.Prepare(minGPUJob)
	}
}

// count adds a frame to the present rate, by what it costs the CPU.
func (p *Pipeline) count(f *protocol.Frame) {
	if f.Codec != protocol.JPEG {
		p.coded.Add(int64(len(f.Content)))
		return
	}
	p.coded.Add(jpegCost * int64(len(f.Content)))
	if !p.hasJPEG.Swap(true) {
		p.Expect(0)
	}
}

// Prepare tells of a job that has yet to begin, so that Auto can start the GPU for a large
// one while the caller waits for its peer. It adds nothing to what Expect counts.
func (p *Pipeline) Prepare(bytes int64) {
	if p.options.Mode == Auto && bytes >= minGPUJob {
		p.gpuStart.Do(func() { go p.manageGPU() })
	}
}

// manageGPU holds a GPU while frames come fast enough to need one, until the pipeline is closed.
func (p *Pipeline) manageGPU() {
	for p.acquireGPU() {
		if wait.Sleep(p.large, ratePeriod) == nil { // the job has not begun, and may not for long
			p.releaseGPU()
			<-p.large.Done()
		} else {
			p.awaitRate(func(rate int64) bool { return rate < minGPURate || !p.HasGPU() })
			p.releaseGPU()
			p.awaitRate(func(rate int64) bool { return rate > 2*minGPURate })
		}
		if p.stopped() {
			return
		}
	}
}

// awaitRate returns once a period's rate was wanted, or the pipeline is closed.
func (p *Pipeline) awaitRate(wanted func(bytesPerSecond int64) bool) {
	for p.coded.Store(0); wait.Sleep(p.lifetime, ratePeriod) == nil; {
		if wanted(p.coded.Swap(0) / int64(ratePeriod/time.Second)) {
			return
		}
	}
}

func (p *Pipeline) acquireGPU() bool {
	gpu, err := p.startGPU(p.options, p.buffers)
	// Most hosts have no GPU, which is news only to a user who has named one.
	if err != nil && (len(p.options.Devices) > 0 || !errors.Is(err, ErrNoDriver) && !errors.Is(err, cudadriver.ErrNoDevice)) {
		_ = p.fallBackToCPU(err) // always nil in Auto
	}
	if err != nil {
		return false
	}
	p.mu.Lock()
	p.gpu = gpu
	p.mu.Unlock()
	return true
}

// releaseGPU closes the GPU engine, which declines the calls that still reach it.
func (p *Pipeline) releaseGPU() {
	p.mu.Lock()
	gpu := p.gpu
	p.gpu = nil
	p.mu.Unlock()
	if gpu != nil {
		gpu.Close()
	}
}

func (p *Pipeline) stopped() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.gpuStopped
}
