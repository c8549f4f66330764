package store

import (
	"errors"
	"io/fs"
)

// maxUnlocks bounds the tries of one operation. Each other writer locks a directory only once.
const maxUnlocks = 16

// useShared runs use in a directory that another process may have finished, and so made
// read-only, before this one has. It makes that writable again, which Finish undoes.
func (h *handle) useShared(dir *openDir, use func(*openDir) error) error {
	err := use(dir)
	for try := 0; try < maxUnlocks && errors.Is(err, fs.ErrPermission) && h.readOnly.Load() && dir.file != nil; try++ {
		info, statErr := dir.file.Stat()
		if statErr != nil || dir.file.Chmod(info.Mode()|0o700) != nil {
			break
		}
		err = use(dir)
	}
	return err
}
