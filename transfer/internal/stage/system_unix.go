//go:build unix

package stage

import (
	"errors"
	"io/fs"
	"os"
	"syscall"

	"golang.org/x/sys/unix"
)

// lock fails only if another transfer holds the directory.
func lock(dir *os.File) bool {
	return !errors.Is(unix.Flock(int(dir.Fd()), unix.LOCK_EX|unix.LOCK_NB), unix.EWOULDBLOCK)
}

// link does not follow a symbolic link, as os.Link does on some systems.
func link(from, to string) error { return unix.Linkat(unix.AT_FDCWD, from, unix.AT_FDCWD, to, 0) }

// isOwnDirectory keeps another user of a shared parent from supplying the stage. A network file
// system may give root's files to nobody, who therefore counts as root.
func isOwnDirectory(info fs.FileInfo) bool {
	const nobody = 65534
	owner := int(info.Sys().(*syscall.Stat_t).Uid)
	return info.IsDir() && (owner == os.Geteuid() || os.Geteuid() == 0 && owner == nobody)
}
