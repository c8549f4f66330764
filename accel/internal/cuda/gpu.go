package cuda

import (
	"sync"

	"github.com/warp/warp/internal/cudadriver"
	"github.com/warp/warp/kernels"
)

const (
	batchFrames = 24
	maxStreams  = 4
)

// A gpu is a device with the kernels loaded.
type gpu struct {
	device *cudadriver.Device
	module *cudadriver.Module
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
	return &gpu{device, module}, nil
}

// serve takes requests until the queues are closed, and returns when the last is done.
//
// It waits only for a batch's first request and adds whichever others are waiting, so a
// light load has small batches and no delay. A heavy one finds every stream busy, and adds
// streams up to the limit; after that, requests pile up and the batches grow.
func (g *gpu) serve(first *batch, seals, opens <-chan *request) {
	var running sync.WaitGroup
	defer running.Wait()
	idle := make(chan *batch, maxStreams)
	idle <- first
	for streams := 1; ; {
		if len(idle) == 0 && streams < maxStreams {
			streams++
			if b, err := g.newBatch(batchFrames); err == nil { // a full device manages with fewer
				idle <- b
			}
		}
		b := <-idle
		var r *request
		queue, process := seals, b.seal
		select {
		case r = <-seals:
		case r = <-opens:
			queue, process = opens, b.open
		}
		if r == nil {
			return
		}
		requests := gather(r, queue)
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

func gather(first *request, queue <-chan *request) []*request {
	requests := append(make([]*request, 0, batchFrames), first)
	for len(requests) < batchFrames {
		select {
		case r := <-queue:
			requests = append(requests, r)
		default:
			return requests
		}
	}
	return requests
}
