package store

import (
	"os"
	"runtime"
	"sync"

	"golang.org/x/sys/unix"

	"github.com/warp/warp/internal/tmpfs"
)

const (
	// Below this many cores, one writer keeps up with the rest of the program.
	coresForMapping = 6
	// A mapped copy costs twice a write. Beyond this many copies at once, they only contend.
	enoughCopies = 6
)

// A mapping is the whole of a partial. One for each chunk would have the copies wait for the
// lock on the address space instead.
type mapping struct {
	once  sync.Once
	pages []byte        // nil if the file cannot be mapped
	turns chan struct{} // holds a token for each copy into the file; never closed
}

func (m *mapping) open(file *os.File, size int64) {
	m.once.Do(func() {
		m.pages, _ = unix.Mmap(int(file.Fd()), 0, int(size), unix.PROT_WRITE, unix.MAP_SHARED)
		m.turns = make(chan struct{}, enoughCopies)
	})
}

// write reports success.
func (m *mapping) write(data []byte, offset int64) bool {
	if offset+int64(len(data)) > int64(len(m.pages)) {
		return false
	}
	pages := m.pages[offset:][:len(data)]
	ok := tmpfs.Fill(pages, func() { copy(pages, data) })
	_ = unix.Madvise(pages, unix.MADV_DONTNEED) // the file keeps them; they would count as warp's memory
	return ok
}

func (m *mapping) close() {
	if m.pages != nil {
		_ = unix.Munmap(m.pages)
		m.pages = nil
	}
}

// writeDense gets past the lock that lets only one write into a file at a time:
// a worker that would wait for it copies through a mapping instead.
func (p *partial) writeDense(data []byte, offset int64) error {
	volume, m := p.dir.volume, &p.mapping
	if volume.memory && p.journal != nil && runtime.GOMAXPROCS(0) >= coresForMapping {
		m.open(p.file, p.offer.Size)
		// Workers wait here for whichever way is free first, or they would all end up at the lock.
		m.turns <- struct{}{}
		defer func() { <-m.turns }()
	}
	if !p.writing.TryLock() {
		mapped := volume.copies.Add(1) <= enoughCopies && m.write(data, offset)
		if volume.copies.Add(-1); mapped {
			return nil
		}
		p.writing.Lock() // waiting for the kernel's lock would spin
	}
	volume.copies.Add(1)
	_, err := p.file.WriteAt(data, offset)
	volume.copies.Add(-1)
	p.writing.Unlock()
	if volume.plainDisk && p.journal != nil {
		// Starting now overlaps the disk's work with the transfer; the flush reports errors.
		_ = unix.SyncFileRange(int(p.file.Fd()), offset, int64(len(data)), unix.SYNC_FILE_RANGE_WRITE)
	}
	return err
}
