package store

import (
	"errors"
	"io/fs"
	"os"
	"strings"

	"github.com/warp/warp/transfer/internal/stamp"
)

var errNotState = errors.New("not a file that warp made")

// stateFiles are the partial files and journals of one directory.
type stateFiles struct {
	root *handle
}

// open opens a state file, but nothing that a link has put in its place.
func (s stateFiles) open(name string, flags int) (*os.File, error) {
	info, err := s.root.Lstat(name)
	if err != nil {
		return nil, err
	}
	if !info.Mode().IsRegular() || stamp.Of(info).Links != 1 {
		return nil, errNotState
	}
	// A partial is no more open than its final mode, which may be read-only.
	if flags == writeFlags && info.Mode()&0o600 != 0o600 && s.root.Chmod(name, info.Mode()|0o600) == nil {
		defer func() { _ = s.root.Chmod(name, info.Mode()) }()
	}
	return s.root.OpenFile(name, flags, 0)
}

// create makes and locks a new partial, in place of any that is not locked.
func (s stateFiles) create(name string, mode fs.FileMode) (*os.File, fs.FileInfo, error) {
	const flags = writeFlags | os.O_CREATE | os.O_EXCL
	file, err := s.root.OpenFile(name, flags, mode)
	if errors.Is(err, fs.ErrExist) {
		s.discard(name)
		if file, err = s.root.OpenFile(name, flags, mode); errors.Is(err, fs.ErrExist) {
			err = errBusy
		}
	}
	if err != nil {
		return nil, nil, err
	}
	// Until it was locked, another receiver could take it for a leftover and delete it.
	var info fs.FileInfo
	if err = lock(file); err == nil {
		if info, err = file.Stat(); err == nil && stamp.Of(info).Links == 0 {
			err = errBusy
		}
	}
	if err != nil {
		file.Close()
		return nil, nil, err
	}
	return file, info, nil
}

// lock opens and locks a partial that exists.
func (s stateFiles) lock(name string) (*os.File, fs.FileInfo, error) {
	file, err := s.open(name, writeFlags)
	if err != nil {
		return nil, nil, err
	}
	// Its last owner may have given it its final name since it was opened.
	err = lock(file)
	info, _ := file.Stat()
	if err == nil && !s.isNamed(name, info) {
		err = errBusy
	}
	if err != nil {
		file.Close()
		return nil, nil, err
	}
	return file, info, nil
}

func (s stateFiles) isNamed(name string, info fs.FileInfo) bool {
	named, _ := s.root.Lstat(name)
	return os.SameFile(info, named)
}

// discard deletes a partial and its journal unless a receiver has locked them.
func (s stateFiles) discard(partial string) {
	file, _, err := s.lock(partial)
	if errors.Is(err, errBusy) {
		return
	}
	if err == nil {
		defer file.Close()
	}
	_ = s.root.Remove(journalName(partial))
	if !errors.Is(err, fs.ErrNotExist) {
		_ = s.root.Remove(partial)
	}
}

// sweep deletes the state of files that are no longer sent.
func (s stateFiles) sweep() {
	dir, err := s.root.Open(".")
	if err != nil {
		return
	}
	defer dir.Close()
	for err == nil {
		var names []string
		names, err = dir.Readdirnames(1024)
		for _, name := range names {
			if IsState(name) {
				s.discard(name[:strings.LastIndexByte(name, '.')] + partialSuffix)
			}
		}
	}
}
