package store

import (
	"io/fs"
	"os"
	"path"
	"path/filepath"

	"github.com/warp/warp/protocol"
)

// Symlink makes the offered symbolic link, wherever it points.
func (d *Dir) Symlink(offer *protocol.Offer) (protocol.Status, error) {
	old, err := d.inspect(offer.Name)
	if err != nil {
		return 0, err
	}
	if old != nil {
		if target, _ := d.root.Readlink(offer.Name); target == offer.Target {
			return protocol.Unchanged, d.keep(offer.Name, old)
		}
	}
	return protocol.Transferred, d.placeLink(offer.Name, nil, func(partial string) error {
		if err := d.root.Symlink(offer.Target, partial); err != nil {
			return err
		}
		return d.store.tolerate(setLinkTime(d.handle, partial, offer.ModTime))
	})
}

// Hardlink makes the offered name, which arrives at to, another name of the
// file that this session has put at from. Both paths start at the destination.
func (d *Dir) Hardlink(offer *protocol.Offer, to, from string, hash protocol.Hash) (protocol.Status, error) {
	old, err := d.inspect(offer.Name)
	if err != nil {
		return 0, err
	}
	top := d.store.Top.root
	first, err := top.Lstat(filepath.FromSlash(from))
	if err != nil {
		return 0, err
	}
	if old != nil && os.SameFile(old, first) {
		return protocol.Unchanged, d.keep(offer.Name, old)
	}
	if !d.store.overwrite && !d.holds(offer.Name, old, first.Size(), hash) {
		old = nil
	}
	return protocol.Transferred, d.placeLink(offer.Name, old, func(partial string) error {
		return top.Link(filepath.FromSlash(from), filepath.FromSlash(path.Join(path.Dir(to), partial)))
	})
}

func (d *Dir) placeLink(name string, equal fs.FileInfo, create func(partial string) error) error {
	partial := partialName(name)
	d.discardState(partial)
	if err := create(partial); err != nil {
		return d.explain(err)
	}
	own, err := d.root.Lstat(partial)
	if err == nil {
		err = d.place(partial, name, own, equal)
	}
	if err != nil {
		_ = d.root.Remove(partial)
	}
	return err
}
