package store

import (
	"errors"
	"io/fs"
	"os"
	"sync"
	"syscall"
	"time"

	"github.com/warp/warp/protocol"
	"github.com/warp/warp/transfer/internal/directio"
	"github.com/warp/warp/transfer/internal/spans"
)

// O_NONBLOCK keeps a planted pipe from hanging an open, and spares os its own fcntl calls.
const (
	readFlags  = os.O_RDONLY | syscall.O_NONBLOCK
	writeFlags = os.O_RDWR | syscall.O_NONBLOCK
)

// A partial is the file in which content grows. No two receivers ever write to the same one.
type partial struct {
	dir   *Dir
	offer *protocol.Offer

	name    string // "" once the file has its final name, or is deleted
	private bool   // name is random, so no other receiver looks for it
	unnamed bool   // name is not in the directory
	file    *os.File
	info    fs.FileInfo

	reused  bool     // file may hold earlier data
	earlier *os.File // holds that data instead, if its owner may be alive
	journal *journal // nil if the file is not worth resuming
	guard   *guard
	counted bool // in the store's fileLimit

	writing sync.Mutex
	mapping mapping
	direct  *directio.File // opened before the guard and closed after it, which would take either for another program
}

func resumable(offer *protocol.Offer) bool { return offer.Size > protocol.ChunkSize }

// openPartial carries on in an earlier partial if that has the chunks in resumed.
func (d *Dir) openPartial(offer *protocol.Offer, resumed spans.Set) (*partial, error) {
	if err := d.volume.probe(d.root); err != nil {
		return nil, err
	}
	p := &partial{dir: d, offer: offer}
	if err := p.open(resumed); err != nil {
		p.close()
		return nil, d.explain(err)
	}
	return p, nil
}

func (p *partial) open(resumed spans.Set) (err error) {
	d := p.dir
	// The destination itself is never swept, so there a leftover must be found by its name.
	if p.offer.Kind == protocol.File && !resumable(p.offer) && !d.isTop() {
		if p.createUnnamed() {
			return nil
		}
		p.private = true
		return p.create(privateName())
	}
	name := partialName(p.offer.Name)
	if len(resumed) > 0 {
		if err := p.resume(name); errors.Is(err, errBusy) {
			return err
		}
	}
	if !p.reused {
		if resumed = nil; p.earlier != nil {
			_ = d.root.Remove(name)
		}
		if err := p.create(name); err != nil {
			return err
		}
	}
	if resumable(p.offer) {
		if err := p.reserve(); err != nil {
			return err
		}
		if p.journal, err = d.state.createJournal(name, resumed, !d.volume.exclusive()); err != nil {
			return err
		}
	}
	if !p.offer.Sparse {
		p.direct = directio.Open(p.file, os.O_RDWR, p.offer.Size, d.store.options.Waiting)
	}
	watcher := &d.store.watcher
	if p.offer.Kind == protocol.File && !resumable(p.offer) {
		watcher = nil // it has one write
	}
	p.guard, err = newGuard(p.file, watcher)
	return err
}

func (p *partial) create(name string) (err error) {
	if p.file, p.info, err = p.dir.state.create(name, fs.FileMode(p.offer.Mode&0o600)); err == nil {
		p.name = name
	}
	return err
}

// createUnnamed starts one of many small files without a name, which spares the directory two
// changes in three. It reports success. The volume's flush is what makes the later link stable.
func (p *partial) createUnnamed() bool {
	d, v := p.dir, p.dir.volume
	if !d.fresh || !v.plainDisk && !v.memory || !v.unflushed.Load() || v.noUnnamed.Load() {
		return false
	}
	var file *os.File
	err := d.root.with(func(dir *openDir) (err error) { file, err = createUnnamed(dir); return err })
	if err != nil {
		return false
	}
	if p.info, err = file.Stat(); err != nil {
		file.Close()
		return false
	}
	p.file, p.name, p.private, p.unnamed = file, p.offer.Name, true, true
	return true
}

// resume takes an earlier partial over if its owner is known to have stopped. If not, the owner
// might write to it at any later time, so its chunks are only copied.
func (p *partial) resume(name string) error {
	d := p.dir
	file, info, err := d.state.lock(name)
	if err != nil {
		return err
	}
	if !d.volume.exclusive() {
		last := d.state.takeJournal(name, protocol.Chunks(p.offer.Size))
		if last != markClosed && (last != markOpenHere() || !d.volume.locks.Load()) {
			p.earlier = file
			return nil
		}
	}
	p.file, p.info, p.name, p.reused = file, info, name, true
	return nil
}

// readEarlier reads a chunk that an earlier session wrote, and reports success.
func (p *partial) readEarlier(chunk int64, dst []byte) bool {
	file := p.file
	if p.earlier != nil {
		file = p.earlier
	} else if p.direct.Read(dst, chunk*protocol.ChunkSize) {
		return true
	}
	n, _ := file.ReadAt(dst, chunk*protocol.ChunkSize)
	return n == len(dst)
}

// close leaves the file on the disk if it can be resumed.
func (p *partial) close() {
	if p.private || p.journal == nil && !p.reused {
		p.discard()
		return
	}
	p.closeFiles()
	if p.name = ""; p.journal != nil {
		p.journal.closeForResume()
		p.journal = nil
	}
}

func (p *partial) discard() {
	owned := p.name != "" && !p.unnamed && (p.private || p.dir.state.isNamed(p.name, p.info))
	if owned {
		p.dropJournal()
		_ = p.dir.root.Remove(p.name)
	} else if p.journal != nil {
		p.journal.file.Close()
	}
	p.name, p.journal = "", nil
	p.closeFiles()
}

func (p *partial) dropJournal() {
	if p.journal != nil {
		p.journal.file.Close()
		p.journal = nil
		_ = p.dir.root.Remove(journalName(p.name))
	}
}

func (p *partial) closeFiles() {
	p.mapping.close()
	p.guard.close()
	p.direct.Close()
	p.file.Close()
	p.earlier.Close()
	p.file, p.earlier = nil, nil
	if p.counted {
		p.counted = false
		<-p.dir.store.openFiles
	}
}

// A fileLimit holds a token for each open partial with a journal. It is never closed.
type fileLimit chan struct{}

// acquire makes writers wait while finished files queue for a slow disk. It gives up after a
// while and reports that, since the open files may be waiting for the same writers.
func (l fileLimit) acquire() bool {
	select {
	case l <- struct{}{}:
		return true
	case <-time.After(time.Second):
		return false
	}
}
