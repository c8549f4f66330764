package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"sync"
	"syscall"
	"time"

	"github.com/zeebo/blake3"

	"github.com/warp/warp/protocol"
	"github.com/warp/warp/transfer/internal/stamp"
)

var (
	errNoSymlinks    = errors.New("its file system has no symbolic links; --follow-links sends what they point to")
	errTargetChanged = errors.New("another program changed the file that it is another name of; send it again")
)

// Symlink makes the offered symbolic link, wherever it points.
func (p *Plan) Symlink() (protocol.Status, error) {
	d := p.dir
	if p.Action == Keep {
		_, err := d.names.keep(p.offer.Name, p.Old)
		return protocol.Unchanged, err
	}
	return protocol.Transferred, p.placeLink(nil, func(temporary string) error {
		return d.root.with(func(dir *openDir) error {
			if err := dir.Symlink(p.offer.Target, temporary); unsupported(err) {
				return errNoSymlinks
			} else if err != nil {
				return d.explain(err)
			}
			return d.store.metadata.setSymlink(dir, temporary, p.offer)
		})
	})
}

// Hardlink makes the offered name, which arrives at to, another name of the file that this
// session has put at from. Both paths start at the destination. Where the file system cannot
// link the two, it makes a copy.
func (p *Plan) Hardlink(ctx context.Context, to, from string, hash protocol.Hash) (protocol.Status, error) {
	d, top := p.dir, p.dir.store.Top.root
	if d.store.options.DryRun && p.Action != Compare {
		return protocol.Transferred, nil
	}
	first := &oldFile{root: top, name: filepath.FromSlash(from)}
	var err error
	if first.info, err = top.Lstat(first.name); err != nil && !d.store.options.DryRun {
		return 0, err
	}
	intact := d.store.linkTargets.has(p.offer, first.info) || first.holdsUnlessCancelled(ctx, p.offer.Size, hash)
	if !intact && !d.store.options.DryRun {
		return 0, cmp.Or(ctx.Err(), errTargetChanged)
	}
	if intact && p.Old != nil && os.SameFile(p.Old, first.info) {
		_, err := d.names.keep(p.offer.Name, p.Old)
		return protocol.Unchanged, err
	}
	old := &oldFile{d.root, p.offer.Name, p.Old}
	var equal fs.FileInfo
	if p.Old != nil && !d.store.options.Overwrite {
		if !old.holdsUnlessCancelled(ctx, p.offer.Size, hash) {
			return 0, cmp.Or[error](ctx.Err(), ErrDiffers)
		}
		equal = p.Old
	}
	var linkErr error
	err = p.placeLink(equal, func(temporary string) error {
		if p.Old != nil { // what replaces a file must be stable first
			if err := syncName(top, first.name); err != nil && !errors.Is(err, fs.ErrPermission) {
				return err
			}
		}
		linkErr = top.Link(first.name, filepath.FromSlash(path.Join(path.Dir(to), temporary)))
		return d.explain(linkErr)
	})
	if !unsupported(linkErr) && !isAny(linkErr, syscall.EMLINK, syscall.EXDEV) {
		return protocol.Transferred, err
	}
	if equal != nil || old.holdsUnlessCancelled(ctx, p.offer.Size, hash) {
		return protocol.Unchanged, d.keepOld(p.offer, old, hash)
	}
	return p.copyFrom(ctx, first, hash)
}

func (p *Plan) placeLink(equal fs.FileInfo, create func(temporary string) error) error {
	d := p.dir
	if d.store.options.DryRun {
		return nil
	}
	if err := d.volume.probe(d.root); err != nil {
		return err
	}
	temporary := privateName()
	err := d.root.with(func(*openDir) error { return create(temporary) }) // which keeps a shared directory writable
	var own fs.FileInfo
	if err == nil {
		own, err = d.root.Lstat(temporary)
	}
	if err == nil {
		err = d.names.rename(temporary, p.offer.Name, own, equal)
	}
	if err != nil {
		_ = d.root.Remove(temporary)
	}
	return err
}

// copyFrom stores the offered name as a file of its own, with the content of first.
func (p *Plan) copyFrom(ctx context.Context, first *oldFile, hash protocol.Hash) (protocol.Status, error) {
	offer := *p.offer
	offer.Kind, offer.Sparse = protocol.File, stamp.Of(first.info).Sparse
	f := &File{dir: p.dir, offer: &offer}
	defer f.Close()
	defer f.Discard() // nothing resumes a copy
	source, err := first.root.Open(first.name)
	if err != nil {
		return 0, err
	}
	defer source.Close()
	hasher, buffer := blake3.New(), make([]byte, min(offer.Size, protocol.ChunkSize))
	for chunk := range protocol.Chunks(offer.Size) {
		if err := ctx.Err(); err != nil {
			return 0, err
		}
		data := buffer[:protocol.ChunkLength(offer.Size, chunk)]
		if _, err := io.ReadFull(io.TeeReader(source, hasher), data); err != nil {
			return 0, fmt.Errorf("cannot copy its other name: %w", err)
		}
		if err := f.Write(chunk, data); err != nil {
			return 0, err
		}
	}
	if protocol.Hash(hasher.Sum(nil)) != hash {
		return 0, errTargetChanged
	}
	return f.Commit(offer.Size, hash)
}

// linkTargets are the files that hard links may refer to, so that a link is never made to
// something that has taken one's name since.
type linkTargets struct {
	ids sync.Map // of stamp.ID
}

func (t *linkTargets) add(offer *protocol.Offer, info fs.FileInfo) {
	if offer.Linked {
		t.ids.Store(stamp.Of(info).ID, nil)
	}
}

// has reports whether info is of such a file, with the size and, as far as a file system keeps
// it, the time that the link was offered with.
func (t *linkTargets) has(link *protocol.Offer, info fs.FileInfo) bool {
	if info == nil {
		return false
	}
	_, known := t.ids.Load(stamp.Of(info).ID)
	kept := info.ModTime().Equal(link.ModTime) || info.ModTime().Equal(link.ModTime.Truncate(time.Second))
	return known && kept && info.Size() == link.Size
}
