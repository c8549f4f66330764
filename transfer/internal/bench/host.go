package bench

import (
	"context"
	"errors"
	"os"
	"path/filepath"

	"github.com/warp/warp/accel"
	"github.com/warp/warp/internal/cudadriver"
	"github.com/warp/warp/internal/sample"
	"github.com/warp/warp/protocol"
	"github.com/warp/warp/transfer/internal/gauge"
	"github.com/warp/warp/transfer/internal/session"
	"github.com/warp/warp/transfer/internal/source"
)

const (
	maxTrialBytes = 8 << 30
	// Without paths, the job is 10 GB of weights: one file, sent under many names.
	generatedSize, generatedCopies = 100_000_000, 100
)

func (b *bencher) measureHost(ctx context.Context) error {
	f := &b.found
	content, err := b.measureDisk(ctx, &f.Host)
	if err != nil {
		return unwritable(filepath.Dir(b.scratch), err)
	}
	if len(content) == 0 { // the files are empty, or cannot be read
		content = make([]byte, protocol.ChunkSize)
		sample.Weights(content, 1)
	}
	jpeg := gauge.ReadJPEG(ctx, b.census)
	if f.NoGPU = b.measureGPU(ctx, content, jpeg); f.NoGPU != nil {
		f.Codec = b.codecFor(content, false)
	}
	if f.Host.CPUSeal, f.Host.CPUOpen, err = gauge.CPU(content, f.Codec); err != nil {
		return err
	}
	if f.JPEGSeal, f.JPEGOpen, err = jpeg.CPU(); err != nil {
		return err
	}
	if f.Codec == protocol.JPEG && f.JPEGSeal > 0 { // content lacks the headers that large images need
		f.Host.CPUSeal, f.Host.CPUOpen = f.JPEGSeal, f.JPEGOpen
		f.Host.GPUSeal, f.Host.GPUOpen = f.GPUJPEGSeal, f.GPUJPEGOpen
	}
	return nil
}

func (b *bencher) codecFor(content []byte, withGPU bool) protocol.Codec {
	if b.codec != nil {
		return *b.codec
	}
	return gauge.Codec(content, withGPU)
}

// measureGPU also chooses the codec, unless it returns why there is no GPU to measure.
func (b *bencher) measureGPU(ctx context.Context, content []byte, jpeg gauge.JPEGSample) error {
	if session.Choice(b.options.Engine) == "cpu" {
		return errors.New("--engine cpu rules it out")
	}
	devices, release, err := cudadriver.ForEngine(b.options.Devices, session.Choice(b.options.Engine) == "gpu")
	if err != nil {
		return err
	}
	defer release()
	codec := b.codecFor(content, true)
	rates, err := accel.Measure(devices[0], content, codec)
	if err != nil {
		return err
	}
	seal, open, err := jpeg.GPU(ctx, devices[0])
	if err != nil {
		return err
	}
	f := &b.found
	f.GPUJPEGSeal, f.GPUJPEGOpen = seal, open
	f.Codec, f.GPU, f.Host.GPUSeal, f.Host.GPUOpen = codec, rates, int64(rates.Seal), int64(rates.Open)
	return nil
}

// measureDisk returns some of the content that it has read.
func (b *bencher) measureDisk(ctx context.Context, h *protocol.HostRates) (content []byte, err error) {
	free, err := gauge.FreeSpace(b.scratch)
	if err != nil {
		return nil, err
	}
	h.Room = min(free/4, maxTrialBytes)
	if h.Write, err = gauge.Write(b.scratch, h.Room); err != nil {
		return nil, err
	}
	if b.found.Generated = b.census == nil; b.found.Generated {
		if b.census, err = generateJob(ctx, b.scratch, min(generatedSize, h.Room)); err != nil {
			return nil, err
		}
	}
	h.Read, content = gauge.Read(ctx, b.census)
	return content, nil
}

func generateJob(ctx context.Context, dir string, size int64) (*source.Census, error) {
	weights, path := make([]byte, size), filepath.Join(dir, "weights")
	sample.Weights(weights, 1)
	if err := os.WriteFile(path, weights, 0o600); err != nil {
		return nil, err
	}
	census, err := takeCensus(ctx, []string{path}, &session.SendOptions{})
	if err == nil {
		census.Repeat(generatedCopies)
	}
	return census, err
}
