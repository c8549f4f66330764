package store

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"sync"

	"github.com/warp/warp/protocol"
	"github.com/warp/warp/transfer/internal/attrs"
)

// metadata sets modes, times and attributes.
type metadata struct {
	attributes *attrs.Writer
	notify     func(string)
	warned     sync.Once
}

// setFile is for the open file that has the given name in dir.
func (m *metadata) setFile(dir *handle, name string, file *os.File, offer *protocol.Offer) error {
	return m.set(dir, name, file, offer, protocol.FileMode(offer.Mode))
}

// setDir keeps the setgid bit that the directory had or inherited: it gives new files the
// group of a shared project.
func (m *metadata) setDir(dir *handle, file *os.File, offer *protocol.Offer) error {
	return m.set(dir, ".", file, offer, protocol.FileMode(offer.Mode)|dir.info.Mode()&fs.ModeSetgid)
}

func (m *metadata) set(dir *handle, name string, file *os.File, offer *protocol.Offer, mode fs.FileMode) error {
	m.attributes.Set(file, offer.Attributes)
	if err := m.tolerate(setTime(dir, name, file, offer.ModTime)); err != nil {
		return err
	}
	return m.tolerate(file.Chmod(mode))
}

func (m *metadata) setSymlink(dir *openDir, name string, offer *protocol.Offer) error {
	m.attributes.SetLink(func(uid, gid int) error { return dir.Lchown(name, uid, gid) }, offer.Attributes)
	return m.tolerate(setLinkTime(dir, name, offer.ModTime))
}

// tolerate lets a transfer go on where modes or times cannot be set, as on FAT.
func (m *metadata) tolerate(err error) error {
	if !errors.Is(err, fs.ErrPermission) && !errors.Is(err, errors.ErrUnsupported) {
		return err
	}
	m.warned.Do(func() { m.notify(fmt.Sprintf("some modes or times cannot be kept: %v", err)) })
	return nil
}

func hasMetadata(info fs.FileInfo, offer *protocol.Offer) bool {
	return protocol.ModeBits(info.Mode()) == offer.Mode && info.ModTime().Equal(offer.ModTime)
}

// needsMetadata reports whether what has the offered name lacks any of the offer's metadata.
func (d *Dir) needsMetadata(info fs.FileInfo, offer *protocol.Offer) bool {
	return !hasMetadata(info, offer) || d.attributesDiffer(info, offer)
}

func (d *Dir) attributesDiffer(info fs.FileInfo, offer *protocol.Offer) bool {
	return d.store.metadata.attributes.Differs(func() (*os.File, error) { return d.root.Open(offer.Name) }, info, offer.Attributes)
}

// ModeOrAttributesDiffer reports that of Old, which must be set. The mode of a link does not count.
func (p *Plan) ModeOrAttributesDiffer() bool {
	isFile := p.Old.Mode().IsRegular()
	return isFile && protocol.ModeBits(p.Old.Mode()) != p.offer.Mode ||
		(isFile || p.Old.Mode()&fs.ModeSymlink != 0) && p.dir.attributesDiffer(p.Old, p.offer)
}
