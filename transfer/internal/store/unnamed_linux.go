package store

import (
	"errors"
	"io/fs"
	"os"
	"strconv"

	"golang.org/x/sys/unix"
)

func procPath(file *os.File) string { return "/proc/self/fd/" + strconv.Itoa(int(file.Fd())) }

func createUnnamed(dir *openDir) (*os.File, error) {
	at, path := dir.at(".")
	fd, err := unix.Openat(at, path, unix.O_TMPFILE|unix.O_RDWR|unix.O_CLOEXEC, 0o600)
	if err != nil {
		return nil, err
	}
	return os.NewFile(uintptr(fd), "unnamed"), nil
}

// linkUnnamed gives an unnamed file a name that nothing has.
func linkUnnamed(dir *openDir, file *os.File, name string) error {
	at, path := dir.at(name)
	err := unix.Linkat(int(file.Fd()), "", at, path, unix.AT_EMPTY_PATH)
	if errors.Is(err, fs.ErrNotExist) { // before Linux 6.10, only root may
		err = unix.Linkat(unix.AT_FDCWD, procPath(file), at, path, unix.AT_SYMLINK_FOLLOW)
	}
	if errors.Is(err, fs.ErrNotExist) { // there is no /proc
		return errors.ErrUnsupported
	}
	return os.NewSyscallError("link", err)
}
