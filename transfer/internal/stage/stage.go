// Package stage lets a transfer change a tree all at once. The transfer writes into a copy whose
// files are hard links to the old ones, and one system call then exchanges the two trees.
package stage

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/warp/warp/internal/wait"
	"github.com/warp/warp/transfer/internal/failure"
	"github.com/warp/warp/transfer/internal/stamp"
	"github.com/warp/warp/transfer/internal/store"
)

// The stage is a private directory beside the destination, with these two in it.
const (
	newDir     = "new"     // holds the copy, under the destination's name
	earlierDir = "earlier" // what newDir was when a transfer was interrupted
)

// lockTimeout outlasts a far end whose link is lost, and which has yet to notice.
const lockTimeout = 30 * time.Second

// A Stage is the copy of one destination.
type Stage struct {
	destination, dir string
	lock             *os.File
	root             *os.Root // of dir
	resumes          bool     // earlierDir is there
}

func dirFor(destination string) string {
	partial, _ := store.StateNames(filepath.Base(destination))
	return filepath.Join(filepath.Dir(destination), strings.TrimSuffix(partial, filepath.Ext(partial))+".stage")
}

// Open copies the file or tree at destination, an absolute path without links, which may be missing.
func Open(ctx context.Context, destination string) (*Stage, error) {
	s := &Stage{destination: destination, dir: dirFor(destination)}
	if err := s.open(ctx); err != nil {
		s.Close()
		return nil, fmt.Errorf("--atomic cannot replace %q: %w", destination, err)
	}
	return s, nil
}

func (s *Stage) open(ctx context.Context) error {
	old, err := os.Lstat(s.destination)
	if err == nil {
		err = checkReplaceable(s.destination, old)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err := s.acquire(ctx); err != nil {
		return err
	}
	fresh, earlier := filepath.Join(s.dir, newDir), filepath.Join(s.dir, earlierDir)
	if _, err := os.Lstat(fresh); err == nil {
		if err := errors.Join(removeAll(earlier), os.Rename(fresh, earlier)); err != nil {
			return err
		}
	}
	if s.root, err = os.OpenRoot(s.dir); err != nil {
		return err
	}
	_, err = os.Lstat(earlier)
	s.resumes = err == nil
	if err := os.Mkdir(fresh, 0o700); err != nil || old == nil {
		return err
	}
	if err = s.tryExchange(); err == nil {
		err = clone(ctx, s.destination, s.Path(), old)
	}
	if err != nil && ctx.Err() == nil {
		_ = removeAll(s.dir) // the cause matters more
	}
	return err
}

func checkReplaceable(path string, info fs.FileInfo) error {
	parent, err := os.Stat(filepath.Dir(path))
	if err != nil {
		return err
	}
	if here, err := os.Stat("."); err == nil && os.SameFile(here, info) {
		return errors.New("it is the current directory; name one below it, or work from elsewhere")
	}
	if info.IsDir() && stamp.Of(parent).Device != stamp.Of(info).Device || os.SameFile(parent, info) {
		return errors.New("it is a mount point; name a directory below it")
	}
	return nil
}

// acquire makes and locks the stage.
func (s *Stage) acquire(ctx context.Context) (err error) {
	if err := os.MkdirAll(filepath.Dir(s.dir), 0o777); err != nil {
		return err
	}
	for deadline := time.Now().Add(lockTimeout); time.Now().Before(deadline); {
		if err := os.Mkdir(s.dir, 0o700); err != nil && !errors.Is(err, fs.ErrExist) {
			return fmt.Errorf("it needs a directory beside it: %w", failure.Cause(err))
		}
		if locked, err := s.tryLock(); locked || err != nil {
			return err
		}
		if err := wait.Sleep(ctx, 100*time.Millisecond); err != nil {
			return err
		}
	}
	return errors.New("another transfer is replacing it")
}

func (s *Stage) tryLock() (locked bool, err error) {
	dir, err := os.Open(s.dir)
	if err != nil {
		return false, err
	}
	// Its last owner may have removed it since it was opened.
	locked = lock(dir)
	opened, _ := dir.Stat()
	named, _ := os.Lstat(s.dir)
	if named != nil && !isOwnDirectory(named) {
		err = fmt.Errorf("%q is in the way, and is no directory of this user's", s.dir)
	}
	if err != nil || !locked || !os.SameFile(opened, named) {
		dir.Close()
		return false, err
	}
	s.lock = dir
	return true, nil
}

// tryExchange finds out before anything is sent.
func (s *Stage) tryExchange() error {
	a, b := filepath.Join(s.dir, "a"), filepath.Join(s.dir, "b")
	if err := errors.Join(os.MkdirAll(a, 0o700), os.MkdirAll(b, 0o700)); err != nil {
		return err
	}
	if err := exchange(a, b); err != nil {
		return fmt.Errorf("its file system cannot exchange two directories (%w); use a new name, and point a symbolic link at that", err)
	}
	return nil
}

// Path returns where the copy is.
func (s *Stage) Path() string {
	return filepath.Join(s.dir, newDir, filepath.Base(s.destination))
}

// Commit puts the copy in the destination's place, on stable storage.
func (s *Stage) Commit() error {
	if _, err := os.Lstat(s.Path()); errors.Is(err, fs.ErrNotExist) { // nothing was offered
		return nil
	}
	err := store.FlushVolume(s.dir)
	if err == nil {
		err = s.swap()
	}
	if err == nil {
		err = store.FlushDir(os.Open(filepath.Dir(s.destination)))
	}
	if err != nil {
		return fmt.Errorf("cannot put the new tree in the place of %q: %w", s.destination, failure.Cause(err))
	}
	return nil
}

func (s *Stage) swap() error {
	// A directory that gets another parent must be writable. These are put right where they end up.
	for from, to := range map[string]string{s.Path(): s.destination, s.destination: s.Path()} {
		if info, err := os.Lstat(from); err == nil && info.IsDir() && info.Mode()&0o200 == 0 && os.Chmod(from, info.Mode()|0o200) == nil {
			defer func() {
				if now, err := os.Lstat(from); err == nil && os.SameFile(now, info) {
					to = from
				}
				_ = os.Chmod(to, info.Mode()) // it has just worked
			}()
		}
	}
	if _, err := os.Lstat(s.destination); errors.Is(err, fs.ErrNotExist) {
		return os.Rename(s.Path(), s.destination)
	}
	return exchange(s.Path(), s.destination)
}

// Remove deletes the stage, which after Commit holds the old tree.
func (s *Stage) Remove() error {
	if err := removeAll(s.dir); err != nil {
		return fmt.Errorf("the old tree is still in %q: %w", s.dir, failure.Cause(err))
	}
	return nil
}

// Close leaves a stage that was not removed for the next transfer to resume from.
func (s *Stage) Close() {
	if s.root != nil {
		s.root.Close()
	}
	s.lock.Close()
}

// Discard removes what an interrupted transfer has left beside a destination that needs no change.
func Discard(destination string) error {
	s := &Stage{dir: dirFor(destination)}
	defer s.Close()
	if locked, _ := s.tryLock(); !locked { // there is none, or it is in use
		return nil
	}
	return s.Remove()
}
