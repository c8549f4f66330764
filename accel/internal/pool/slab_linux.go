package pool

import "golang.org/x/sys/unix"

// allocate maps memory outside the Go heap, where it would let as much garbage
// again pile up between collections.
func allocate(size int) ([]byte, error) {
	slab, err := unix.Mmap(-1, 0, size, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANONYMOUS)
	if err == nil {
		_ = unix.Madvise(slab, unix.MADV_HUGEPAGE) // only quickens faulting and pinning
	}
	return slab, err
}

func free(slab []byte) {
	_ = unix.Munmap(slab) // fails only for memory that allocate did not return
}
