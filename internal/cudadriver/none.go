//go:build !gorgonia && (nogpu || !linux || !(amd64 || arm64))

package cudadriver

import "fmt"

func loadBinding() (binding, error) {
	return nil, fmt.Errorf("this build of warp is for CPUs only, and loads %w", ErrNoDriver)
}
