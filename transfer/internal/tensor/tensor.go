// Package tensor lists the tensors in a safetensors file or in a zip of torch.save.
package tensor

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
)

// Limits on one file.
const (
	maxHeaderSize = 32 << 20 // of a safetensors header, a zip's directory, or its pickle
	maxTensors    = 1 << 18
	maxDimensions = 32
	maxNameSize   = 4096
)

// ErrNoTensors reports a file of another format.
var ErrNoTensors = errors.New("neither safetensors nor a zip of torch.save")

// A Tensor is an array at one place in a file.
type Tensor struct {
	Name           string
	DType          string // as safetensors names it
	Shape          []int64
	Offset, Length int64
}

// List returns the tensors that are not empty, in the order of their places, which lie
// within the file and do not overlap.
func List(file io.ReaderAt, size int64) (tensors []Tensor, err error) {
	var start [9]byte
	if size < int64(len(start)) {
		return nil, ErrNoTensors
	}
	if _, err := file.ReadAt(start[:], 0); err != nil {
		return nil, err
	}
	switch {
	case string(start[:4]) == "PK\x03\x04":
		tensors, err = listTorch(file, size)
	case start[8] == '{':
		tensors, err = listSafetensors(file, size, start[:8])
	default:
		err = ErrNoTensors
	}
	if err != nil {
		return nil, err
	}
	tensors = slices.DeleteFunc(tensors, func(t Tensor) bool { return t.Length == 0 })
	slices.SortFunc(tensors, func(a, b Tensor) int { return cmp.Compare(a.Offset, b.Offset) })
	var end int64
	for _, t := range tensors {
		if t.Offset < end || t.Length < 0 || t.Length > size-t.Offset {
			return nil, fmt.Errorf("tensor %q overlaps another, or lies outside the file", t.Name)
		}
		end = t.Offset + t.Length
	}
	return tensors, nil
}
