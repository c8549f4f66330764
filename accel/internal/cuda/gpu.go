package cuda

import (
	"sync"

	"github.com/warp/warp/internal/cudadriver"
	"github.com/warp/warp/kernels"
)

// queues hold the callers that wait with frames of one packing.
type queues struct {
	seals, opens, hashes chan *request
	closing              <-chan struct{}
}

// A gpu is a device with the kernels loaded.
type gpu struct {
	device *cudadriver.Device
	module *cudadriver.Module

	loading sync.Mutex
	loaded  map[string]*cudadriver.Module // by their PTX
}

func openGPU(ordinal int) (*gpu, error) {
	device, err := cudadriver.Open(ordinal)
	if err != nil {
		return nil, err
	}
	module, err := device.Load(kernels.Frames)
	if err != nil {
		device.Close()
		return nil, err
	}
	return &gpu{device: device, module: module, loaded: map[string]*cudadriver.Module{kernels.Frames: module}}, nil
}

// load returns a module, which it loads on first use.
func (g *gpu) load(ptx string) (module *cudadriver.Module, err error) {
	g.loading.Lock()
	defer g.loading.Unlock()
	if g.loaded[ptx] == nil {
		g.loaded[ptx], err = g.device.Load(ptx)
	}
	return g.loaded[ptx], err
}

// serve takes requests until the engine is closed, and returns when the last is done.
//
// It waits only for a batch's first request and adds whichever others are waiting, so a
// light load has small batches and no delay. A heavy one finds every stream busy, and adds
// streams up to the limit; after that, requests pile up and the batches grow.
func (g *gpu) serve(first *batch, q *queues) {
	var running sync.WaitGroup
	defer running.Wait()
	p := first.packing
	idle := make(chan *batch, p.streams)
	idle <- first
	for streams := 1; ; {
		if len(idle) == 0 && streams < p.streams {
			streams++
			if b, err := g.newBatch(p, p.frames); err == nil { // a full device manages with fewer
				idle <- b
			}
		}
		b := <-idle
		var r *request
		queue, process := q.seals, b.seal
		select {
		case r = <-q.seals:
		case r = <-q.opens:
			queue, process = q.opens, b.open
		case r = <-q.hashes:
			queue, process = q.hashes, b.hash
		case <-q.closing:
			return
		}
		requests := gather(r, queue, p.frames)
		running.Go(func() {
			err := process(requests)
			idle <- b
			for _, r := range requests {
				if err != nil {
					r.err = err
				}
				close(r.done)
			}
		})
	}
}

func gather(first *request, queue <-chan *request, limit int) []*request {
	requests := append(make([]*request, 0, limit), first)
	for len(requests) < limit {
		select {
		case r := <-queue:
			requests = append(requests, r)
		default:
			return requests
		}
	}
	return requests
}
