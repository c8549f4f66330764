package mirror

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/warp/warp/transfer/internal/failure"
	"github.com/warp/warp/transfer/internal/store"
)

var errNotDirectory = errors.New("a directory above it has been replaced")

// A dirStack removes and renames entries below top. It opens one directory at a time and follows
// no link. Each directory that it changes gets its mode and time back.
type dirStack struct {
	top     string
	dirs    []stackedDir
	changed map[string]bool // the paths of directories that have lost a name, and are still there
}

type stackedDir struct {
	*os.Root
	name    string
	info    fs.FileInfo
	changed bool
}

func (s *dirStack) remove(path string) error {
	dir, name := split(path)
	root, err := s.change(dir)
	if err != nil {
		return err
	}
	if err := root.Remove(name); err != nil {
		return err
	}
	if s.changed == nil {
		s.changed = map[string]bool{}
	}
	s.changed[dir] = true
	delete(s.changed, path)
	return nil
}

// flush makes the removals stable. Coming after them all, it costs a journal one commit.
func (s *dirStack) flush() error {
	s.close()
	for _, path := range slices.Sorted(maps.Keys(s.changed)) {
		dir, err := s.open(path)
		if err == nil {
			err = store.FlushDir(dir.Open("."))
		}
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return fmt.Errorf("cannot flush %q to stable storage: %w", local(s.top, path), failure.Cause(err))
		}
	}
	return nil
}

func (s *dirStack) rename(path, newName string) error {
	dir, name := split(path)
	root, err := s.change(dir)
	if err != nil {
		return err
	}
	return root.Rename(name, newName)
}

func (s *dirStack) open(path string) (*stackedDir, error) {
	names := strings.Split(strings.TrimSuffix("/"+path, "/"), "/") // the top has the empty name
	shared := 0
	for shared < min(len(names), len(s.dirs)) && s.dirs[shared].name == names[shared] {
		shared++
	}
	s.closeFrom(shared)
	for _, name := range names[shared:] {
		if err := s.enter(name); err != nil {
			return nil, err
		}
	}
	return &s.dirs[len(s.dirs)-1], nil
}

// change returns the directory at path, made writable.
func (s *dirStack) change(path string) (*os.Root, error) {
	dir, err := s.open(path)
	if err != nil {
		return nil, err
	}
	if !dir.changed && dir.info.Mode()&0o200 == 0 {
		_ = dir.Chmod(".", dir.info.Mode()|0o200) // or else the change says why not
	}
	dir.changed = true
	return dir.Root, nil
}

func (s *dirStack) enter(name string) (err error) {
	dir, named := stackedDir{name: name}, fs.FileInfo(nil)
	if len(s.dirs) == 0 {
		dir.Root, err = os.OpenRoot(s.top)
	} else if named, err = s.dirs[len(s.dirs)-1].Lstat(name); err == nil {
		dir.Root, err = s.dirs[len(s.dirs)-1].OpenRoot(name)
	}
	if err != nil {
		return err
	}
	// OpenRoot follows a link that stays below its directory.
	if dir.info, err = dir.Stat("."); err == nil && named != nil && !os.SameFile(named, dir.info) {
		err = errNotDirectory
	}
	if err != nil {
		dir.Close()
		return err
	}
	s.dirs = append(s.dirs, dir)
	return nil
}

func (s *dirStack) closeFrom(depth int) {
	for _, dir := range s.dirs[depth:] {
		// What fails here, the next sync finds to differ.
		if dir.changed {
			_ = dir.Chtimes(".", time.Time{}, dir.info.ModTime())
		}
		if dir.changed && dir.info.Mode()&0o200 == 0 {
			_ = dir.Chmod(".", dir.info.Mode())
		}
		dir.Close()
	}
	s.dirs = s.dirs[:depth]
}

func (s *dirStack) close() { s.closeFrom(0) }
