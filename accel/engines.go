package accel

import (
	"errors"
	"fmt"
	"sync/atomic"

	"github.com/warp/warp/accel/internal/cpu"
	"github.com/warp/warp/accel/internal/cuda"
	"github.com/warp/warp/accel/internal/pool"
	"github.com/warp/warp/internal/cudadriver"
	"github.com/warp/warp/protocol"
)

// minGPUHash is the size below which a core hashes data for about what handing it over costs.
const minGPUHash = 64 << 10

// A gpuEngine seals and opens as protocol.Coder does, and leaves its input intact.
// It declines a frame that is the CPU's work with errors.ErrUnsupported. Any other
// error but protocol.ErrForged and protocol.ErrMalformed means that it has failed.
type gpuEngine interface {
	Seal(key *protocol.Key, f *protocol.Frame) error
	Open(key *protocol.Key, f *protocol.Frame) error
	Hash(piece protocol.Piece, data []byte) (protocol.Hash, error)
	Close()
}

func startCUDA(options Options, buffers *pool.Pool) (gpuEngine, error) {
	devices, release, err := cudadriver.ForEngine(options.Devices, options.Mode == GPU)
	if err != nil {
		return nil, fmt.Errorf("no usable GPU: %w", err)
	}
	defer release()
	engine, err := cuda.Start(devices, buffers)
	if err != nil {
		return nil, fmt.Errorf("no usable GPU: %w", err)
	}
	if options.Mode == Auto {
		engine.Patience = loadPatience
		engine.LeaveRoom()
	}
	return engine, nil
}

// A Sealer holds a key and numbers the frames sealed under it, so that no number
// is used twice.
type Sealer struct {
	key  protocol.Key
	next atomic.Uint64
	aes  atomic.Bool // the peer has asked for it
}

// NewSealer returns a sealer whose first frame has number 0. A key must have only
// one sealer, ever.
func NewSealer(key protocol.Key) *Sealer {
	return &Sealer{key: key}
}

// SetPeerCipher takes the latest WantedCipher of the pipeline that opens the frames.
func (s *Sealer) SetPeerCipher(wanted protocol.Cipher) {
	s.aes.Store(wanted == protocol.AES)
}

// HasGPU reports whether the pipeline holds a GPU at present.
func (p *Pipeline) HasGPU() bool { return p.activeGPU() != nil }

// WantedCipher returns the cipher that the pipeline opens fastest at present. It opens either.
func (p *Pipeline) WantedCipher() protocol.Cipher {
	if p.HasGPU() {
		return protocol.ChaCha
	}
	return cpu.Cipher()
}

func (s *Sealer) nextNumber() uint64 {
	return s.next.Add(1) - 1
}

// Seal sets f.Number, f.Cipher, f.Sealed and each piece's hash, and leaves f.Content intact.
// A GPU failure uses up a number, so numbers may have gaps. The GPU takes only frames
// whose Content, Sealed and Base come from Buffer, and whose codec is OnGPU unless they
// have a base.
func (p *Pipeline) Seal(s *Sealer, f *protocol.Frame) (onGPU bool, err error) {
	p.count(f)
	f.Number, f.Cipher = s.nextNumber(), protocol.ChaCha
	onGPU, err = p.tryGPU(func(gpu gpuEngine) error {
		err := gpu.Seal(&s.key, f)
		if err != nil && !errors.Is(err, errors.ErrUnsupported) {
			f.Number = s.nextNumber() // the CPU may compress it differently, and a nonce must not meet two plaintexts
		}
		return err
	})
	if onGPU || err != nil {
		return onGPU, err
	}
	if s.aes.Load() {
		f.Cipher = cpu.Cipher()
	}
	return false, p.cpu.Seal(&s.key, f)
}

// Open sets f.Number, f.Codec, f.Pieces and f.Content, and may overwrite f.Sealed. It refuses
// a frame with protocol.ErrForged, protocol.ErrMalformed or protocol.ErrWrongBase; any
// other error is the GPU's, in Mode GPU. The GPU takes the same frames as in Seal.
func (p *Pipeline) Open(key *protocol.Key, f *protocol.Frame) (onGPU bool, err error) {
	defer p.count(f)
	if onGPU, err = p.tryGPU(func(gpu gpuEngine) error { return gpu.Open(key, f) }); onGPU || err != nil {
		return onGPU, err
	}
	return false, p.cpu.Open(key, f)
}

// Hash returns the hash of data, which is the piece or its counterpart in a base. The GPU takes
// data of 64 KiB or more that comes from Buffer. An error is the GPU's, in Mode GPU.
func (p *Pipeline) Hash(piece protocol.Piece, data []byte) (hash protocol.Hash, onGPU bool, err error) {
	p.coded.Add(int64(len(data)))
	if len(data) >= minGPUHash {
		onGPU, err = p.tryGPU(func(gpu gpuEngine) (err error) {
			hash, err = gpu.Hash(piece, data)
			return err
		})
	}
	if onGPU || err != nil {
		return hash, onGPU, err
	}
	return p.cpu.Hash(piece, data), false, nil
}

// tryGPU runs work if a GPU is held. If that is not done and there is no error, it is left to the CPU.
func (p *Pipeline) tryGPU(work func(gpuEngine) error) (done bool, err error) {
	gpu := p.activeGPU()
	if gpu == nil {
		return false, nil
	}
	switch err := work(gpu); {
	case err == nil, errors.Is(err, protocol.ErrForged), errors.Is(err, protocol.ErrMalformed):
		return err == nil, err
	case errors.Is(err, errors.ErrUnsupported):
		return false, nil
	default:
		return false, p.fallBackToCPU(err)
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
