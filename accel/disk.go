package accel

import "golang.org/x/sync/semaphore"

// diskQueue is how many functions may wait for a disk besides those that keep the cores busy.
const diskQueue = 32

// reserveWorkers sets the spare workers aside. A GPU needs none, as it has many anyway, and the
// pool has buffers for that many.
func (p *Pipeline) reserveWorkers() {
	spare := min(diskQueue, gpuWorkers-p.cpuWorkers)
	p.lent = make(chan struct{}, spare)
	p.running = semaphore.NewWeighted((p.cpuWorkers + spare) * gpuWorkers)
	p.running.TryAcquire(spare * gpuWorkers)
}

// WaitingForDisk lets Go run one more function until done is called, up to a limit.
func (p *Pipeline) WaitingForDisk() (done func()) {
	if p.activeGPU() != nil {
		return func() {}
	}
	select {
	case p.lent <- struct{}{}:
	default:
		return func() {}
	}
	p.running.Release(gpuWorkers)
	return func() {
		go func() { // since the other functions may be waiting for the caller
			if p.running.Acquire(p.lifetime, gpuWorkers) == nil {
				<-p.lent
			}
		}()
	}
}
