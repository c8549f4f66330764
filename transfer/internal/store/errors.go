package store

import (
	"errors"
	"runtime"
	"slices"
	"syscall"

	"github.com/warp/warp/transfer/internal/failure"
)

// ErrConflict reports an entry whose name something else has.
var ErrConflict = errors.New("name taken")

// A Conflict is an ErrConflict that says what is in the way.
type Conflict string

func (c Conflict) Error() string { return string(c) }

// Is makes it an ErrConflict.
func (Conflict) Is(target error) bool { return target == ErrConflict }

// ErrDiffers is the conflict that the user can resolve.
const ErrDiffers = Conflict("something different has this name at the receiver; `warp receive --overwrite` replaces it")

const (
	errIsDirectory = Conflict("a directory has this name at the receiver, and warp never deletes one")
	errIsLink      = Conflict("a symbolic link has this directory's name at the receiver, and warp never writes through one")
	errCollision   = Conflict("it would land on the same name as another entry of this transfer")
)

// Other programs cause these, and each costs one entry.
var (
	errBusy           = errors.New("another receiver is writing it")
	errPartialTaken   = errors.New("another receiver or program has replaced or removed its partial file; send it again")
	errPartialChanged = errors.New("another program wrote to its partial file; send it again")
	errOldChanged     = errors.New("the receiver's copy changed while it was being compared; send it again")
	errMoved          = errors.New("another program moved or removed the directory during the transfer")
)

// These end the transfer.
var (
	errUnwritable = errors.New("the destination is not writable")
	errNoRename   = errors.New("its file system cannot rename files, which warp needs so that no file appears before it is whole; receive onto another disk")
)

// Windows has numbers of its own.
const (
	windowsTooManyOpenFiles = syscall.Errno(4)
	windowsNotEnoughMemory  = syscall.Errno(8)
	windowsWriteProtect     = syscall.Errno(19)
	windowsIODevice         = syscall.Errno(1117)
)

// Fatal reports whether err says that the destination as a whole is failing, rather than one entry.
func Fatal(err error) bool { return fatalOn(runtime.GOOS, err) }

func fatalOn(system string, err error) bool {
	if failure.DiskFull(system, err) || isAny(err, errUnwritable, errNoRename) {
		return true
	}
	if system == "windows" {
		return isAny(err, windowsWriteProtect, windowsIODevice, windowsTooManyOpenFiles, windowsNotEnoughMemory)
	}
	return isAny(err, syscall.EROFS, syscall.EIO, syscall.EMFILE, syscall.ENFILE, syscall.ENOMEM)
}

// unsupported reports whether err is how a file system says that it has no links.
func unsupported(err error) bool {
	return isAny(err, errors.ErrUnsupported, syscall.EPERM)
}

func isAny(err error, causes ...error) bool {
	return slices.ContainsFunc(causes, func(cause error) bool { return errors.Is(err, cause) })
}
