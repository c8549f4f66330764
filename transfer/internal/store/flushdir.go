package store

import (
	"errors"
	"io/fs"
	"os"
)

// FlushDir takes the outcome of opening a directory, puts its names on stable storage, and closes it.
func FlushDir(dir *os.File, err error) error {
	if errors.Is(err, fs.ErrPermission) { // it may be written, but not listed
		return nil
	} else if err != nil {
		return err
	}
	defer dir.Close()
	return syncFile(dir)
}
