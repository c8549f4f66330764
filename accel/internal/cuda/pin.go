package cuda

import (
	"errors"
	"fmt"
	"slices"
	"sync"
	"unsafe"

	"github.com/warp/warp/protocol"
)

// pinBuffer declines memory that is neither the pool's nor from PinChunks.
func (e *Engine) pinBuffer(buffer []byte) error {
	if slab := e.buffers.Slab(buffer); slab != nil {
		return e.pinSlab(slab)
	}
	if _, ok := e.chunks.Load(unsafe.SliceData(buffer)); !ok {
		return errors.ErrUnsupported
	}
	return nil
}

func (e *Engine) pinSlab(slab []byte) error {
	if _, ok := e.pinned.Load(&slab[0]); ok {
		return nil
	}
	e.pinning.Lock()
	defer e.pinning.Unlock()
	if _, ok := e.pinned.Load(&slab[0]); ok {
		return nil
	}
	if err := e.gpus[0].device.Pin(slab); err != nil {
		return fmt.Errorf("pinning frame buffers: %w", err)
	}
	e.pinned.Store(&slab[0], true)
	return nil
}

// PinChunks lets each chunk of read-only memory be the Content of a frame to seal, until unpin or Close.
func (e *Engine) PinChunks(memory []byte) (unpin func(), err error) {
	e.calls.RLock()
	defer e.calls.RUnlock()
	if e.closed {
		return nil, errors.ErrUnsupported
	}
	release, err := e.gpus[0].device.PinReadOnly(memory)
	if err != nil {
		return nil, err
	}
	once := sync.OnceFunc(func() {
		for chunk := range slices.Chunk(memory, protocol.ChunkSize) {
			e.chunks.Delete(&chunk[0])
		}
		release()
	})
	for chunk := range slices.Chunk(memory, protocol.ChunkSize) {
		e.chunks.Store(&chunk[0], once)
	}
	return func() {
		e.calls.RLock()
		defer e.calls.RUnlock()
		once()
	}, nil
}
