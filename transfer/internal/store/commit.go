package store

import (
	"errors"
	"io"
	"io/fs"
	"syscall"

	"github.com/warp/warp/protocol"
)

// commit gives the partial its final name. If equal is not nil, it describes a file with the same
// content, which may be replaced without --overwrite.
func (p *partial) commit(size int64, hash protocol.Hash, equal fs.FileInfo) error {
	d := p.dir
	p.mapping.close()
	if err := p.guard.change(size, func() error { return p.finish(size) }); err != nil {
		return err
	}
	deferred := size < largeFile && d.store.flusher.defers(d.volume)
	if !deferred {
		if err := p.flush(); err != nil {
			return err
		}
	}
	if err := p.guard.verify(size, hash); err != nil {
		return err
	}
	p.direct.Close()
	if placed, err := p.placeIfFree(); placed || err != nil {
		return err
	}
	// Something may be replaced, so every write error has to be known first.
	if deferred {
		if err := p.flush(); err != nil {
			return err
		}
	}
	return p.closeAndPlace(equal)
}

func (p *partial) finish(size int64) error {
	if p.offer.Sparse {
		if err := p.file.Truncate(size); err != nil {
			return err
		}
	}
	return p.dir.store.metadata.setFile(p.dir.root, p.name, p.file, p.offer)
}

// flush deletes a partial whose pages the kernel has failed to write but may keep as clean: a
// later session would find them right, and they would never reach the disk.
func (p *partial) flush() error {
	err := syncFile(p.file)
	if err != nil && (p.dir.volume.local || errors.Is(err, syscall.EIO)) {
		p.discard()
	}
	return err
}

// placeIfFree is the quick way to a name that nothing has, on a local disk.
func (p *partial) placeIfFree() (placed bool, err error) {
	d, name := p.dir, p.offer.Name
	switch {
	case p.unnamed:
		if err := d.names.linkUnnamed(p.file, name, p.info); err != nil {
			return false, p.copyToNamed(err)
		}
	case !d.volume.exclusive():
		return false, nil
	case !p.private && !d.state.isNamed(p.name, p.info):
		return false, errPartialTaken
	case !d.names.renameIfFree(p.name, name, p.info):
		return false, nil
	}
	p.dropJournal()
	p.name = ""
	return true, p.closeFile()
}

// copyToNamed follows a failure to link an unnamed file. Only a rename can replace what is in the
// way, or do without links.
func (p *partial) copyToNamed(linkErr error) error {
	if unsupported(linkErr) {
		p.dir.volume.noUnnamed.Store(true)
	} else if !errors.Is(linkErr, fs.ErrExist) {
		return explainName(p.offer.Name, linkErr)
	}
	unnamed := p.file
	defer unnamed.Close()
	if err := p.create(privateName()); err != nil {
		return err
	}
	p.unnamed = false
	if _, err := io.Copy(p.file, io.NewSectionReader(unnamed, 0, p.offer.Size)); err != nil {
		return err
	}
	return p.finish(p.offer.Size)
}

// closeAndPlace closes first: network file systems report failed writes there, and some refuse
// to rename an open file.
func (p *partial) closeAndPlace(equal fs.FileInfo) error {
	d := p.dir
	if d.volume.exclusive() {
		unlock, err := keepLock(p.file)
		if err != nil {
			return err
		}
		defer unlock()
	} else if err := p.makePrivate(); err != nil {
		return err
	}
	if err := p.closeFile(); err != nil {
		return err
	}
	if err := d.names.rename(p.name, p.offer.Name, p.info, equal); err != nil {
		return err
	}
	p.dropJournal()
	p.name = ""
	return nil
}

// makePrivate moves the partial to a name that no other receiver can take. Without a lock, one
// could do so between any check of the shared name and the final rename.
func (p *partial) makePrivate() error {
	if p.private {
		return nil
	}
	d, private := p.dir, privateName()
	if !d.state.isNamed(p.name, p.info) {
		return errPartialTaken
	}
	if err := d.root.Rename(p.name, private); err != nil {
		return err
	}
	// Some file systems number a file anew when it is renamed.
	if info, _ := p.file.Stat(); !d.state.isNamed(private, info) {
		_ = d.root.Rename(private, p.name)
		return errPartialTaken
	}
	p.dropJournal()
	p.name, p.private = private, true
	return nil
}

func (p *partial) closeFile() error {
	file := p.file
	p.file = nil
	return file.Close()
}
