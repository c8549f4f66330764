package store

import (
	"errors"
	"io/fs"
	"os"
	"strconv"
	"sync"

	"golang.org/x/sys/unix"

	"github.com/warp/warp/protocol"
)

const descriptors = "/proc/self/fd/"

var hasProc = sync.OnceValue(func() bool { return unix.Access(descriptors, unix.F_OK) == nil })

// createUnnamed starts one of many small files without a name, which spares the directory two
// changes in three. It reports success. The volume's flush is what makes the later link stable.
func (p *partial) createUnnamed() bool {
	d := p.dir
	if !d.fresh || p.offer.Kind != protocol.File || !d.volume.plainDisk && !d.volume.memory || !d.store.flushesVolumes() || !hasProc() {
		return false
	}
	fd, err := unix.Openat(int(d.handle.Fd()), ".", unix.O_TMPFILE|unix.O_RDWR|unix.O_CLOEXEC, 0o600)
	if err != nil {
		return false
	}
	p.file = os.NewFile(uintptr(fd), p.name)
	if p.info, err = p.file.Stat(); err != nil {
		p.file.Close()
		return false
	}
	p.unnamed = true
	return true
}

// link gives an unnamed file a name that nothing has.
func (d *Dir) link(file *os.File, name string) error {
	fd, dir := int(file.Fd()), int(d.handle.Fd())
	err := unix.Linkat(fd, "", dir, name, unix.AT_EMPTY_PATH)
	if errors.Is(err, fs.ErrNotExist) { // before Linux 6.10, only root may
		err = unix.Linkat(unix.AT_FDCWD, descriptors+strconv.Itoa(fd), dir, name, unix.AT_SYMLINK_FOLLOW)
	}
	return os.NewSyscallError("link", err)
}
