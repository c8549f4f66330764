package failure

import (
	"context"
	"errors"
	"io/fs"
	"runtime"
	"slices"
	"syscall"

	"github.com/warp/warp/internal/relay"
	"github.com/warp/warp/internal/ssh"
	"github.com/warp/warp/protocol"
	"github.com/warp/warp/transfer/internal/link"
	"github.com/warp/warp/transfer/internal/pairing"
)

type kind struct {
	name string
	err  error
	// travels says that the kind means the same at the other end, which is told of it.
	travels bool
}

// kinds are the names that scripts know errors by, so none may change. The first that matches applies.
var kinds = []kind{
	{"usage", ErrUsage, false},
	{"interrupted", context.Canceled, false},
	{"incomplete", ErrIncomplete, false},
	{"wrong_code", pairing.ErrWrongCode, false},
	{"code_in_use", link.ErrCodeInUse, false},
	{"login", ssh.ErrLogin, false},
	{"relay_token", relay.ErrToken, false},
	{"timeout", ErrTimeout, false},
	{"timeout", context.DeadlineExceeded, false},
	{"not_installed", ssh.ErrNoWarp, false},
	{"ssh", ssh.ErrSSH, false},
	{"connection_lost", link.ErrLost, false},
	{"declined", ErrDeclined, true},
	{"max_delete", ErrMaxDelete, true},
	{"no_space", ErrNoSpace, true},
	{"not_found", fs.ErrNotExist, true},
	{"permission", fs.ErrPermission, true},
	{"protocol", protocol.ErrMalformed, false},
	{"peer", ErrPeer, false},
}

// Kind returns the stable name of an error's kind: "failed" if it has no other, and "" for nil.
func Kind(err error) string {
	if err == nil {
		return ""
	}
	err = Classify(err)
	for _, k := range kinds {
		if errors.Is(err, k.err) {
			return k.name
		}
	}
	return "failed"
}

// Classify makes the system's errors for a full disk match ErrNoSpace.
func Classify(err error) error {
	if DiskFull(runtime.GOOS, err) {
		return Mark(err, ErrNoSpace)
	}
	return err
}

// DiskFull reports whether err is how the given operating system says that a disk or a quota is full.
func DiskFull(system string, err error) bool {
	full := []syscall.Errno{syscall.ENOSPC, syscall.EDQUOT}
	if system == "windows" {
		full = append(full, 39, 112, 1295) // ERROR_HANDLE_DISK_FULL, ERROR_DISK_FULL, ERROR_DISK_QUOTA_EXCEEDED
	}
	return slices.ContainsFunc(full, func(errno syscall.Errno) bool { return errors.Is(err, errno) })
}

// FromPeer gives err, which reports the other end's failure, the kind that that end has named.
func FromPeer(err error, name string) error {
	for _, k := range kinds {
		if k.name == name && k.travels {
			return Mark(err, k.err)
		}
	}
	return err
}

// Mark makes err match kind too, and keeps its text.
func Mark(err, kind error) error { return marked{err, kind} }

type marked struct {
	error
	kind error
}

func (m marked) Unwrap() []error { return []error{m.error, m.kind} }
