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

	// smallPages is about the CPU time that the kernel takes to allocate a huge page's worth of small ones.
	smallPages = time.Millisecond
	// maxSaved outlasts one slow call.
	maxSaved = 16 * smallPages
	// retryCredit is what each stretch of small pages earns towards trying huge ones again.
	retryCredit = smallPages / 16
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
	switch saved := time.Duration(h.saved.Load()); {
	case saved < 0:
		h.saved.Add(int64(retryCredit))
		return
	case saved < smallPages: // a trial risks little
		length = hugePage
	}
	cost, ok := collapse(file, start, length)
	if ok {
		cost -= time.Duration(length/hugePage) * smallPages
	}
	if h.saved.Add(-int64(cost)) > int64(maxSaved) {
		h.saved.Store(int64(maxSaved))
	}
}
