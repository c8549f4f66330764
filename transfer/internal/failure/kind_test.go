package failure

import (
	"errors"
	"fmt"
	"io/fs"
	"syscall"
	"testing"

	"github.com/warp/warp/internal/ssh"
)

func TestKindsHereAndAtTheOtherEnd(t *testing.T) {
	for _, c := range []struct {
		err         error
		here, there string
	}{
		{&fs.PathError{Op: "write", Err: syscall.ENOSPC}, "no_space", "no_space"},
		{fmt.Errorf("closing: %w", syscall.EDQUOT), "no_space", "no_space"},
		{syscall.ENOENT, "not_found", "not_found"},
		{syscall.EACCES, "permission", "permission"},
		{ErrDeclined, "declined", "declined"},
		{Usage(syscall.ENOENT), "usage", "peer"},
		{fmt.Errorf("%w: %w", ssh.ErrSSH, ssh.ErrLogin), "login", "peer"},
		{fmt.Errorf("%w: %w", ErrTimeout, ssh.ErrSSH), "timeout", "peer"},
		{errors.New("anything else"), "failed", "peer"},
	} {
		there := FromPeer(fmt.Errorf("%w: %s", ErrPeer, c.err.Error()), Kind(c.err))
		if Kind(c.err) != c.here || Kind(there) != c.there || !errors.Is(there, ErrPeer) {
			t.Errorf("%v is %s here, and %s there", c.err, Kind(c.err), Kind(there))
		}
	}
}
