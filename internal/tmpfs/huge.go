package tmpfs

import (
	"os"
	"sync/atomic"
	"time"
)

const (
	hugePage = 2 << 20
	// stretch is how much one call makes huge: each interrupts the other cores.
	stretch = 4 * hugePage
	// ahead is far enough that writes, which come out of order, find their pages ready.
	ahead = 4 * stretch

	// smallPages is about the CPU time that the kernel takes to allocate a stretch page by page.
	smallPages = 4 * time.Millisecond
	// While huge pages cost more, trying them again adds this fraction to the cost of small ones.
	retryShare = 64
)

// HugePages gives the files of one volume pages of 2 MiB, which take far less time to fill.
// They can also cost more: memory may have to be compacted, or fetched from a hypervisor. So it
// stops when they have cost more than they have saved. The zero value is ready for concurrent use.
type HugePages struct {
	saved atomic.Int64 // CPU time
}

// Prepare comes with each write of a file that has the given size and will have no holes. It changes no content.
func (h *HugePages) Prepare(file *os.File, offset, size int64) {
	start := offset + ahead
	length := min(stretch, size-start) &^ (hugePage - 1)
	if offset%stretch != 0 || length <= 0 {
		return
	}
	if h.saved.Load() < 0 {
		h.saved.Add(int64(smallPages / retryShare))
		return
	}
	cost, ok := collapse(file, start, length)
	if ok {
		cost -= smallPages
	}
	if h.saved.Add(-int64(cost)) > int64(4*smallPages) { // enough to outlast one slow call
		h.saved.Store(int64(4 * smallPages))
	}
}
