package store

import (
	"errors"
	"fmt"
	"io/fs"

	"github.com/warp/warp/protocol"
)

// A Dir is a directory of the destination. It is safe for concurrent use.
type Dir struct {
	store *Store
	offer *protocol.Offer // nil for the destination itself
	fresh bool            // made by this session, so that nothing is in the way

	// These are unset for a directory that a dry run would have made.
	root   *handle
	volume *volume
	names  *namespace
	state  stateFiles
}

// newDir takes root over.
func (s *Store) newDir(root *handle, offer *protocol.Offer, fresh bool) (*Dir, error) {
	volume, err := s.volumes.of(root)
	if err != nil {
		root.close()
		return nil, err
	}
	names := &namespace{root: root, overwrite: s.options.Overwrite}
	names.used = usedNames{total: &s.nameCount, ignoresCase: func() bool { return !s.options.DryRun && ignoresCase(root) }}
	return &Dir{store: s, offer: offer, fresh: fresh, root: root, volume: volume, names: names, state: stateFiles{root}}, nil
}

// Directory opens the offered directory, and first creates it if the plan says so. The directory
// stays writable, and a new one private, until Finish.
func (p *Plan) Directory() (*Dir, error) {
	d, name := p.dir, p.offer.Name
	if d.store.options.DryRun && p.Action != Keep {
		return &Dir{store: d.store, offer: p.offer, fresh: true}, nil
	}
	if err := p.makeDirectory(); errors.Is(err, fs.ErrExist) { // another receiver was quicker
		if p, err = d.examine(p.offer); err != nil {
			return nil, err
		}
		if err := p.makeDirectory(); err != nil {
			return nil, d.explain(err)
		}
	} else if err != nil {
		return nil, d.explain(err)
	}
	root, err := d.root.enter(name)
	if err != nil {
		return nil, err
	}
	d.names.add(name, root.info)
	root.readOnly.Store(d.store.options.Shared && p.offer.Mode&0o700 != 0o700)
	return d.store.newDir(root, p.offer, p.Action != Keep && !d.store.options.Prefilled)
}

func (p *Plan) makeDirectory() error {
	d, name := p.dir, p.offer.Name
	if p.Action == Keep {
		if p.Old.Mode()&0o700 == 0o700 || d.store.options.DryRun {
			return nil
		}
		return d.store.metadata.tolerate(d.root.Chmod(name, p.Old.Mode()|0o700))
	}
	if err := d.volume.probe(d.root); err != nil {
		return err
	}
	if p.Action == Replace {
		if err := d.root.Remove(name); err != nil {
			return err
		}
	}
	return explainName(name, d.root.Mkdir(name, 0o700))
}

// Finish gives the directory its mode and time, once its entries are finalized. If they all
// arrived, nothing is left to resume, and old state is deleted.
func (d *Dir) Finish(allArrived bool) error {
	if d.store.options.DryRun {
		return nil
	}
	if err := d.root.checkInPlace(); err != nil {
		return err
	}
	d.root.readOnly.Store(false)
	if allArrived && !d.fresh && !d.store.options.Shared {
		d.state.sweep()
	}
	// Its mode may forbid opening it again, so it stays open up to the flush.
	return d.root.with(func(dir *openDir) error {
		if err := d.store.metadata.setDir(d.root, dir.file, d.offer); err != nil {
			return err
		}
		return d.store.flusher.flushDir(d.volume, d.root)
	})
}

// Close releases the directory.
func (d *Dir) Close() {
	if d.root != nil {
		d.names.used.release()
		d.root.close()
	}
}

func (d *Dir) isTop() bool { return d.offer == nil }

// explain makes a refusal by the destination itself fatal: nothing would arrive.
func (d *Dir) explain(err error) error {
	if d.isTop() && errors.Is(err, fs.ErrPermission) && !Fatal(err) {
		return fmt.Errorf("%w: %w", errUnwritable, err)
	}
	return err
}
