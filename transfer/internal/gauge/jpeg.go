package gauge

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/warp/warp/accel"
	"github.com/warp/warp/internal/jpegpack"
	"github.com/warp/warp/protocol"
	"github.com/warp/warp/transfer/internal/source"
)

const jpegSample = 16 << 20

// A JPEGSample is frames on which to time the jpeg codec. The rates of an empty one are 0.
type JPEGSample []protocol.Frame

// ReadJPEG returns a sample of the files, which is empty unless a quarter of it is JPEG data.
func ReadJPEG(ctx context.Context, census *source.Census) JPEGSample {
	frames := readFrames(ctx, census.Sample(jpegSample, perEntry, 1))
	covered, length := 0, 0
	for _, f := range frames {
		covered, length = covered+jpegpack.Covered(f.Content, f.Hints), length+len(f.Content)
	}
	if covered <= length/4 {
		return nil
	}
	return frames
}

// CPU returns the rates at which all cores seal the sample, and open it.
func (s JPEGSample) CPU() (seal, open int64, err error) {
	if len(s) == 0 {
		return 0, 0, nil
	}
	return timeFrames(s, protocol.JPEG)
}

// GPU is like CPU for one device, from host memory to host memory. It leaves out the frames that
// the device does not take.
func (s JPEGSample) GPU(ctx context.Context, device int) (seal, open int64, err error) {
	if len(s) == 0 {
		return 0, 0, nil
	}
	p, err := accel.Start(accel.Options{Mode: accel.GPU, Devices: []int{device}})
	if err != nil {
		return 0, 0, err
	}
	defer p.Close()
	var key protocol.Key
	var frames []protocol.Frame
	sealer := accel.NewSealer(key)
	for _, f := range s {
		content := f.Content
		for _, buffer := range []*[]byte{&f.Content, &f.Sealed} {
			if *buffer, err = p.Buffer(ctx); err != nil {
				return 0, 0, err
			}
			defer p.Release(*buffer)
		}
		f.Codec, f.Content, f.Pieces = protocol.JPEG, append(f.Content[:0], content...), []protocol.Piece{{Length: len(content), Whole: true}}
		if onGPU, err := p.Seal(sealer, &f); err != nil {
			return 0, 0, err
		} else if onGPU {
			frames = append(frames, f)
		}
	}
	seal, sealErr := timePipeline(ctx, p, frames, func(f protocol.Frame, output []byte) (bool, error) {
		f.Pieces, f.Sealed = slices.Clone(f.Pieces), output
		return p.Seal(sealer, &f)
	})
	open, openErr := timePipeline(ctx, p, frames, func(f protocol.Frame, output []byte) (bool, error) {
		return p.Open(&key, &protocol.Frame{Sealed: f.Sealed, Content: output})
	})
	return seal, open, cmp.Or(sealErr, openErr)
}

// timePipeline keeps the pipeline full of work on the frames: first for its streams to be made, and then timed.
func timePipeline(ctx context.Context, p *accel.Pipeline, frames []protocol.Frame, work func(protocol.Frame, []byte) (bool, error)) (bytesPerSecond int64, err error) {
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	for _, period := range []time.Duration{cpuPeriod / 3, cpuPeriod} {
		var running sync.WaitGroup
		var bytes atomic.Int64
		start := time.Now()
		for i := 0; len(frames) > 0 && time.Since(start) < period && ctx.Err() == nil; i++ {
			running.Add(1)
			_ = p.Go(context.Background(), func() { // fails only if its context ends
				defer running.Done()
				output, err := p.Buffer(ctx)
				if err != nil {
					return
				}
				defer p.Release(output)
				f := frames[i%len(frames)]
				if onGPU, err := work(f, output); err != nil {
					fail(err)
				} else if onGPU {
					bytes.Add(int64(len(f.Content)))
				}
			})
		}
		running.Wait()
		bytesPerSecond = rate(bytes.Load(), time.Since(start))
	}
	return bytesPerSecond, context.Cause(ctx)
}

// readFrames returns the content and hints of as many of the chunks as it can read in time.
func readFrames(ctx context.Context, files source.Sample) (frames []protocol.Frame) {
	ctx, cancel := context.WithTimeout(ctx, diskPeriod)
	defer cancel()
	for e := range files.Walk {
		for number := int64(0); number < protocol.Chunks(e.Size) && (ctx.Err() == nil || len(frames) == 0); number++ {
			data := make([]byte, protocol.ChunkLength(e.Size, number))
			if e.File.Retain(); e.File.ReadChunk(number, data) == nil {
				if len(frames) == 0 || len(frames[len(frames)-1].Content)+len(data) > protocol.ChunkSize {
					frames = append(frames, protocol.Frame{})
				}
				f := &frames[len(frames)-1]
				f.Hints, f.Content = e.File.AppendHints(f.Hints, number, data, len(f.Content)), append(f.Content, data...)
			}
			e.File.Release()
		}
	}
	return frames
}
