package store

import (
	"io/fs"

	"github.com/warp/warp/protocol"
)

// An Action is what an entry needs.
type Action uint8

// The actions.
const (
	Create  Action = iota // nothing has the name
	Replace               // something different has it, and may be overwritten
	Compare               // a file has it, and only its content can tell whether it differs
	Keep                  // the directory or symbolic link is there already
)

// A Plan is the decision about one offer. The caller applies it with the method for the
// offer's kind, or drops it. In a dry run those methods only report what they would do.
type Plan struct {
	Action Action
	Old    fs.FileInfo // what has the name, or nil

	dir   *Dir
	offer *protocol.Offer
}

// Plan decides what to do about an offer, and writes nothing. If something is in the way that
// must stay, the error is an ErrConflict.
func (d *Dir) Plan(offer *protocol.Offer) (*Plan, error) {
	if err := checkName(offer.Name); err != nil {
		return nil, err
	}
	if d.fresh {
		return d.PlanFree(offer), nil
	}
	return d.examine(offer)
}

// PlanFree is Plan for a name that nothing has, or that a dry run is to take for free.
func (d *Dir) PlanFree(offer *protocol.Offer) *Plan {
	return &Plan{Action: Create, dir: d, offer: offer}
}

func (d *Dir) examine(offer *protocol.Offer) (*Plan, error) {
	old, err := d.names.lookup(offer.Name)
	if err != nil {
		return nil, err
	}
	p := &Plan{Old: old, dir: d, offer: offer}
	if p.Action, err = p.decide(); err != nil {
		return nil, err
	}
	if p.Action == Replace && !d.store.options.Overwrite {
		return nil, ErrDiffers
	}
	return p, nil
}

func (p *Plan) decide() (Action, error) {
	old, kind := p.Old, p.offer.Kind
	switch {
	case old == nil:
		return Create, nil
	case old.IsDir() && kind == protocol.Directory:
		return Keep, nil
	case old.IsDir():
		return 0, errIsDirectory
	case kind == protocol.Directory && old.Mode()&(fs.ModeSymlink|fs.ModeIrregular) != 0: // a junction is irregular
		return 0, errIsLink
	case kind == protocol.Directory:
		return Replace, nil
	case kind == protocol.Symlink:
		if target, err := p.dir.root.Readlink(p.offer.Name); err == nil && target == p.offer.Target {
			return Keep, nil
		}
	case old.Mode().IsRegular() && (kind == protocol.Stream || old.Size() == p.offer.Size):
		return Compare, nil
	}
	return Replace, nil
}
