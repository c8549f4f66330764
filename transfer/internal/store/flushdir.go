package store

import (
	"errors"
	"io/fs"
	"os"
)

// FlushDir puts the names in the directory at path on stable storage.
func FlushDir(path string) error {
	dir, err := os.OpenFile(path, readFlags, 0)
	if errors.Is(err, fs.ErrPermission) { // it may be written, but not listed
		return nil
	} else if err != nil {
		return err
	}
	defer dir.Close()
	return syncFile(dir)
}
