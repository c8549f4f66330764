package receive

import (
	"fmt"
	"path/filepath"
	"strings"
	"time"

	"github.com/warp/warp/protocol"
	"github.com/warp/warp/transfer/internal/failure"
	"github.com/warp/warp/transfer/internal/session"
	"github.com/warp/warp/transfer/internal/stage"
	"github.com/warp/warp/transfer/internal/store"
)

// The destination is the parent of the top-level entries, and so the last to be committed.
type destination struct {
	session  *session.Session
	job      *Job
	comparer *comparer // nil unless this is a sync

	out      string       // where the entries are written: the job's Out, or its place in the stage
	store    *store.Store // nil for a stream, and for a sync that offers nothing
	stage    *stage.Stage // nil unless the transfer is atomic
	stagedIn string       // the name of Out, if the stage has all of that and not one name in it
}

// prepare makes the stage of an atomic transfer, and clears the way for a sync.
func (d *destination) prepare(names []string) error {
	if d.out = d.job.Out; d.job.Sync != nil {
		names = []string{d.job.Sync.Name}
	}
	if d.job.Options.Atomic && !d.session.Counts.DryRun.Load() {
		if err := d.openStage(names); err != nil {
			return err
		}
	}
	if d.comparer != nil {
		d.comparer.MoveAside(d.top())
	}
	return nil
}

// openStage stages the one name that arrives. Several can appear at once only as all of Out.
func (d *destination) openStage(names []string) error {
	path, err := Resolve(d.job.Out)
	if err != nil {
		return fmt.Errorf("cannot use %q as the destination: %w", d.job.Out, failure.Cause(err))
	}
	if len(names) == 1 {
		if !filepath.IsLocal(names[0]) || filepath.Base(names[0]) != names[0] {
			return fmt.Errorf("this system cannot hold the name %q", names[0])
		}
		path = filepath.Join(path, names[0])
	}
	if c := d.comparer; c != nil && !c.Differs() && c.Extras() == 0 {
		return stage.Discard(path)
	}
	if d.stage, err = stage.Open(d.session.Ctx, path); err != nil {
		return err
	}
	if d.out = filepath.Dir(d.stage.Path()); len(names) > 1 {
		d.out, d.stagedIn = d.stage.Path(), filepath.Base(path)+"/"
	}
	return nil
}

// top returns where a sync's tree is written.
func (d *destination) top() string { return filepath.Join(d.out, d.job.Sync.Name) }

func (d *destination) openStore() (err error) {
	options := store.Options{
		Overwrite: d.job.Options.Overwrite, DryRun: d.session.Counts.DryRun.Load() || d.job.Discard,
		Notify: d.session.Report.Notice, Waiting: d.session.Engine.WaitingForDisk,
	}
	options.Prefilled = d.stage != nil && d.stage.Resumes()
	if d.comparer != nil {
		options.Attributes, options.Shared = d.comparer.Attributes, d.comparer.Filter.Shared()
	}
	if d.store, err = store.New(d.out, options); err != nil {
		return fmt.Errorf("cannot use %q as the destination: %w", d.job.Out, failure.Cause(err))
	}
	return nil
}

func (d *destination) dir() *store.Dir {
	if d.store == nil {
		return nil
	}
	return d.store.Top
}

// plan decides what an entry needs, whose directory was not skipped.
func (d *destination) plan(e *entry) (*store.Plan, error) {
	if d.stage != nil && e.offer.Kind == protocol.File {
		if moved, replaced := d.stage.Resume(d.stagedIn+e.path(), e.offer, d.job.Options.Overwrite); moved {
			e.existed, e.adjusted = replaced, true // as the user sees it, in the old tree
			return e.parent.dir.Plan(e.offer)
		}
	}
	if d.comparer != nil && d.comparer.HasObstacles() {
		_, path, _ := strings.Cut(e.path(), "/")
		if free, conflict := d.comparer.Obstacle(path); conflict != nil {
			return nil, conflict
		} else if free {
			return e.parent.dir.PlanFree(e.offer), nil
		}
	}
	plan, err := e.parent.dir.Plan(e.offer)
	if err != nil || plan.Old == nil {
		return plan, err
	}
	e.existed = true
	// A sync also keeps the metadata of links, and counts a change of metadata.
	if d.comparer != nil && e.offer.Kind != protocol.Directory {
		e.adjusted = plan.ModeOrAttributesDiffer()
		if e.offer.Kind == protocol.Symlink && (e.adjusted || !plan.Old.ModTime().Equal(e.offer.ModTime)) {
			plan.Action = store.Replace
		}
	}
	return plan, nil
}

// commit puts everything on stable storage, and tells the sender. A sync deletes only after that,
// since a file that has moved must be stable under its new name first.
func (d *destination) commit(*session.Outcome) error {
	d.session.Counts.Syncing.Store(true)
	start := time.Now()
	if d.store != nil {
		if err := d.store.Sync(); err != nil {
			return fmt.Errorf("cannot flush %q to stable storage: %w", d.job.Out, failure.Cause(err))
		}
	}
	if d.comparer != nil {
		if err := d.comparer.finish(d.top()); err != nil {
			return err
		}
	}
	if err := d.publish(); err != nil {
		return err
	}
	engine, disk := d.session.Load.Delays()
	d.session.Stored.Store(true)
	d.session.Link.Send(&protocol.Done{Engine: engine, Disk: disk + time.Since(start)})
	return nil
}

// publish makes the staged tree appear, if it is whole.
func (d *destination) publish() error {
	if d.job.Options.Atomic && d.session.Counts.Skipped.Load() > 0 {
		return fmt.Errorf("some entries were left out, so --atomic leaves %q as it was; mend or exclude them, and run the command again", d.job.destination())
	}
	if d.stage == nil {
		d.putBack()
		return nil
	}
	if err := d.stage.Commit(); err != nil {
		return err
	}
	if err := d.stage.Remove(); err != nil {
		d.session.Notice(err.Error())
	}
	return nil
}

// putBack restores what a sync has moved aside and has not deleted.
func (d *destination) putBack() {
	if d.comparer != nil && d.stage == nil && d.out != "" {
		for _, path := range d.comparer.PutBack(d.top()) {
			d.session.Notice(fmt.Sprintf("something that was replaced is kept as %q, until a sync succeeds", path))
		}
	}
}

func (*destination) close() {}

// release comes once the session has ended.
func (d *destination) release() {
	if d.store != nil {
		d.store.Close()
	}
	if d.stage != nil {
		d.stage.Close()
	}
	if d.comparer != nil {
		d.comparer.Close()
	}
	if !d.session.Stored.Load() {
		d.putBack()
	}
}

// destination returns the path that the user has named.
func (j *Job) destination() string {
	if j.Sync != nil {
		return filepath.Join(j.Out, j.Sync.Name)
	}
	return j.Out
}
