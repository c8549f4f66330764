package store

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"os"
	"sync"
	"syscall"

	"github.com/warp/warp/protocol"
	"github.com/warp/warp/transfer/internal/spans"
	"github.com/warp/warp/transfer/internal/stamp"
)

// O_NONBLOCK keeps a planted pipe from hanging an open, and spares os its own fcntl calls.
const (
	readFlags  = os.O_RDONLY | syscall.O_NONBLOCK
	writeFlags = os.O_RDWR | syscall.O_NONBLOCK
)

const pageSize = 4096

var (
	errBusy  = errors.New("another receiver is writing it")
	zeroPage [pageSize]byte
)

// A partial is the locked file in which content grows.
type partial struct {
	dir     *Dir
	offer   *protocol.Offer
	name    string
	file    *os.File // nil once closed
	info    fs.FileInfo
	reused  bool     // it may hold earlier data
	unnamed bool     // name is not in the directory
	journal *journal // nil if the file is not worth resuming

	writing sync.Mutex
	mapping mapping
}

func (d *Dir) openPartial(offer *protocol.Offer, resumable bool, resumed spans.Set) (*partial, error) {
	p := &partial{dir: d, offer: offer, name: partialName(offer.Name), reused: len(resumed) > 0}
	var err error
	if p.reused {
		p.file, p.info, err = d.lockState(p.name)
		p.reused = err == nil
	}
	if !p.reused && !errors.Is(err, errBusy) && (resumable || !p.createUnnamed()) {
		err = p.create()
	}
	if err != nil {
		return nil, d.explain(err)
	}
	if resumable {
		if err = p.reserve(); err == nil {
			p.journal, err = d.openJournal(p.name, resumed)
		}
	}
	if err != nil && p.reused {
		p.file.Close()
	} else if err != nil {
		p.discard()
	}
	if err != nil {
		return nil, err
	}
	return p, nil
}

func (p *partial) create() (err error) {
	create := func() (*os.File, error) {
		return p.dir.root.OpenFile(p.name, writeFlags|os.O_CREATE|os.O_EXCL, fs.FileMode(p.offer.Mode&0o600))
	}
	if p.file, err = create(); errors.Is(err, fs.ErrExist) {
		p.dir.discardState(p.name)
		if p.file, err = create(); errors.Is(err, fs.ErrExist) {
			return errBusy
		}
	}
	if err != nil {
		return err
	}
	// Until it was locked, another receiver could take it for a leftover and delete it.
	if err = lock(p.file); err == nil {
		if p.info, err = p.file.Stat(); err == nil && stamp.Of(p.info).Links == 0 {
			err = errBusy
		}
	}
	if err != nil {
		p.file.Close()
	}
	return err
}

func (p *partial) write(chunk int64, data []byte) error {
	write := p.writeDense
	if p.offer.Sparse {
		write = p.writeSparse
	}
	if err := write(data, chunk*protocol.ChunkSize); err != nil || p.journal == nil {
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

// commit holds the lock until the file has its name, so that no other receiver
// can come between.
func (p *partial) commit(size int64, equal fs.FileInfo) error {
	p.mapping.close()
	if p.offer.Sparse {
		if err := p.file.Truncate(size); err != nil {
			return err
		}
	}
	if err := p.dir.setMetadata(p.file, p.name, p.offer); err != nil {
		return err
	}
	if err := p.dir.store.flush(p.file, size); err != nil {
		return err
	}
	if err := p.place(equal); err != nil {
		return err
	}
	p.dropJournal()
	file := p.file
	p.file = nil
	return file.Close() // network file systems report failed writes here
}

func (p *partial) place(equal fs.FileInfo) error {
	if p.unnamed {
		err := p.dir.placeUnnamed(p.file, p.offer.Name, p.info)
		if !errors.Is(err, fs.ErrExist) {
			return explainName(p.offer.Name, err)
		}
		// Only a rename can replace what is in the way.
		_ = lock(p.file) // nobody else can have opened it
		if err := p.dir.link(p.file, p.name); errors.Is(err, fs.ErrExist) {
			return errBusy
		} else if err != nil {
			return err
		}
		p.unnamed = false
	}
	return p.dir.place(p.name, p.offer.Name, p.info, equal)
}

func (p *partial) dropJournal() {
	if p.journal != nil {
		p.journal.close()
		p.journal = nil
		_ = p.dir.root.Remove(journalName(p.name))
	}
}

func (p *partial) close() {
	p.mapping.close()
	if p.journal == nil {
		p.discard()
		return
	}
	p.journal.close()
	p.file.Close()
}

func (p *partial) discard() {
	p.mapping.close()
	if p.file != nil {
		p.dropJournal()
		if !p.unnamed {
			_ = p.dir.root.Remove(p.name)
		}
		p.file.Close()
		p.file = nil
	}
}
