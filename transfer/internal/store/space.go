package store

import (
	"fmt"
	"sync"
	"sync/atomic"
	"syscall"

	"github.com/dustin/go-humanize"
)

// space compares the bytes that are on their way with those that a volume has free, so that a
// disk that is too small says so when the files are offered.
type space struct {
	expected atomic.Int64 // announced and not yet written

	mu     sync.Mutex
	spare  int64 // free beyond those when last measured, less what was announced since
	warned bool
}

// expect announces size more bytes. A volume that may compress them gets only a warning.
func (v *volume) expect(size int64, notify func(string)) error {
	s := &v.space
	s.mu.Lock()
	defer s.mu.Unlock()
	s.expected.Add(size)
	if s.spare -= size; s.spare >= 0 || s.warned {
		return nil
	}
	free, needed := freeSpace(v.handle), s.expected.Load()
	if s.spare = free - needed; s.spare >= 0 {
		return nil
	}
	shortage := fmt.Sprintf("at least %s more must be written, and %s is free", humanize.Bytes(uint64(needed)), humanize.Bytes(uint64(free)))
	if !v.plainDisk && !v.memory {
		s.warned = true
		notify("the destination may run out of space: " + shortage)
		return nil
	}
	s.expected.Add(-size)
	return fmt.Errorf("%w (%s)", syscall.ENOSPC, shortage)
}

// An allowance is one file's part of the expected bytes.
type allowance struct {
	space *space
	left  atomic.Int64
}

// spend comes before the write, so that no byte counts as both expected and used.
func (a *allowance) spend(size int64) {
	if had := a.left.Add(-size) + size; had > 0 {
		a.space.expected.Add(-min(had, size))
	}
}
