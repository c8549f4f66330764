package cuda

import (
	"cmp"
	"errors"
	"fmt"
	"unsafe"

	"github.com/warp/warp/internal/cudadriver"
	"github.com/warp/warp/protocol"
)

// A request is one frame on its way through a batch. Its buffers are pinned, and one that
// is to be opened already has its Number and the length of its Content.
type request struct {
	key     *protocol.Key
	frame   *protocol.Frame
	preview protocol.Preview // of a frame to be opened
	plan    any              // what its packing has prepared
	err     error
	done    chan struct{}
}

// A batch is a stream, with the memory to take some frames of one packing across PCIe and back.
type batch struct {
	*gpu
	packing         *packing
	packingModule   *cudadriver.Module
	packer          packer
	stream          *cudadriver.Stream
	frames, scratch cudadriver.Pointer
	jobs            []job
	jobsAddress     cudadriver.Pointer
	launched        func(kernel string) // set only by a Meter
}

func (g *gpu) newBatch(p *packing, capacity int) (b *batch, err error) {
	b = &batch{gpu: g, packing: p}
	if b.packingModule, err = g.load(p.ptx); err != nil {
		return nil, err
	}
	if b.frames, err = g.device.Alloc(capacity * (frameStride + p.scratch)); err != nil {
		return nil, err
	}
	b.scratch = b.at(capacity, 0)
	if b.jobs, b.jobsAddress, err = allocShared[job](g.device, capacity); err != nil {
		return nil, err
	}
	if b.stream, err = g.device.NewStream(); err != nil {
		return nil, err
	}
	if b.packer, err = p.newPacker(b); err != nil {
		return nil, err
	}
	return b, nil
}

// allocShared returns values in pinned host memory, and the address at which kernels find them.
func allocShared[T any](device *cudadriver.Device, count int) ([]T, cudadriver.Pointer, error) {
	var value T
	memory, err := device.AllocHost(count * int(unsafe.Sizeof(value)))
	if err != nil {
		return nil, 0, err
	}
	address, err := device.Address(memory)
	return unsafe.Slice((*T)(unsafe.Pointer(&memory[0])), count), address, err
}

func (b *batch) at(frame, offset int) cudadriver.Pointer {
	return b.frames + cudadriver.Pointer(frame*frameStride+offset)
}

func (b *batch) scratchAt(frame, offset int) cudadriver.Pointer {
	return b.scratch + cudadriver.Pointer(frame*b.packing.scratch+offset)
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
			b.stream.Launch(module, k.name, cudadriver.Shape{X: k.blocks, Y: count, Threads: k.threads}, uint64(b.at(first, 0)), jobs, uint64(b.scratchAt(first, 0)))
			if b.launched != nil {
				b.launched(k.name)
			}
		}
	}
}

// seal, open and hash return the GPU's failure, and leave a frame's own in its request.
func (b *batch) seal(requests []*request) error {
	codecs := make([]protocol.Codec, len(requests))
	for i, r := range requests {
		codecs[i] = blockCodec(r.frame.Codec)
		j := &b.jobs[i]
		j.key, j.number, j.codec, j.packing = *r.key, r.frame.Number, uint32(codecs[i]), b.packing.number
		j.setContent(r.frame)
	}
	b.stream.UploadAll(b.contents(requests))
	b.run(b.module, 0, len(requests), beginSeal, hashAndCount)
	if err := b.packer.pack(requests); err != nil {
		return cmp.Or(b.stream.Wait(), err)
	}
	b.run(b.module, 0, len(requests), encode(codecs...), encrypt)
	// Only the device knows the sizes. Waiting for them is quicker than having a kernel
	// write across PCIe, and other streams keep the bus busy meanwhile.
	if err := b.stream.Wait(); err != nil {
		return err
	}
	for i, r := range requests {
		j := &b.jobs[i]
		if r.err = cmp.Or(r.err, j.sealError()); r.err != nil {
			r.frame.Sealed = r.frame.Sealed[:0]
			continue
		}
		r.frame.Sealed = r.frame.Sealed[:j.sealedSize]
		if j.packing == blocksPacking.number {
			r.frame.Extents = nil
		}
		r.frame.Pieces = j.hashedPieces(r.frame.Pieces[:0])
	}
	b.stream.DownloadAll(b.sealed(requests))
	return b.stream.Wait()
}

func (b *batch) open(requests []*request) error {
	for i, r := range requests {
		j := &b.jobs[i]
		j.key, j.number, j.sealedSize, j.packing = *r.key, r.frame.Number, uint32(len(r.frame.Sealed)), b.packing.number
	}
	b.stream.UploadAll(b.sealed(requests))
	b.run(b.module, 0, len(requests), beginOpen, decrypt, parse)
	if err := b.packer.unpack(requests); err != nil {
		return cmp.Or(b.stream.Wait(), err)
	}
	b.run(b.module, 0, len(requests), hash, finishOpen)
	b.stream.DownloadAll(b.contents(requests))
	if err := b.stream.Wait(); err != nil {
		return err
	}
	for i, r := range requests {
		j := &b.jobs[i]
		// What a packer made of a forged frame means nothing.
		if r.err == nil || j.status == statusForged {
			r.err = j.openError()
		}
		if r.err == nil {
			r.frame.Pieces = j.hashedPieces(r.frame.Pieces[:0])
		}
	}
	return nil
}

func (b *batch) hash(requests []*request) error {
	for i, r := range requests {
		b.jobs[i].setContent(r.frame)
	}
	b.stream.UploadAll(b.contents(requests))
	b.run(b.module, 0, len(requests), beginHash, hash)
	if err := b.stream.Wait(); err != nil {
		return err
	}
	for i, r := range requests {
		if r.err = b.jobs[i].sealError(); r.err == nil {
			r.frame.Pieces = b.jobs[i].hashedPieces(r.frame.Pieces[:0])
		}
	}
	return nil
}

func (j *job) sealError() error {
	switch j.status {
	case statusSound:
		return nil
	case statusDeclined:
		return errors.ErrUnsupported
	}
	return errPieces
}

func (j *job) openError() error {
	switch j.status {
	case statusSound:
		return nil
	case statusDeclined:
		return errors.ErrUnsupported
	case statusForged:
		return fmt.Errorf("%w: the tag of frame %d does not match", protocol.ErrForged, j.number)
	}
	return fmt.Errorf("%w: frame %d breaks the format", protocol.ErrMalformed, j.number)
}
