package store

import (
	"bytes"
	"io"
	"os"
	"runtime"
	"sync"

	"github.com/warp/warp/internal/tmpfs"
	"github.com/warp/warp/protocol"
)

const (
	pageSize = 4096
	// Below this many cores, one writer keeps up with the rest of the program.
	coresForMapping = 6
	// A mapped copy costs twice a write. Beyond this many copies at once, they only contend.
	enoughCopies = 6
)

var zeroPage [pageSize]byte

func (p *partial) write(chunk int64, data []byte) error {
	offset := chunk * protocol.ChunkSize
	err := p.guard.change(offset+int64(len(data)), func() error {
		if p.offer.Sparse {
			return p.writeSparse(data, offset)
		}
		if p.direct.Write(data, offset) {
			return nil
		}
		return p.writeDense(data, offset)
	})
	if err != nil || p.journal == nil {
		return err
	}
	return p.journal.add(chunk)
}

// writeSparse writes only the pages that differ, which leaves holes as they are.
func (p *partial) writeSparse(data []byte, offset int64) error {
	var present []byte
	if p.reused {
		present = make([]byte, len(data))
		if _, err := p.file.ReadAt(present, offset); err != nil && err != io.EOF {
			return err
		}
	}
	differs := func(at int) bool {
		page := data[at:min(at+pageSize, len(data))]
		if present == nil {
			return !bytes.Equal(page, zeroPage[:len(page)])
		}
		return !bytes.Equal(page, present[at:at+len(page)])
	}
	for start := 0; start < len(data); start += pageSize {
		end := start
		for end < len(data) && differs(end) {
			end = min(end+pageSize, len(data))
		}
		if _, err := p.file.WriteAt(data[start:end], offset+int64(start)); err != nil {
			return err
		}
		start = end
	}
	return nil
}

// writeDense gets past the lock that lets only one write into a file at a time: a worker that
// would wait for it copies through a mapping instead.
func (p *partial) writeDense(data []byte, offset int64) error {
	volume, m := p.dir.volume, &p.mapping
	if volume.memory {
		volume.huge.Prepare(p.file, offset, p.offer.Size)
	}
	if volume.memory && p.journal != nil && runtime.GOMAXPROCS(0) >= coresForMapping {
		m.open(p.file, p.offer.Size)
		// Workers wait here for whichever way is free first, or they would all end up at the lock.
		m.turns <- struct{}{}
		defer func() { <-m.turns }()
	}
	if !p.writing.TryLock() {
		mapped := volume.copies.Add(1) <= enoughCopies && m.whole.Write(offset, data)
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
		startWriteback(p.file, offset, int64(len(data)))
	}
	return err
}

// A mapping is the whole of a partial. One for each chunk would have the copies wait for the
// lock on the address space instead.
type mapping struct {
	once  sync.Once
	whole tmpfs.Mapping
	turns chan struct{} // holds a token for each copy into the file; never closed
}

func (m *mapping) open(file *os.File, size int64) {
	m.once.Do(func() { m.whole, m.turns = tmpfs.Map(file, 0, size), make(chan struct{}, enoughCopies) })
}

func (m *mapping) close() { m.whole.Close() }

// reserve gives the partial its size and, on a disk, its space, so that chunks which come out
// of order lie in order.
func (p *partial) reserve() error {
	if !p.reused && !p.offer.Sparse && p.dir.volume.plainDisk {
		if err := allocate(p.file, p.offer.Size); Fatal(err) {
			return err
		}
	}
	return p.file.Truncate(p.offer.Size)
}
