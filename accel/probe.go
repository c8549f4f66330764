package accel

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/warp/warp/accel/internal/cuda"
	"github.com/warp/warp/accel/internal/pool"
	"github.com/warp/warp/internal/cudadriver"
	"github.com/warp/warp/internal/sample"
	"github.com/warp/warp/protocol"
)

// ErrNoDriver tells a host or a build without a GPU driver from a driver that fails.
var ErrNoDriver = cudadriver.ErrNoDriver

// Driver returns the CUDA version that the driver offers, such as "13.0", and
// how many devices it has.
func Driver() (version string, devices int, err error) {
	installed, err := cudadriver.Installed()
	return installed.Version, installed.Devices, err
}

// A Device describes a GPU.
type Device struct {
	Name   string
	Memory int64 // in bytes
}

// Probe checks a GPU's kernels against the CPU's coder, with every codec and in both
// directions. If the GPU starts and then fails that, its description comes with the error.
func Probe(device int) (Device, error) {
	buffers := pool.New(3)
	defer buffers.Close()
	engine, err := cuda.Start([]int{device}, buffers)
	if err != nil {
		return Device{}, err
	}
	defer engine.Close()
	var memory [3][]byte
	for i := range memory {
		if memory[i], err = buffers.Get(context.Background()); err != nil {
			return Device{}, err
		}
		defer buffers.Put(memory[i])
	}
	content := memory[0][:4*protocol.BlockSize+1]
	sample.Weights(content, 1)
	sample.Text(content[2*protocol.BlockSize:], 1)
	var d Device
	d.Name, d.Memory = engine.Device()
	for _, codec := range append([]protocol.Codec{protocol.None}, protocol.GeneralCodecs(true)...) {
		if !codec.OnGPU() {
			continue
		}
		pieces := []protocol.Piece{{Length: len(content), Whole: true}}
		f := protocol.Frame{Codec: codec, Pieces: pieces, Content: content, Sealed: memory[1]}
		if err := selfTest(engine, f, memory[2]); err != nil {
			return d, fmt.Errorf("%s fails the self-test with codec %v: %w", d.Name, codec, err)
		}
	}
	return d, nil
}

func selfTest(gpu gpuEngine, f protocol.Frame, spare []byte) error {
	var coder protocol.Coder
	key := &protocol.Key{1}
	check := func(open func(*protocol.Key, *protocol.Frame) error) error {
		opened := protocol.Frame{Sealed: f.Sealed, Content: spare}
		if err := open(key, &opened); err != nil {
			return err
		}
		if !bytes.Equal(opened.Content, f.Content) || !slices.Equal(opened.Pieces, f.Pieces) {
			return errors.New("the GPU and the CPU disagree on the content or its hash")
		}
		return nil
	}
	if err := gpu.Seal(key, &f); err != nil {
		return err
	}
	if err := check(coder.Open); err != nil {
		return err
	}
	coder.Seal(key, &f)
	return check(gpu.Open)
}
