package receive

import (
	"fmt"
	"time"

	"github.com/warp/warp/protocol"
	"github.com/warp/warp/transfer/internal/failure"
	"github.com/warp/warp/transfer/internal/session"
	"github.com/warp/warp/transfer/internal/store"
)

// A directory gets its mode and time after its entries.
type directory struct{ entry *entry }

func openDirectory(e *entry) error {
	plan, err := e.parent.dir.Plan(e.offer)
	if err != nil {
		return err
	}
	if e.dir, err = plan.Directory(); err == nil {
		e.kind = directory{e}
	}
	return err
}

func (d directory) commit(*session.Outcome) error { return d.entry.dir.Finish(!d.entry.incomplete) }
func (d directory) close()                        { d.entry.dir.Close() }

// The destination is the parent of the top-level entries, and so the last to be committed.
type destination struct {
	session *session.Session
	out     string
	store   *store.Store // nil for a stream
}

func (d *destination) dir() *store.Dir {
	if d.store == nil {
		return nil
	}
	return d.store.Top
}

// commit puts everything on stable storage, and tells the sender.
func (d *destination) commit(*session.Outcome) error {
	d.session.Counts.Syncing.Store(true)
	start := time.Now()
	if d.store != nil {
		if err := d.store.Sync(); err != nil {
			return fmt.Errorf("cannot flush %q to stable storage: %w", d.out, failure.Cause(err))
		}
	}
	engine, disk := d.session.Load.Delays()
	d.session.Stored.Store(true)
	d.session.Link.Send(&protocol.Done{Engine: engine, Disk: disk + time.Since(start)})
	return nil
}

func (*destination) close() {}
