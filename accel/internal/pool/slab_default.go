//go:build !linux

package pool

func allocate(size int) ([]byte, error) {
	return make([]byte, size), nil
}

func free([]byte) {}
