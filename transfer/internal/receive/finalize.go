package receive

import (
	"context"
	"errors"
	"fmt"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/warp/warp/protocol"
	"github.com/warp/warp/transfer/internal/failure"
	"github.com/warp/warp/transfer/internal/session"
	"github.com/warp/warp/transfer/internal/store"
)

// parallelCommits lets flushes and copies from old files overlap.
const parallelCommits = 8

// A finalizer ends each entry that nothing refers to any more.
type finalizer struct {
	session *session.Session
	job     *Job
	entries *table
	queue   *session.Queue[*entry]
}

func newFinalizer(s *session.Session, job *Job, entries *table) *finalizer {
	return &finalizer{s, job, entries, session.NewQueue[*entry]()}
}

// release drops a reference. It does not wait: if that was the last, run finalizes the entry.
func (f *finalizer) release(e *entry) {
	if e.unref() {
		f.queue.Push(e)
	}
}

func (f *finalizer) run() error {
	var workers errgroup.Group
	workers.SetLimit(parallelCommits)
	err := f.queue.Drain(f.session.Ctx, func(e *entry) error {
		workers.Go(func() error {
			f.session.End(f.finalize(e))
			return nil
		})
		return f.session.Ctx.Err()
	}, nil)
	return errors.Join(err, workers.Wait())
}

// finalize commits an entry, reports how it ended to the user and to the sender,
// and lets whatever waited for it go on.
func (f *finalizer) finalize(e *entry) error {
	if e.parent == nil { // the destination has no result
		return e.kind.commit(nil)
	}
	o, err := f.commit(e)
	if err != nil {
		return err
	}
	e.close()
	if slide, ok := e.kind.(*slide); !ok || !slide.reportedElsewhere(o) {
		f.session.Record(o)
	}
	result := &protocol.Result{Entry: e.id, Status: o.Status, Reason: o.Reason, Change: o.Change}
	for _, hardlink := range f.entries.remove(e, o, func() { f.session.Link.Send(result) }) {
		f.release(hardlink)
	}
	if !o.Status.Arrived() {
		e.parent.markIncomplete()
	}
	f.release(e.parent)
	return nil
}

// commit verifies and commits an entry unless it was skipped. Its error ends the transfer.
func (f *finalizer) commit(e *entry) (session.Outcome, error) {
	defer f.session.Load.Disk.Since(time.Now())
	o, c := session.Outcome{Path: e.path(), Kind: e.offer.Kind, Size: e.offer.Size, Target: e.offer.Target}, e.content
	if c != nil && c.end != nil {
		o.Size, o.Hash = c.end.Size, c.end.Hash
	}
	if e.status.Arrived() {
		var err error
		if c == nil || c.verified() {
			err = e.kind.commit(&o)
		} else {
			c.sink.Discard()
			if file, ok := e.kind.(*file); ok {
				err = file.store.CheckOld()
			}
			if err == nil {
				return o, fmt.Errorf("%q does not have the hash that its sender computed, so it was not kept; suspect faulty memory at either end", o.Path)
			}
		}
		if err := f.skipOnError(e, err); err != nil {
			return o, err
		}
	}
	if !e.status.Arrived() {
		o.Status, o.Reason = e.status, e.reason
	} else if o.Change == protocol.NoChange {
		o.Change = e.change(o.Status)
	}
	return o, nil
}

// skipOnError skips an entry that the store has failed on. It returns the errors that must
// end the whole transfer instead.
func (f *finalizer) skipOnError(e *entry, err error) error {
	switch {
	case err == nil:
	case errors.Is(err, context.Canceled): // the next session takes the entry up
		return err
	case f.job.Options.Stream != nil:
		return outputError(err)
	case store.Fatal(err):
		return fmt.Errorf("cannot write %q in %q: %w; finished files stay, and running both commands again resumes", e.path(), f.job.Out, failure.Cause(err))
	case errors.Is(err, store.ErrConflict):
		e.skip(protocol.Conflict, err.Error())
	default:
		e.skip(protocol.Skipped, "the receiver cannot store it: "+failure.Cause(err).Error())
	}
	return nil
}
