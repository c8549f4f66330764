package main

import (
	"encoding/binary"
	"errors"
	"os"
	"strings"

	"github.com/warp/warp/internal/sample"
)

// writeStep writes two checkpoints of about the given size: bf16 tensors of 8 MiB, before and after a step.
func writeStep(size, seed uint64, next, base string) error {
	const tensorSize = 8 << 20
	tensors := max(size/tensorSize, 1)
	before, after := sample.Model(int(tensors), int(size/tensors/2), seed)
	file := sample.Safetensors("", before...)
	// The safetensors library pads its headers to a multiple of 8 bytes.
	padding := strings.Repeat(" ", -int(binary.LittleEndian.Uint64(file))&7)
	return errors.Join(os.WriteFile(base, sample.Safetensors(padding, before...), 0o666), os.WriteFile(next, sample.Safetensors(padding, after...), 0o666))
}
