// Package store writes what arrives into the destination. Every operation goes
// through an os.Root for one directory and takes one plain name, so none can
// reach outside. Content grows in a partial file beside its final name, and
// takes that name only when the caller has verified it.
package store

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"syscall"
)

// ErrConflict reports an entry whose name something else has.
var ErrConflict = errors.New("name taken")

type conflict string

func (c conflict) Error() string      { return string(c) }
func (conflict) Is(target error) bool { return target == ErrConflict }

// ErrDiffers is the conflict that the user can resolve.
const ErrDiffers = conflict("something different has this name at the receiver; `warp receive --overwrite` replaces it")

const (
	errIsDirectory = conflict("a directory has this name at the receiver, and warp never deletes one")
	errIsLink      = conflict("a symbolic link has this directory's name at the receiver, and warp never writes through one")
	errCollision   = conflict("it would land on the same name as another entry of this transfer")
)

// Fatal reports whether err says that the destination as a whole is failing,
// rather than one entry.
func Fatal(err error) bool {
	for _, cause := range []error{syscall.ENOSPC, syscall.EDQUOT, syscall.EROFS, syscall.EIO, syscall.EMFILE, syscall.ENFILE, syscall.ENOMEM, errUnwritable} {
		if errors.Is(err, cause) {
			return true
		}
	}
	return false
}

var errUnwritable = errors.New("the destination is not writable")

// A Store is the destination of one session.
type Store struct {
	Top *Dir

	path      string
	overwrite bool
	notify    func(string)

	durability
	claimCount   atomic.Int64
	metadataHint sync.Once
}

// Open opens the destination, creating it if need be.
func Open(path string, overwrite bool, notify func(string)) (*Store, error) {
	if err := os.MkdirAll(path, 0o777); err != nil {
		return nil, err
	}
	s := &Store{path: path, overwrite: overwrite, notify: notify}
	s.Top = &Dir{store: s}
	if _, err := s.Top.open(os.OpenRoot(path)); err != nil {
		return nil, err
	}
	return s, nil
}

// Sync puts everything that was committed on stable storage.
func (s *Store) Sync() error {
	if err := s.flush(s.Top.handle, 0); err != nil {
		return err
	}
	// The destination may itself be new, by this run or an interrupted one.
	for path, _ := filepath.Abs(s.path); path != filepath.Dir(path); path = filepath.Dir(path) {
		if parent, err := os.Open(filepath.Dir(path)); err == nil {
			_ = parent.Sync() // one that refuses, such as a read-only mount, holds nothing new
			parent.Close()
		}
	}
	return s.syncVolumes()
}

// Close releases the store. Directories and files are closed on their own.
func (s *Store) Close() {
	s.Top.Close()
	s.closeVolumes()
}

// tolerate lets a transfer go on where modes or times cannot be set, as on FAT.
func (s *Store) tolerate(err error) error {
	if !errors.Is(err, fs.ErrPermission) && !errors.Is(err, errors.ErrUnsupported) {
		return err
	}
	s.metadataHint.Do(func() { s.notify(fmt.Sprintf("some modes or times cannot be kept: %v", err)) })
	return nil
}
