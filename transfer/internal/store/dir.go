package store

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"sync"

	"github.com/warp/warp/protocol"
	"github.com/warp/warp/transfer/internal/stamp"
)

// A Dir is an open directory of the destination. It is safe for concurrent use.
type Dir struct {
	store  *Store
	root   *os.Root
	handle *os.File        // the same directory, for what a Root cannot do
	offer  *protocol.Offer // nil for the destination itself
	fresh  bool            // made by this session, so that nothing is in the way
	volume *volume

	mu sync.Mutex
	claims
}

// Enter opens the offered subdirectory, creating it if need be.
func (d *Dir) Enter(offer *protocol.Offer) (*Dir, error) {
	if err := checkName(offer.Name); err != nil {
		return nil, err
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	fresh, err := d.makeDirectory(offer.Name)
	if err != nil {
		return nil, d.explain(err)
	}
	child := &Dir{store: d.store, offer: offer, fresh: fresh}
	info, err := child.open(d.root.OpenRoot(offer.Name))
	if err != nil {
		return nil, err
	}
	d.claim(offer.Name, info)
	return child, nil
}

// open takes over the outcome of opening the directory's root.
func (d *Dir) open(root *os.Root, err error) (info fs.FileInfo, _ error) {
	if d.root = root; err != nil {
		return nil, err
	}
	if d.handle, err = root.Open("."); err == nil {
		if info, err = d.handle.Stat(); err == nil {
			err = d.watchVolume(stamp.Of(info).Device)
		}
	}
	if err != nil {
		d.Close()
	}
	return info, err
}

// makeDirectory leaves the directory private and writable until Finish.
func (d *Dir) makeDirectory(name string) (fresh bool, err error) {
	switch info, err := d.occupant(name); {
	case err != nil:
		return false, err
	case info == nil:
	case info.IsDir() && info.Mode()&0o700 == 0o700:
		return false, nil
	case info.IsDir():
		return false, d.store.tolerate(d.root.Chmod(name, info.Mode()|0o700))
	case info.Mode()&fs.ModeSymlink != 0:
		return false, errIsLink
	case !d.store.overwrite:
		return false, ErrDiffers
	default:
		if err := d.root.Remove(name); err != nil {
			return false, err
		}
	}
	if err = d.root.Mkdir(name, 0o700); errors.Is(err, fs.ErrExist) {
		return d.makeDirectory(name) // another receiver was quicker
	}
	return true, explainName(name, err)
}

// Finish gives the directory its mode and time, once its entries are settled.
// If they all arrived, nothing is left to resume, and old state is deleted.
func (d *Dir) Finish(allArrived bool) error {
	if allArrived && !d.fresh {
		d.sweep()
	}
	if err := d.setMetadata(d.handle, ".", d.offer); err != nil {
		return err
	}
	return d.store.flush(d.handle, 0)
}

// Close releases the directory.
func (d *Dir) Close() {
	d.store.claimCount.Add(-int64(len(d.claimed)))
	d.handle.Close()
	d.root.Close()
}

func (d *Dir) setMetadata(file *os.File, name string, offer *protocol.Offer) error {
	if err := d.store.tolerate(d.setTime(file, name, offer.ModTime)); err != nil {
		return err
	}
	return d.store.tolerate(file.Chmod(protocol.FileMode(offer.Mode)))
}

// occupant returns what has the name, or nil. It fails if that is an entry of
// this session, as on a disk that ignores letter case. The caller holds d.mu.
func (d *Dir) occupant(name string) (fs.FileInfo, error) {
	info, err := d.root.Lstat(name)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err != nil {
		return nil, explainName(name, err)
	}
	if d.isClaimed(name, info) {
		return nil, errCollision
	}
	return info, nil
}

// inspect is occupant for a name that a file or a link wants.
func (d *Dir) inspect(name string) (fs.FileInfo, error) {
	if err := checkName(name); err != nil || d.fresh {
		return nil, err
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	info, err := d.occupant(name)
	if info != nil && info.IsDir() {
		return nil, errIsDirectory
	}
	return info, err
}

// keep makes what already has the name this session's entry, unless it is no
// longer what was examined.
func (d *Dir) keep(name string, examined fs.FileInfo) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	info, err := d.occupant(name)
	if err != nil {
		return err
	}
	if !sameContent(info, examined) {
		return errDisturbed
	}
	d.claim(name, info)
	return nil
}

// place gives the partial, which own describes, its final name. Without the
// user's leave it replaces nothing but equal, which holds the same content.
func (d *Dir) place(partial, name string, own, equal fs.FileInfo) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.renameIfFree(partial, name) {
		d.claim(name, own)
		return nil
	}
	switch info, err := d.occupant(name); {
	case err != nil:
		return err
	case info == nil:
	case info.IsDir():
		return errIsDirectory
	case !d.store.overwrite && !sameContent(info, equal):
		return ErrDiffers
	}
	if err := d.root.Rename(partial, name); err != nil {
		return explainName(name, err)
	}
	d.claim(name, own)
	return nil
}

func (d *Dir) placeUnnamed(file *os.File, name string, own fs.FileInfo) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	err := d.link(file, name)
	if err == nil {
		d.claim(name, own)
	}
	return err
}

var errDisturbed = errors.New("the receiver's copy changed while it was being compared; send it again")

func sameContent(a, b fs.FileInfo) bool {
	return a != nil && b != nil && stamp.Of(a).SameContent(stamp.Of(b))
}

// explain makes a refusal by the destination itself fatal: nothing would arrive.
func (d *Dir) explain(err error) error {
	if d.offer == nil && errors.Is(err, fs.ErrPermission) {
		return fmt.Errorf("%w: %w", errUnwritable, err)
	}
	return err
}
