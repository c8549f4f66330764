//go:build unix

package store

import (
	"errors"
	"os"
	"time"

	"golang.org/x/sys/unix"
)

const noFollow = unix.O_NOFOLLOW

// lock fails only if another receiver holds the file. A volume without locks
// still takes a transfer.
func lock(file *os.File) error {
	if errors.Is(unix.Flock(int(file.Fd()), unix.LOCK_EX|unix.LOCK_NB), unix.EWOULDBLOCK) {
		return errBusy
	}
	return nil
}

func syncFile(file *os.File) error {
	// Some network volumes have no flush for directories.
	if err := file.Sync(); !errors.Is(err, unix.EINVAL) && !errors.Is(err, errors.ErrUnsupported) {
		return err
	}
	return nil
}

// keepLock holds a file's lock beyond its Close.
func keepLock(file *os.File) (unlock func(), err error) {
	fd, err := unix.FcntlInt(file.Fd(), unix.F_DUPFD_CLOEXEC, 0)
	return func() { unix.Close(fd) }, os.NewSyscallError("dup", err)
}

func descriptorLimit() int {
	limit := unix.Rlimit{Cur: 256}
	_ = unix.Getrlimit(unix.RLIMIT_NOFILE, &limit)
	return int(min(limit.Cur, 1<<16))
}

// at returns the arguments by which a system call such as linkat finds a name.
func (d *openDir) at(name string) (fd int, path string) {
	if drop, ok := d.dirOps.(dropDir); ok {
		return unix.AT_FDCWD, drop.path(name)
	}
	return int(d.file.Fd()), name
}

func setLinkTime(dir *openDir, name string, modTime time.Time) error {
	t, err := unix.TimeToTimespec(modTime)
	if err != nil {
		return err
	}
	fd, path := dir.at(name)
	return unix.UtimesNanoAt(fd, path, []unix.Timespec{t, t}, unix.AT_SYMLINK_NOFOLLOW)
}
