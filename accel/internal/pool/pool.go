// Package pool hands out frame buffers from slabs that a GPU can pin. The slabs
// are the pool's own, so a buffer outlives any fault of the GPU.
package pool

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"unsafe"

	"golang.org/x/sync/semaphore"

	"github.com/warp/warp/protocol"
)

const (
	// BufferSize is a frame's greatest size in whole pages.
	BufferSize  = (protocol.MaxFrameSize + 4095) &^ 4095
	slabBuffers = 16
	slabSize    = slabBuffers * BufferSize
)

var errClosed = errors.New("the pipeline is closed")

// Stats counts a pool's memory in bytes.
type Stats struct {
	Limit, Allocated, InUse, Peak int64
}

// A Pool holds a limited number of buffers. It is safe for concurrent use.
type Pool struct {
	limit     int
	available *semaphore.Weighted

	mu     sync.Mutex
	slabs  [][]byte
	free   [][]byte         // a stack: the last buffer back is the likeliest to be in cache
	lent   map[*byte][]byte // by first byte
	homes  map[*byte][]byte // each buffer's slab, likewise
	peak   int
	holds  int
	closed bool
}

// New returns a pool of at most limit buffers, none of them allocated yet.
func New(limit int) *Pool {
	return &Pool{limit: limit, available: semaphore.NewWeighted(int64(limit)), lent: map[*byte][]byte{}, homes: map[*byte][]byte{}}
}

// Get waits for a buffer of BufferSize bytes, whose contents are arbitrary.
func (p *Pool) Get(ctx context.Context) ([]byte, error) {
	if err := p.available.Acquire(ctx, 1); err != nil {
		return nil, err
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if err := p.replenish(); err != nil {
		p.available.Release(1)
		return nil, err
	}
	buffer := p.free[len(p.free)-1]
	p.free = p.free[:len(p.free)-1]
	p.lent[&buffer[0]] = buffer
	p.peak = max(p.peak, len(p.lent))
	return buffer, nil
}

func (p *Pool) replenish() error {
	if p.closed {
		return errClosed
	}
	if len(p.free) > 0 {
		return nil
	}
	slab, err := allocate(slabSize)
	if err != nil {
		return fmt.Errorf("allocating frame buffers: %w", err)
	}
	p.slabs = append(p.slabs, slab)
	for end := slabSize; end > 0; end -= BufferSize {
		p.free = append(p.free, slab[end-BufferSize:end:end])
		p.homes[&slab[end-BufferSize]] = slab
	}
	return nil
}

// Put takes back a buffer from Get, resliced to any length.
func (p *Pool) Put(buffer []byte) {
	p.mu.Lock()
	defer p.mu.Unlock()
	whole, ok := p.lent[unsafe.SliceData(buffer)]
	if !ok {
		panic("accel: released a buffer that is not in use")
	}
	delete(p.lent, &whole[0])
	p.free = append(p.free, whole)
	p.available.Release(1)
	p.freeIfDone()
}

// Slab returns the slab of a buffer from Get, or nil for any other memory.
func (p *Pool) Slab(buffer []byte) []byte {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.homes[unsafe.SliceData(buffer)]
}

// Hold returns the slabs so far, and keeps them and later ones from being freed
// until release is called.
func (p *Pool) Hold() (slabs [][]byte, release func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.holds++
	return p.slabs, func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.holds--
		p.freeIfDone()
	}
}

// Stats returns the pool's present counts.
func (p *Pool) Stats() Stats {
	p.mu.Lock()
	defer p.mu.Unlock()
	return Stats{
		Limit:     int64(p.limit) * BufferSize,
		Allocated: int64(len(p.slabs)) * slabSize,
		InUse:     int64(len(p.lent)) * BufferSize,
		Peak:      int64(p.peak) * BufferSize,
	}
}

// Close frees the memory as soon as every buffer is back and nobody holds it.
func (p *Pool) Close() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.closed = true
	p.freeIfDone()
}

func (p *Pool) freeIfDone() {
	if p.closed && len(p.lent) == 0 && p.holds == 0 {
		for _, slab := range p.slabs {
			free(slab)
		}
		p.slabs, p.free, p.homes = nil, nil, nil
	}
}
