package accel

import (
	"os"

	"github.com/warp/warp/accel/internal/pool"
	"github.com/warp/warp/protocol"
)

// A chunkPinner is a gpuEngine that can seal from memory other than the pool's.
type chunkPinner interface {
	PinChunks(memory []byte) (unpin func(), err error)
}

// Pages are a run of a file's chunks that the GPU fetches from the page cache, which spares
// the CPU a copy. Pinned pages stay valid when the file shrinks, and the GPU fetches each byte
// once, so a frame is sound whatever happens to the file. Whether it holds the version that was
// meant is for the caller to check after sealing, as after a read.
type Pages struct {
	pipeline     *Pipeline
	gpu          gpuEngine
	memory       []byte
	unpin, unmap func()
}

// PinPages returns count whole chunks of a file from offset on, which is a multiple of the chunk
// size. It returns nil without a GPU, or if the system refuses; the caller then reads them.
func (p *Pipeline) PinPages(file *os.File, offset int64, count int) *Pages {
	gpu := p.activeGPU()
	pinner, ok := gpu.(chunkPinner)
	if !ok {
		return nil
	}
	memory, unmap, err := pool.Map(file, offset, count*protocol.ChunkSize)
	if err != nil {
		return nil
	}
	unpin, err := pinner.PinChunks(memory)
	if err != nil {
		unmap()
		return nil
	}
	return &Pages{p, gpu, memory, unpin, unmap}
}

// Seal is Pipeline.Seal for a frame of the run's chunk with the given index. f has no Content
// before or after, since the CPU must not touch the pages. If it reports false, the caller
// reads the chunk and calls Pipeline.Seal, which also meets any failure of the GPU.
func (g *Pages) Seal(s *Sealer, f *protocol.Frame, index int) bool {
	if f.Codec == protocol.JPEG { // whose headers the CPU reads
		return false
	}
	f.Number, f.Cipher = s.nextNumber(), protocol.ChaCha
	f.Content = g.memory[index*protocol.ChunkSize:][:protocol.ChunkSize]
	err := g.gpu.Seal(&s.key, f)
	if f.Content = nil; err == nil {
		g.pipeline.coded.Add(protocol.ChunkSize)
	}
	return err == nil
}

// Close unpins the pages. No Seal may be under way.
func (g *Pages) Close() {
	g.unpin()
	g.unmap()
}
