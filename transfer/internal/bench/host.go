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
	if f.Codec = gauge.Codec(content); b.codec != nil {
		f.Codec = *b.codec
	}
	if f.Host.CPUSeal, f.Host.CPUOpen, err = gauge.CPU(content, f.Codec); err != nil {
		return err
	}
	if f.JPEGSeal, f.JPEGOpen, err = gauge.JPEG(ctx, b.census); err != nil {
		return err
	}
	if f.Codec == protocol.JPEG && f.JPEGSeal > 0 { // content lacks the headers that large images need
		f.Host.CPUSeal, f.Host.CPUOpen = f.JPEGSeal, f.JPEGOpen
	}
	if session.Choice(b.options.Engine) == "cpu" {
		f.NoGPU = errors.New("--engine cpu rules it out")
		return nil
	}
	devices, release, err := cudadriver.ForEngine(b.options.Devices, session.Choice(b.options.Engine) == "gpu")
	if err != nil {
		f.NoGPU = err
		return nil //nolint:nilerr // it is a finding
	}
	defer release()
	if rates, err := accel.Measure(devices[0], content, f.Codec); err != nil {
		f.NoGPU = err
	} else {
		f.GPU, f.Host.GPUSeal, f.Host.GPUOpen = rates, int64(rates.Seal), int64(rates.Open)
	}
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
