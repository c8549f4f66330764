package store

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"sync"

	"github.com/warp/warp/protocol"
)

// metadata sets modes and times.
type metadata struct {
	notify func(string)
	warned sync.Once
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
	if err := m.tolerate(setTime(dir, name, file, offer.ModTime)); err != nil {
		return err
	}
	return m.tolerate(file.Chmod(mode))
}

func (m *metadata) setSymlink(dir *openDir, name string, offer *protocol.Offer) error {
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
