// Package failure has the errors that a caller of a transfer can tell apart.
package failure

import (
	"errors"
	"fmt"
	"io/fs"
	"os"

	"github.com/warp/warp/protocol"
)

// The package transfer exports and describes these.
var (
	ErrUsage      = errors.New("wrong usage")
	ErrTimeout    = errors.New("gave up waiting for the peer")
	ErrPeer       = errors.New("the other end stopped")
	ErrIncomplete = errors.New("some entries were left out")
	ErrNoSpace    = errors.New("not enough space")
	ErrMaxDelete  = errors.New("too many entries would be deleted")
	ErrDeclined   = errors.New("the receiver declined the transfer")
)

// Usage marks err as an ErrUsage, and keeps its text. It returns nil for nil.
func Usage(err error) error {
	if err == nil {
		return nil
	}
	return Mark(err, ErrUsage)
}

// Usagef returns an ErrUsage with the given text.
func Usagef(format string, args ...any) error {
	return Usage(fmt.Errorf(format, args...))
}

// Violation reports a peer that breaks the protocol.
func Violation(format string, args ...any) error {
	return fmt.Errorf("%w from the peer: %s", protocol.ErrMalformed, fmt.Sprintf(format, args...))
}

// Cause drops the operation and the local path from an error about an entry,
// which is named anyway.
func Cause(err error) error {
	if pathErr, ok := err.(*fs.PathError); ok { //nolint:errorlint // a wrapper has more to say
		return pathErr.Err
	}
	if linkErr, ok := errors.AsType[*os.LinkError](err); ok {
		return linkErr.Err
	}
	return err
}
