package store

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
)

// FlushVolume puts the tree at path on stable storage, with the rest of its file system. Where
// syncfs may do nothing, warp has flushed each file that it wrote, so the directories remain.
func FlushVolume(path string) error {
	file, err := os.OpenFile(path, readFlags, 0)
	if err != nil {
		return err
	}
	defer file.Close()
	if err := syncVolume(file); err != nil || traitsOf(file).flushesAll {
		return err
	}
	return filepath.WalkDir(path, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() {
			err = FlushDir(os.Open(path))
		}
		if errors.Is(err, fs.ErrPermission) || errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENAMETOOLONG) {
			return nil // an excluded one, say
		}
		return err
	})
}
