package receive

import "github.com/warp/warp/transfer/internal/session"

// A directory gets its mode and time after its entries.
type directory struct{ entry *entry }

func openDirectory(e *entry) error {
	plan, err := e.plan()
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
