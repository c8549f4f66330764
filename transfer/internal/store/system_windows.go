package store

import (
	"errors"
	"io/fs"
	"os"
	"time"

	"golang.org/x/sys/windows"
)

const noFollow = 0

// lock fails only if another receiver holds the file. Locks are mandatory here,
// so it takes a byte past the end of any file.
func lock(file *os.File) error {
	const flags = windows.LOCKFILE_EXCLUSIVE_LOCK | windows.LOCKFILE_FAIL_IMMEDIATELY
	err := windows.LockFileEx(windows.Handle(file.Fd()), flags, 0, 1, 0, &windows.Overlapped{OffsetHigh: 1 << 30})
	if errors.Is(err, windows.ERROR_LOCK_VIOLATION) {
		return errBusy
	}
	return nil
}

func syncFile(file *os.File) error {
	// Only what is open for writing can be flushed; NTFS journals its directories.
	if err := file.Sync(); !errors.Is(err, fs.ErrPermission) {
		return err
	}
	return nil
}

func keepLock(*os.File) (unlock func(), err error) { return nil, errors.ErrUnsupported }

func descriptorLimit() int { return 1 << 16 }

func setLinkTime(*openDir, string, time.Time) error { return errors.ErrUnsupported }
