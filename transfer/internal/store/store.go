// Package store writes what arrives into the destination.
//
//  1. Dir.Plan decides what an offer needs, and writes nothing.
//  2. A method of the Plan carries that out.
//  3. Content grows in a partial file beside its final name. File.Commit checks that
//     nobody else has written to it, flushes it and renames it.
//  4. Dir.Finish and Store.Sync make the names stable.
//
// Every operation goes through an os.Root for one directory and takes one plain name, so
// none can reach outside the destination.
package store

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"sync/atomic"

	"github.com/warp/warp/transfer/internal/attrs"
	"github.com/warp/warp/transfer/internal/directio"
)

// Options say what a Store may do.
type Options struct {
	Overwrite bool         // replace entries that differ
	DryRun    bool         // read and compare, but write nothing
	Notify    func(string) // gets warnings; may be nil
	Waiting   directio.Waiting

	Attributes *attrs.Writer // sets owners and extended attributes; may be nil
	// Prefilled says that the caller moves old files and their state even into directories that the store has made.
	Prefilled bool
	// Shared says that other processes write other files into the same directories.
	Shared bool
}

// A Store is the destination of one session.
type Store struct {
	Top *Dir

	path    string
	options Options

	handles     handleCache
	openFiles   fileLimit
	volumes     volumes
	flusher     flusher
	metadata    metadata
	watcher     watcher
	linkTargets linkTargets
	nameCount   atomic.Int64
}

// New opens the destination, and creates it if it is missing.
func New(path string, options Options) (*Store, error) {
	if options.Notify == nil {
		options.Notify = func(string) {}
	}
	s := &Store{path: path, options: options}
	s.metadata.notify, s.metadata.attributes = options.Notify, options.Attributes
	// A directory takes two descriptors and a large file up to three, which leaves three eighths for the link.
	share := max(descriptorLimit()/8, 1)
	s.handles.limit, s.openFiles = share, make(fileLimit, share)

	if options.DryRun {
		if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) {
			s.Top = &Dir{store: s, fresh: true}
			return s, nil
		}
	} else if err := os.MkdirAll(path, 0o777); err != nil {
		return nil, err
	}
	root, err := s.handles.openTop(path)
	if err != nil {
		return nil, err
	}
	if s.Top, err = s.newDir(root, nil, false); err != nil {
		return nil, err
	}
	return s, nil
}

// Sync puts everything that was committed on stable storage.
func (s *Store) Sync() error {
	if s.options.DryRun {
		return nil
	}
	if info, err := os.Stat(s.path); err != nil || !os.SameFile(info, s.Top.root.info) {
		return errMoved
	}
	if err := s.flusher.flushDir(s.Top.volume, s.Top.root); err != nil {
		return err
	}
	// The destination may itself be new, by this run or an interrupted one.
	for path, _ := filepath.Abs(s.path); path != filepath.Dir(path); path = filepath.Dir(path) {
		if parent, err := os.Open(filepath.Dir(path)); err == nil {
			_ = parent.Sync() // one that refuses, such as a read-only mount, holds nothing new
			parent.Close()
		}
	}
	return s.volumes.flush()
}

// Close releases the store. Directories and files are closed on their own.
func (s *Store) Close() {
	s.Top.Close()
	s.volumes.close()
	s.watcher.close()
}
