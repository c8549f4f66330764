//go:build !linux

package store

import (
	"errors"
	"math"
	"os"
	"time"
)

// Other systems have none of Linux's shortcuts: every volume counts as unknown.

func traitsOf(*os.File) traits                       { return traits{} }
func syncVolume(*os.File) error                      { return errors.ErrUnsupported }
func freeSpace(*os.File) int64                       { return math.MaxInt64 }
func allocate(*os.File, int64) error                 { return errors.ErrUnsupported }
func startWriteback(*os.File, int64, int64)          {}
func renameNoReplace(*openDir, string, string) error { return errors.ErrUnsupported }
func createUnnamed(*openDir) (*os.File, error)       { return nil, errors.ErrUnsupported }
func linkUnnamed(*openDir, *os.File, string) error   { return errors.ErrUnsupported }

func setTime(dir *handle, name string, _ *os.File, modTime time.Time) error {
	return dir.with(func(d *openDir) error { return d.Chtimes(name, time.Time{}, modTime) })
}

type watcher struct{}

func (*watcher) watch(*os.File) func() bool { return func() bool { return false } }
func (*watcher) close()                     {}
