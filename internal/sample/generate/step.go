package main

import (
	"errors"
	"os"
	"runtime"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/warp/warp/internal/sample"
)

// writeStep writes two checkpoints of about the given size: bf16 tensors of 8 MiB, before and after a step.
func writeStep(size, seed uint64, next, base string) error {
	const tensorSize = 8 << 20
	tensors := make([]sample.Tensor, max(size/tensorSize, 1))
	count := int(size) / len(tensors) / 2
	placeholder := make([]byte, 2*count)
	for i := range tensors {
		tensors[i], _ = sample.Layer(i, 0, seed)
		tensors[i].Data = placeholder
	}
	// The safetensors library pads its headers to a multiple of 8 bytes.
	padding := strings.Repeat(" ", -len(sample.SafetensorsHeader("", tensors...))&7)
	header := sample.SafetensorsHeader(padding, tensors...)
	baseFile, baseErr := os.Create(base)
	nextFile, nextErr := os.Create(next)
	if err := errors.Join(baseErr, nextErr); err != nil {
		return err
	}
	write := func(offset int, before, after []byte) error {
		_, baseErr := baseFile.WriteAt(before, int64(offset))
		_, nextErr := nextFile.WriteAt(after, int64(offset))
		return errors.Join(baseErr, nextErr)
	}
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for i := range tensors {
		group.Go(func() error {
			before, after := sample.Layer(i, count, seed)
			return write(len(header)+i*len(placeholder), before.Data, after.Data)
		})
	}
	return errors.Join(write(0, header, header), group.Wait(), baseFile.Close(), nextFile.Close())
}
