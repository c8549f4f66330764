package receive

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"

	"github.com/warp/warp/internal/filter"
	"github.com/warp/warp/protocol"
	"github.com/warp/warp/transfer/internal/attrs"
	"github.com/warp/warp/transfer/internal/failure"
	"github.com/warp/warp/transfer/internal/mirror"
	"github.com/warp/warp/transfer/internal/session"
	"github.com/warp/warp/transfer/internal/store"
)

// deletionsPerMessage keeps a Deleted with the longest paths within the limit on a message.
const deletionsPerMessage = 256

// A Sync is what a job needs to make one name in Out a mirror of the sender's tree.
type Sync struct {
	Name    string
	Options *session.SyncOptions
	Filter  *filter.Filter
}

// NewSyncJob returns the receiving half of a sync to path. If that is a link, it is followed.
func NewSyncJob(path string, options *session.SyncOptions, selection *filter.Filter) (*Job, error) {
	resolved, err := Resolve(path)
	if err != nil {
		return nil, fmt.Errorf("cannot use %q as the destination: %w", path, failure.Cause(err))
	}
	out, name := filepath.Split(resolved)
	if name == "" {
		return nil, failure.Usagef("%q is the root of the file system: name a directory below it", path)
	}
	own := &session.ReceiveOptions{Options: options.Options, Overwrite: true, Atomic: options.Atomic, Base: options.Base}
	return &Job{Options: own, Out: filepath.Clean(out), Sync: &Sync{name, options, selection}}, nil
}

// Resolve returns the absolute path without links at which path is, or would be made.
func Resolve(path string) (string, error) {
	resolved, err := filepath.EvalSymlinks(path)
	if clean := filepath.Clean(path); errors.Is(err, fs.ErrNotExist) && clean != filepath.Dir(clean) {
		resolved, err = Resolve(filepath.Dir(clean))
		return filepath.Join(resolved, filepath.Base(clean)), err
	}
	if err != nil || filepath.IsAbs(resolved) {
		return resolved, err
	}
	here, err := filepath.Abs(".")
	if err == nil {
		here, err = filepath.EvalSymlinks(here)
	}
	return filepath.Join(here, resolved), err
}

// A comparer answers the listings of a sync, and deletes what the source lacks.
type comparer struct {
	*mirror.Target
	session *session.Session
	names   []string // of the manifest
}

func newComparer(s *session.Session, job *Job, names []string) (*comparer, error) {
	if len(names) != 1 {
		return nil, failure.Violation("a sync of %d top-level names", len(names))
	}
	o, name := job.Sync.Options, job.Sync.Name
	target := mirror.NewTarget(filepath.Join(job.Out, name), mirror.Options{
		Verify: o.Verify, Delete: o.Delete, MaxDelete: o.MaxDelete, Atomic: o.Atomic, DryRun: s.Counts.DryRun.Load(),
		Filter: job.Sync.Filter, Attributes: &attrs.Writer{Options: attrs.Options{Owners: o.Owners, Xattrs: o.Xattrs}},
	}, func(a mirror.Assumed) { s.Record(a.Outcome(name)) })
	s.Report.Accepted()
	s.Counts.Checks.Add(1)
	return &comparer{target, s, names}, nil
}

// allowsBeforeAccept reports whether m may come while a sync compares, or ends one that has nothing to offer.
func (r *receiver) allowsBeforeAccept(m protocol.Message) bool {
	switch m.(type) {
	case *protocol.Listing, *protocol.Omit, *protocol.Total, *protocol.Bye:
		return r.destination.comparer != nil
	}
	return false
}

// compare answers a listing. After the last, the transfer of what differs begins.
func (r *receiver) compare(m *protocol.Listing) error {
	c := r.destination.comparer
	answer, err := c.Compare(r.session.Ctx, m)
	if err != nil {
		return err
	}
	if r.session.Link.Send(answer); !m.Last {
		return nil
	}
	r.session.Counts.Checks.Add(-1)
	r.session.Go(func() error {
		if c.Differs() {
			return r.accept(c.names)
		}
		if err := r.destination.prepare(c.names); err != nil {
			return err
		}
		return r.destination.commit(nil)
	})
	return nil
}

// finish deletes from the tree at top, if nothing was left out.
func (c *comparer) finish(top string) error {
	s, extras := c.session, c.Extras()
	for _, notice := range c.Attributes.Notices() {
		s.Notice(notice)
	}
	if s.Counts.Skipped.Load() > 0 {
		if extras > 0 {
			s.Notice(fmt.Sprintf("nothing was deleted, since some entries were left out; mend or exclude those, and sync again to delete the %d that the source lacks", extras))
		}
		return nil
	}
	batch := &protocol.Deleted{}
	send := func() {
		s.Link.SendInTurn(s.Ctx, batch)
		batch.Entries = batch.Entries[:0]
	}
	err := c.Remove(s.Ctx, top, func(d protocol.Deletion) {
		s.RecordDeletion(d)
		if batch.Entries = append(batch.Entries, d); len(batch.Entries) == deletionsPerMessage {
			send()
		}
	})
	if len(batch.Entries) > 0 {
		send()
	}
	if err != nil || c.DryRun || !c.Unflushed() {
		return err
	}
	if err := store.FlushVolume(top); err != nil {
		return fmt.Errorf("cannot flush %q to stable storage: %w", top, failure.Cause(err))
	}
	return nil
}
