package accel

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/warp/warp/accel/internal/cuda"
	"github.com/warp/warp/internal/jpegpack"
	"github.com/warp/warp/protocol"
)

// Rates are what Measure finds, in bytes a second.
type Rates struct {
	// Bare copies across PCIe. BothWays is each direction's rate while both run.
	Upload, Download, BothWays float64
	// The stages, on data that is already on the device. Encrypt and Decrypt, which
	// include the tag, count sealed bytes; the other rates count content.
	Hash, Encode, Encrypt, Decrypt, Decode float64
	// The whole pipeline, from host memory to host memory.
	Seal, Open float64
}

const (
	measuredFrames = 64
	stagePeriod    = 30 * time.Millisecond
	pipelinePeriod = 300 * time.Millisecond
)

// Measure times a GPU for about two seconds on a sample, which it repeats or cuts to 64 MiB.
// It refuses a codec that runs on the CPU.
func Measure(device int, sample []byte, codec protocol.Codec) (r Rates, err error) {
	if len(sample) == 0 {
		return r, errors.New("the sample is empty")
	}
	if !codec.OnGPU() {
		return r, fmt.Errorf("%v runs on the CPU", codec)
	}
	p, err := Start(Options{Mode: GPU, Devices: []int{device}})
	if err != nil {
		return r, err
	}
	defer p.Close()
	meter, err := cuda.NewMeter(device, measuredFrames, stagePeriod)
	if err != nil {
		return r, err
	}
	defer meter.Close()
	bus, err := meter.Bus()
	if err != nil {
		return r, err
	}
	stages, err := meter.Stages(sample, codec)
	if err != nil {
		return r, err
	}
	r.Upload, r.Download, r.BothWays = bus.Upload, bus.Download, bus.BothWays
	r.Hash, r.Encode, r.Decode = stages.Hash, stages.Encode, stages.Decode
	r.Encrypt, r.Decrypt = stages.Encrypt, stages.Decrypt
	if r.Seal, err = p.sealRate(sample, codec); err != nil {
		return r, err
	}
	r.Open, err = p.openRate(sample, codec)
	return r, err
}

// sealRate and openRate time the pipeline as a transfer uses it, but with no files or network.
func (p *Pipeline) sealRate(sample []byte, codec protocol.Codec, hints ...jpegpack.Hint) (float64, error) {
	sealer := NewSealer(protocol.Key{})
	return p.rate(func(i int, input []byte) ([]byte, error) {
		cuda.FillChunk(input[:protocol.ChunkSize], sample, i)
		return input, nil
	}, func(input, output []byte) (bool, error) {
		return p.Seal(sealer, chunkFrame(codec, hints, input, output))
	})
}

// openRate opens the same frames again and again, which only a GPU leaves intact.
func (p *Pipeline) openRate(sample []byte, codec protocol.Codec, hints ...jpegpack.Hint) (float64, error) {
	sealer := NewSealer(protocol.Key{})
	chunk, err := p.Buffer(context.Background())
	if err != nil {
		return 0, err
	}
	defer p.Release(chunk)
	return p.rate(func(i int, input []byte) ([]byte, error) {
		f := chunkFrame(codec, hints, chunk, input)
		cuda.FillChunk(f.Content, sample, i)
		_, err := p.Seal(sealer, f)
		return f.Sealed, err
	}, func(input, output []byte) (bool, error) {
		return p.Open(&sealer.key, &protocol.Frame{Sealed: input, Content: output})
	})
}

func chunkFrame(codec protocol.Codec, hints []jpegpack.Hint, content, sealed []byte) *protocol.Frame {
	pieces := []protocol.Piece{{Length: protocol.ChunkSize}}
	return &protocol.Frame{Codec: codec, Pieces: pieces, Content: content[:protocol.ChunkSize], Sealed: sealed, Hints: hints}
}

// rate prepares some inputs and keeps the pipeline full of work on them: first briefly,
// for the buffers to be pinned and the streams to be made, and then timed. Only what the
// engine of the pipeline's mode takes counts.
func (p *Pipeline) rate(prepare func(i int, input []byte) ([]byte, error), work func(input, output []byte) (bool, error)) (rate float64, err error) {
	ctx, fail := context.WithCancelCause(context.Background())
	defer fail(nil)
	var inputs [measuredFrames][]byte
	for i := range inputs {
		buffer, err := p.Buffer(ctx)
		if err != nil {
			return 0, err
		}
		defer p.Release(buffer)
		if inputs[i], err = prepare(i, buffer); err != nil {
			return 0, err
		}
	}
	for _, period := range []time.Duration{pipelinePeriod / 3, pipelinePeriod} {
		var running sync.WaitGroup
		var taken atomic.Int64
		start := time.Now()
		for count := 0; time.Since(start) < period && ctx.Err() == nil; count++ {
			input := inputs[count%len(inputs)]
			running.Add(1)
			_ = p.Go(context.Background(), func() { // fails only if its context ends
				defer running.Done()
				output, err := p.Buffer(ctx)
				if err == nil {
					var onGPU bool
					if onGPU, err = work(input, output); onGPU || p.options.Mode == CPU {
						taken.Add(1)
					}
					p.Release(output)
				}
				if err != nil {
					fail(err)
				}
			})
		}
		running.Wait()
		rate = float64(taken.Load()) * protocol.ChunkSize / time.Since(start).Seconds()
	}
	return rate, context.Cause(ctx)
}
