package cuda

import (
	"encoding/binary"
	"errors"
	"fmt"

	"github.com/warp/warp/accel/internal/jpegcuda"
	"github.com/warp/warp/internal/coef/coefcuda"
	"github.com/warp/warp/internal/cudadriver"
	"github.com/warp/warp/kernels"
	"github.com/warp/warp/protocol"
)

// Six streams of the smallest size fit in the memory that Auto asks to be free.
var jpegPacking = &packing{number: 2, ptx: kernels.JPEG, frames: 16, streams: 6, prepareSeal: prepareJPEG, newPacker: newJPEGPacker}

// packedOffset is where a packing starts in a sealed frame.
func packedOffset(pieces int) int { return protocol.FrameHeaderSize + 16 + 16*pieces }

// prepareJPEG lends the packing the buffer of the sealed frame, until that is downloaded.
func prepareJPEG(r *request) error {
	f := &jpegcuda.Frame{Content: r.frame.Content, Packed: r.frame.Sealed[:len(r.frame.Content)]}
	f.Prepare(r.frame.Hints)
	r.plan = f
	return f.Err
}

type jpegPacker struct {
	*batch
	coder *jpegcuda.Coder
	sizes []byte // pinned, 4 bytes a frame
}

func newJPEGPacker(b *batch) (packer, error) {
	module, err := b.load(kernels.Coef)
	if err != nil {
		return nil, err
	}
	p, coef := &jpegPacker{batch: b}, coefcuda.New(b.device, module, b.stream)
	if p.coder, err = jpegcuda.New(b.device, b.packingModule, b.stream, coef); err != nil {
		return nil, err
	}
	coef.Launched = func(kernel string) {
		if b.launched != nil {
			b.launched(kernel)
		}
	}
	p.coder.Launched = coef.Launched
	p.sizes, err = b.device.AllocHost(4 * len(b.jobs))
	return p, err
}

func (p *jpegPacker) pack(requests []*request) error {
	frames, sizes := make([]*jpegcuda.Frame, len(requests)), make([]cudadriver.Copy, len(requests))
	for i, r := range requests {
		frames[i] = r.plan.(*jpegcuda.Frame)
		frames[i].ContentAt, frames[i].PackedAt = p.at(i, contentOffset), p.at(i, sealedOffset+packedOffset(len(r.frame.Pieces)))
	}
	if err := p.coder.Pack(frames); err != nil {
		return err
	}
	for i, f := range frames {
		requests[i].err = f.Err
		sizes[i] = cudadriver.Copy{Host: binary.LittleEndian.AppendUint32(p.sizes[4*i:4*i], uint32(f.Size)), Device: p.at(i, packedSizeOffset)}
	}
	p.stream.UploadAll(sizes)
	return nil
}

// unpack has the host read the plaintext only once the device has found it authentic. It
// passes through the content's buffer.
func (p *jpegPacker) unpack(requests []*request) error {
	plaintexts := make([]cudadriver.Copy, len(requests))
	for i, r := range requests {
		if size := len(r.frame.Sealed); size <= cap(r.frame.Content) {
			plaintexts[i] = cudadriver.Copy{Host: r.frame.Content[:size], Device: p.at(i, sealedOffset)}
		} else {
			r.err = errors.ErrUnsupported
		}
	}
	p.run(p.module, 0, len(requests), finishOpen) // reports the status so far
	p.stream.DownloadAll(plaintexts)
	if err := p.stream.Wait(); err != nil {
		return err
	}
	var sound []*request
	var frames []*jpegcuda.Frame
	for i, r := range requests {
		if r.err != nil || p.jobs[i].status != statusSound {
			continue
		}
		plaintext, start := plaintexts[i].Host, packedOffset(int(p.jobs[i].pieceCount))
		size := binary.LittleEndian.Uint32(plaintext[packedOffset(0)-4:])
		sound, frames = append(sound, r), append(frames, &jpegcuda.Frame{
			Content: r.frame.Content, ContentAt: p.at(i, contentOffset),
			Packed: plaintext[start:][:size], PackedAt: p.at(i, sealedOffset+start),
		})
	}
	err := p.coder.Unpack(frames)
	for i, r := range sound {
		if r.err = frames[i].Err; r.err != nil && !errors.Is(r.err, errors.ErrUnsupported) {
			r.err = fmt.Errorf("%w: frame %d: %w", protocol.ErrMalformed, r.frame.Number, r.err)
		}
	}
	return err
}
