package cuda

import (
	"github.com/warp/warp/kernels"
	"github.com/warp/warp/protocol"
)

// A packing is a way to hold a frame's content (docs/frames.md). Each has its own queues,
// streams and memory, so that a slow one does not hold up the others. All but blocks have
// their kernels in a module of their own, and cost nothing until their first frame.
type packing struct {
	number          uint32
	ptx             string
	scratch         int // bytes of device memory for each frame, which kernels get as their third argument
	frames, streams int // the most frames in a batch, and the most batches on a device

	// These are optional, and run on the caller's goroutine before the request is queued.
	// They may set its plan, or decline it with errors.ErrUnsupported.
	prepareSeal, prepareOpen func(*request) error
	// newPacker is called once for each batch.
	newPacker func(*batch) (packer, error)
}

// A packer queues a packing's work on its batch's stream. Request i is the batch's frame i.
// It returns the GPU's failure, and leaves a frame's own in its request.
type packer interface {
	// pack follows the hashing. Blocks are then used where they are no larger.
	pack(requests []*request) error
	// unpack follows the check of the tag and the pieces.
	unpack(requests []*request) error
}

var blocksPacking = &packing{ptx: kernels.Frames, frames: 24, streams: 4, newPacker: kernelsOnly(nil, decode)}

// packings lists the codecs that do not write blocks.
var packings = map[protocol.Codec]*packing{
	protocol.Zstd: zstdPacking,
	protocol.JPEG: jpegPacking,
}

// packingOf returns the packing that a codec writes.
func packingOf(codec protocol.Codec) *packing {
	if p, ok := packings[codec]; ok {
		return p
	}
	return blocksPacking
}

// packingFor returns the packing in which a frame is to be sealed.
func packingFor(f *protocol.Frame) *packing {
	if len(f.Extents) > 0 {
		return deltaPacking
	}
	return packingOf(f.Codec)
}

// blockCodec returns the codec for a frame's blocks, also where its packing gives up.
func blockCodec(codec protocol.Codec) protocol.Codec {
	if !codec.OnGPU() || packingOf(codec) != blocksPacking {
		return protocol.None
	}
	return codec
}

// kernelsOnly makes the packers of a packing that needs no work of the host.
func kernelsOnly(encode, decode stage) func(*batch) (packer, error) {
	return func(b *batch) (packer, error) { return stagePacker{b, encode, decode}, nil }
}

type stagePacker struct {
	batch          *batch
	encode, decode stage
}

func (p stagePacker) pack(requests []*request) error {
	p.batch.run(p.batch.packingModule, 0, len(requests), p.encode)
	return nil
}

func (p stagePacker) unpack(requests []*request) error {
	p.batch.run(p.batch.packingModule, 0, len(requests), p.decode)
	return nil
}
