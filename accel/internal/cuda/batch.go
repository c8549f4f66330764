package cuda

import (
	"fmt"
	"unsafe"

	"github.com/warp/warp/internal/cudadriver"
	"github.com/warp/warp/protocol"
)

// A request is one frame on its way through a batch. Its buffers are pinned, and one that
// is to be opened already has its Number and the length of its Content.
type request struct {
	key   *protocol.Key
	frame *protocol.Frame
	err   error
	done  chan struct{}
}

// A batch is a stream, with the memory to take some frames across PCIe and back.
type batch struct {
	*gpu
	stream      *cudadriver.Stream
	frames      cudadriver.Pointer
	jobs        []job
	jobsAddress cudadriver.Pointer
}

func (g *gpu) newBatch(capacity int) (b *batch, err error) {
	b = &batch{gpu: g}
	if b.frames, err = g.device.Alloc(capacity * frameStride); err != nil {
		return nil, err
	}
	memory, err := g.device.AllocHost(capacity * int(unsafe.Sizeof(job{})))
	if err != nil {
		return nil, err
	}
	b.jobs = unsafe.Slice((*job)(unsafe.Pointer(&memory[0])), capacity)
	if b.jobsAddress, err = g.device.Address(memory); err != nil {
		return nil, err
	}
	b.stream, err = g.device.NewStream()
	return b, err
}

func (b *batch) at(frame, offset int) cudadriver.Pointer {
	return b.frames + cudadriver.Pointer(frame*frameStride+offset)
}

// contents and sealed pair the requests' buffers with their places on the device.
func (b *batch) contents(requests []*request) (copies []cudadriver.Copy) {
	for i, r := range requests {
		copies = append(copies, cudadriver.Copy{Host: r.frame.Content, Device: b.at(i, contentOffset)})
	}
	return copies
}

func (b *batch) sealed(requests []*request) (copies []cudadriver.Copy) {
	for i, r := range requests {
		copies = append(copies, cudadriver.Copy{Host: r.frame.Sealed, Device: b.at(i, sealedOffset)})
	}
	return copies
}

// run queues stages of a module for count frames from first on.
func (b *batch) run(module *cudadriver.Module, first, count int, stages ...stage) {
	jobs := uint64(b.jobsAddress) + uint64(first)*uint64(unsafe.Sizeof(job{}))
	for _, s := range stages {
		for _, k := range s {
			b.stream.Launch(module, k.name, cudadriver.Shape{X: k.blocks, Y: count, Threads: k.threads}, uint64(b.at(first, 0)), jobs)
		}
	}
}

// seal and open return the GPU's failure, and leave a frame's own in its request.
func (b *batch) seal(requests []*request) error {
	codecs := make([]protocol.Codec, len(requests))
	for i, r := range requests {
		j := &b.jobs[i]
		j.key, j.number = *r.key, r.frame.Number
		j.codec, j.contentLength = uint32(r.frame.Codec), uint32(len(r.frame.Content))
		j.setPieces(r.frame.Pieces)
		codecs[i] = r.frame.Codec
	}
	b.stream.UploadAll(b.contents(requests))
	b.run(b.module, 0, len(requests), beginSeal, hashAndCount, encode(codecs...), encrypt)
	// Only the device knows the sizes. Waiting for them is quicker than having a kernel
	// write across PCIe, and other streams keep the bus busy meanwhile.
	if err := b.stream.Wait(); err != nil {
		return err
	}
	for i, r := range requests {
		j := &b.jobs[i]
		if j.status != statusSound {
			r.frame.Sealed, r.err = r.frame.Sealed[:0], errPieces
			continue
		}
		r.frame.Sealed = r.frame.Sealed[:j.sealedSize]
		r.frame.Pieces = j.hashedPieces(r.frame.Pieces[:0])
	}
	b.stream.DownloadAll(b.sealed(requests))
	return b.stream.Wait()
}

func (b *batch) open(requests []*request) error {
	for i, r := range requests {
		j := &b.jobs[i]
		j.key, j.number, j.sealedSize = *r.key, r.frame.Number, uint32(len(r.frame.Sealed))
	}
	b.stream.UploadAll(b.sealed(requests))
	b.run(b.module, 0, len(requests), beginOpen, decrypt, parse, decode, hash, finishOpen)
	b.stream.DownloadAll(b.contents(requests))
	if err := b.stream.Wait(); err != nil {
		return err
	}
	for i, r := range requests {
		switch j := &b.jobs[i]; j.status {
		case statusSound:
			r.frame.Pieces = j.hashedPieces(r.frame.Pieces[:0])
		case statusForged:
			r.err = fmt.Errorf("%w: the tag of frame %d does not match", protocol.ErrForged, j.number)
		default:
			r.err = fmt.Errorf("%w: frame %d breaks the format", protocol.ErrMalformed, j.number)
		}
	}
	return nil
}
