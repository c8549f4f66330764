package warp

import "github.com/warp/warp/transfer"

// Errors that errors.Is can tell apart. A context that ends gives its own error.
var (
	// ErrUsage reports options or paths that cannot work.
	ErrUsage = transfer.ErrUsage
	// ErrWrongCode reports that the two ends hold different codes.
	ErrWrongCode = transfer.ErrWrongCode
	// ErrCodeInUse reports a peer that is already serving another holder of the code.
	ErrCodeInUse = transfer.ErrCodeInUse
	// ErrTimeout reports a peer that did not come, or did not come back.
	ErrTimeout = transfer.ErrTimeout
	// ErrConnectionLost reports a stream that was cut short, and so cannot resume.
	ErrConnectionLost = transfer.ErrConnectionLost
	// ErrRelayToken reports a relay that wants a token, or another one.
	ErrRelayToken = transfer.ErrRelayToken
	// ErrSSH reports that ssh failed.
	ErrSSH = transfer.ErrSSH
	// ErrLogin comes with ErrSSH if the host refused the user, or ssh the host's key.
	ErrLogin = transfer.ErrLogin
	// ErrNotInstalled reports that ssh logged in, but warp did not start.
	ErrNotInstalled = transfer.ErrNotInstalled
	// ErrPeer reports that the other end stopped the transfer.
	ErrPeer = transfer.ErrPeer
	// ErrIncomplete reports that some entries were left out and the rest arrived.
	// Options.File has named each, and the Summary is valid.
	ErrIncomplete = transfer.ErrIncomplete
)

// Errors that may happen at either end. If it was the other, they come with ErrPeer.
var (
	// ErrNotFound reports a source that does not exist. It is fs.ErrNotExist.
	ErrNotFound = transfer.ErrNotFound
	// ErrPermission reports a destination that may not be used. It is fs.ErrPermission.
	ErrPermission = transfer.ErrPermission
	// ErrNoSpace reports a full disk, or an exceeded quota.
	ErrNoSpace = transfer.ErrNoSpace
	// ErrDeclined reports that the receiver's user refused the transfer.
	ErrDeclined = transfer.ErrDeclined
	// ErrMaxDelete reports a sync that has refused to start: it would delete more than MaxDelete allows, or its source is empty.
	ErrMaxDelete = transfer.ErrMaxDelete
)

// ErrorKind returns the name under which the command's JSON reports an error, such as
// "no_space". It is "failed" for an error of no known kind, and "" for nil.
func ErrorKind(err error) string { return transfer.ErrorKind(err) }
