package receive

import (
	"errors"

	"github.com/warp/warp/protocol"
	"github.com/warp/warp/transfer/internal/session"
)

// A symlink is made as it is offered.
type symlink struct{ status protocol.Status }

func makeSymlink(e *entry) error {
	plan, err := e.plan()
	if err != nil {
		return err
	}
	status, err := plan.Symlink()
	e.kind = symlink{status}
	return err
}

func (l symlink) commit(o *session.Outcome) error {
	o.Status = l.status
	return nil
}

func (symlink) close() {}

// A hardlink is made once its target has a result.
type hardlink struct {
	entry  *entry
	target *linkTarget
}

func (l hardlink) commit(o *session.Outcome) error {
	if !l.target.arrived {
		return errors.New("it is another name of " + l.target.path + ", which was left out")
	}
	o.Size, o.Hash = l.target.size, l.target.hash
	plan, err := l.entry.plan()
	if err != nil {
		return err
	}
	o.Status, err = plan.Hardlink(l.entry.top.session.Ctx, o.Path, l.target.path, l.target.hash)
	return err
}

func (hardlink) close() {}
