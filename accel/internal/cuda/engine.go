// Package cuda is the engine that seals and opens frames on NVIDIA GPUs.
//
//  1. Seal and Open pin the frame's buffers, queue a request and sleep (engine.go).
//  2. Each GPU gathers waiting requests onto an idle stream (gpu.go).
//  3. The batch uploads its frames, runs the stages and downloads the results (batch.go).
//
// Each packing has queues and batches of its own (packings.go).
package cuda

import (
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/warp/warp/accel/internal/pool"
	"github.com/warp/warp/protocol"
)

var errPieces = errors.New("the frame's pieces do not describe its content")

// An Engine spreads frames over one or more GPUs. It is safe for concurrent use.
//
// Seal and Open do as protocol.Coder's do, but leave their input intact. They decline,
// with errors.ErrUnsupported, a frame that is better done on the CPU.
type Engine struct {
	// Patience, unless 0, is how long a packing may take to start before its frames are declined
	// until it has. Set it before the first call.
	Patience time.Duration

	gpus         []*gpu
	buffers      *pool.Pool
	releaseSlabs func()
	serving      sync.WaitGroup

	calls   sync.RWMutex // held for reading by every call, so that Close waits for them
	closed  bool
	queues  map[*packing]func() *startup // each starts its packing on the first call
	closing chan struct{}

	pinning sync.Mutex
	pinned  sync.Map // holds the first byte of each pinned slab
	chunks  sync.Map // the function that unpins each chunk given to PinChunks, by its first byte
}

// Start returns an engine for frames whose memory is from buffers.
func Start(ordinals []int, buffers *pool.Pool) (*Engine, error) {
	slabs, release := buffers.Hold()
	e := &Engine{buffers: buffers, releaseSlabs: release, queues: map[*packing]func() *startup{}, closing: make(chan struct{})}
	for _, p := range append(slices.Collect(maps.Values(packings)), blocksPacking, deltaPacking) {
		e.queues[p] = sync.OnceValue(func() *startup { return e.begin(p) })
	}
	if err := e.start(ordinals, slabs); err != nil {
		e.Close()
		return nil, err
	}
	return e, nil
}

func (e *Engine) start(ordinals []int, slabs [][]byte) error {
	for _, ordinal := range ordinals {
		g, err := openGPU(ordinal)
		if err != nil {
			return err
		}
		e.gpus = append(e.gpus, g)
	}
	if _, err := e.queues[blocksPacking]().wait(); err != nil {
		return err
	}
	for _, slab := range slabs {
		if err := e.pinSlab(slab); err != nil {
			return err
		}
	}
	return nil
}

// Device returns the first device's name, and its memory in bytes.
func (e *Engine) Device() (name string, memory int64) {
	d := e.gpus[0].device
	return d.Name, d.Memory
}

// LeaveRoom keeps further streams and packings from taking the last of a device's memory.
func (e *Engine) LeaveRoom() {
	for _, g := range e.gpus {
		g.device.LeaveRoom()
	}
}

// Close waits for the calls under way. Later ones are declined.
func (e *Engine) Close() {
	e.calls.Lock()
	defer e.calls.Unlock()
	e.closed = true
	close(e.closing)
	e.serving.Wait()
	for _, unpin := range e.chunks.Range {
		unpin.(func())()
	}
	for _, g := range e.gpus {
		g.device.Close()
	}
	e.releaseSlabs()
}

// Seal seals a frame under its Number.
func (e *Engine) Seal(key *protocol.Key, f *protocol.Frame) error {
	if f.Cipher != protocol.ChaCha || !f.Codec.OnGPU() && len(f.Extents) == 0 || cap(f.Sealed) < protocol.MaxFrameSize {
		return errors.ErrUnsupported
	}
	if len(f.Pieces) > protocol.MaxPieces || len(f.Content) > protocol.ChunkSize {
		return errPieces
	}
	p := packingFor(f)
	return e.submit(p, &request{key: key, frame: f}, p.prepareSeal, func(q *queues) chan *request { return q.seals }, buffersOf(f)...)
}

// Open opens a frame. One that is plainly damaged is declined too, since the CPU's coder
// can say in what way.
func (e *Engine) Open(key *protocol.Key, f *protocol.Frame) error {
	// The preview only chooses the engine and sizes the download; the kernels check it all again.
	preview, ok := protocol.Peek(key, f.Sealed)
	if !ok || preview.Cipher != protocol.ChaCha || !preview.Codec.OnGPU() && preview.Extents == nil || preview.ContentLength > cap(f.Content) {
		return errors.ErrUnsupported
	}
	f.Number, f.Codec, f.Content, f.Extents = preview.Number, preview.Codec, f.Content[:preview.ContentLength], preview.Extents
	p := packingOf(preview.Codec)
	if f.Extents != nil {
		p = deltaPacking
	}
	err := e.submit(p, &request{key: key, frame: f, preview: preview}, p.prepareOpen, func(q *queues) chan *request { return q.opens }, buffersOf(f)...)
	if err == nil && f.Extents != nil && !preview.Fits(f.Pieces) {
		return errors.ErrUnsupported
	}
	return err
}

func buffersOf(f *protocol.Frame) [][]byte {
	if len(f.Extents) > 0 {
		return [][]byte{f.Content, f.Sealed, f.Base}
	}
	return [][]byte{f.Content, f.Sealed}
}

// Hash is protocol.HashPiece.
func (e *Engine) Hash(piece protocol.Piece, data []byte) (protocol.Hash, error) {
	if piece.Length = len(data); len(data) == 0 || len(data) > protocol.ChunkSize {
		return protocol.Hash{}, errors.ErrUnsupported
	}
	f := &protocol.Frame{Pieces: []protocol.Piece{piece}, Content: data}
	err := e.submit(blocksPacking, &request{frame: f}, nil, func(q *queues) chan *request { return q.hashes }, data)
	return f.Pieces[0].Hash, err
}

// submit pins the request's buffers, has it prepared, and waits for it in one of its packing's queues.
func (e *Engine) submit(p *packing, r *request, prepare func(*request) error, queue func(*queues) chan *request, buffers ...[]byte) error {
	e.calls.RLock()
	defer e.calls.RUnlock()
	if e.closed {
		return errors.ErrUnsupported
	}
	for _, buffer := range buffers {
		if err := e.pinBuffer(buffer); err != nil {
			return err
		}
	}
	if prepare != nil {
		if err := prepare(r); err != nil {
			return err
		}
	}
	q, err := e.queues[p]().wait()
	if err != nil {
		return err
	}
	r.done = make(chan struct{})
	queue(q) <- r
	<-r.done
	return r.err
}
