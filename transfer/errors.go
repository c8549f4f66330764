package transfer

import (
	"io/fs"

	"github.com/warp/warp/internal/relay"
	"github.com/warp/warp/internal/ssh"
	"github.com/warp/warp/transfer/internal/failure"
	"github.com/warp/warp/transfer/internal/link"
	"github.com/warp/warp/transfer/internal/pairing"
)

// Errors that errors.Is can tell apart. A context that ends gives its own error.
var (
	// ErrUsage reports options or paths that cannot work.
	ErrUsage = failure.ErrUsage
	// ErrWrongCode reports that the two ends hold different codes.
	ErrWrongCode = pairing.ErrWrongCode
	// ErrCodeInUse reports a peer that is already serving another holder of the code.
	ErrCodeInUse = link.ErrCodeInUse
	// ErrTimeout reports a peer that did not come, or did not come back.
	ErrTimeout = failure.ErrTimeout
	// ErrConnectionLost reports a stream that was cut short, and so cannot resume.
	ErrConnectionLost = link.ErrLost
	// ErrRelayToken reports a relay that wants a token, or another one.
	ErrRelayToken = relay.ErrToken
	// ErrSSH reports that ssh failed.
	ErrSSH = ssh.ErrSSH
	// ErrLogin comes with ErrSSH if the host refused the user, or ssh the host's key.
	ErrLogin = ssh.ErrLogin
	// ErrNotInstalled reports that ssh logged in, but warp did not start.
	ErrNotInstalled = ssh.ErrNoWarp
	// ErrPeer reports that the other end stopped the transfer.
	ErrPeer = failure.ErrPeer
	// ErrIncomplete reports that some entries were left out and the rest arrived.
	// Options.File has named each, and the Summary is valid.
	ErrIncomplete = failure.ErrIncomplete
)

// Errors that may happen at either end. If it was the other, they come with ErrPeer.
var (
	// ErrNotFound reports a source that does not exist. It is fs.ErrNotExist.
	ErrNotFound = fs.ErrNotExist
	// ErrPermission reports a destination that may not be used. It is fs.ErrPermission.
	ErrPermission = fs.ErrPermission
	// ErrNoSpace reports a full disk, or an exceeded quota.
	ErrNoSpace = failure.ErrNoSpace
	// ErrDeclined reports that the receiver's user refused the transfer.
	ErrDeclined = failure.ErrDeclined
	// ErrMaxDelete reports a sync that has refused to start: it would delete more than MaxDelete allows, or its source is empty.
	ErrMaxDelete = failure.ErrMaxDelete
)

// ErrorKind returns the name under which the command's JSON reports an error, such as
// "no_space". It is "failed" for an error of no known kind, and "" for nil.
func ErrorKind(err error) string { return failure.Kind(err) }
