package accel

import (
	"errors"
	"fmt"
	"runtime"
	"sync/atomic"

	"github.com/warp/warp/accel/internal/cuda"
	"github.com/warp/warp/accel/internal/pool"
	"github.com/warp/warp/protocol"
)

// minGPUJob is the size of job from which Auto starts the GPU: about what the cores seal
// in the quarter of a second that this takes. Past 16 of them, the link sets the pace.
var minGPUJob = int64(min(runtime.GOMAXPROCS(0), 16)) * 128 << 20

// A gpuEngine seals and opens as protocol.Coder does, and leaves its input intact.
// It declines a frame that is the CPU's work with errors.ErrUnsupported. Any other
// error but protocol.ErrForged and protocol.ErrMalformed means that it has failed.
type gpuEngine interface {
	Seal(key *protocol.Key, f *protocol.Frame) error
	Open(key *protocol.Key, f *protocol.Frame) error
	Close()
}

func startCUDA(devices []int, buffers *pool.Pool) (gpuEngine, error) {
	engine, err := cuda.Start(devices, buffers)
	if err != nil {
		return nil, fmt.Errorf("no usable GPU: %w", err)
	}
	return engine, nil
}

// A Sealer holds a key and numbers the frames sealed under it, so that no number
// is used twice.
type Sealer struct {
	key  protocol.Key
	next atomic.Uint64
}

// NewSealer returns a sealer whose first frame has number 0. A key must have only
// one sealer, ever.
func NewSealer(key protocol.Key) *Sealer {
	return &Sealer{key: key}
}

func (s *Sealer) nextNumber() uint64 {
	return s.next.Add(1) - 1
}

// Seal sets f.Number, f.Sealed and each piece's hash, and leaves f.Content intact.
// A GPU failure uses up a number, so numbers may have gaps. The GPU takes only frames
// whose Content and Sealed both come from Buffer, whose codec is OnGPU, and that have
// no base.
func (p *Pipeline) Seal(s *Sealer, f *protocol.Frame) (onGPU bool, err error) {
	f.Number = s.nextNumber()
	if gpu := p.activeGPU(); gpu != nil {
		err := gpu.Seal(&s.key, f)
		if err == nil {
			return true, nil
		}
		if !errors.Is(err, errors.ErrUnsupported) {
			if err := p.fallBackToCPU(err); err != nil {
				return false, err
			}
			f.Number = s.nextNumber()
		}
	}
	return false, p.cpu.Seal(&s.key, f)
}

// Open sets f.Number, f.Pieces and f.Content, and may overwrite f.Sealed. It refuses
// a frame with protocol.ErrForged, protocol.ErrMalformed or protocol.ErrWrongBase; any
// other error is the GPU's, in Mode GPU. The GPU takes the same frames as in Seal.
func (p *Pipeline) Open(key *protocol.Key, f *protocol.Frame) (onGPU bool, err error) {
	if gpu := p.activeGPU(); gpu != nil {
		err := gpu.Open(key, f)
		if err == nil || errors.Is(err, protocol.ErrForged) || errors.Is(err, protocol.ErrMalformed) {
			return err == nil, err
		}
		if !errors.Is(err, errors.ErrUnsupported) {
			if err := p.fallBackToCPU(err); err != nil {
				return false, err
			}
		}
	}
	return false, p.cpu.Open(key, f)
}

// Hash returns the hash of data, which is the piece p or its counterpart in a base. No GPU
// engine offers this by itself, so it runs on the CPU in every mode.
func (p *Pipeline) Hash(piece protocol.Piece, data []byte) protocol.Hash {
	return p.cpu.Hash(piece, data)
}

// Expect adds to the known size of the job. Once that is large enough, Auto starts
// the GPU in the background.
func (p *Pipeline) Expect(bytes int64) {
	if p.options.Mode == Auto && p.expected.Add(bytes) >= minGPUJob {
		p.gpuStart.Do(func() { go p.startGPUInBackground() })
	}
}

func (p *Pipeline) startGPUInBackground() {
	gpu, err := p.startGPU(p.options.Devices, p.buffers)
	if err != nil {
		_ = p.fallBackToCPU(err) // always nil in Auto
		return
	}
	p.mu.Lock()
	closed := p.gpuStopped
	if !closed {
		p.gpu = gpu
	}
	p.mu.Unlock()
	if closed {
		gpu.Close()
	}
}

func (p *Pipeline) activeGPU() gpuEngine {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.gpuStopped {
		return nil
	}
	return p.gpu
}

// fallBackToCPU moves the work to the CPU, or returns the error that ends it in Mode GPU.
func (p *Pipeline) fallBackToCPU(cause error) error {
	if p.options.Mode == GPU {
		return fmt.Errorf("the GPU failed: %w", cause)
	}
	p.mu.Lock()
	first := !p.gpuStopped
	p.gpuStopped = true
	p.mu.Unlock()
	if first && p.options.Notify != nil {
		p.options.Notify(fmt.Sprintf("continuing on the CPU: %v", cause))
	}
	return nil
}
