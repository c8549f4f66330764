//go:build !linux

package pool

import (
	"errors"
	"os"
)

// Map serves the GPU, which needs Linux.
func Map(*os.File, int64, int) (memory []byte, unmap func(), err error) {
	return nil, nil, errors.ErrUnsupported
}
