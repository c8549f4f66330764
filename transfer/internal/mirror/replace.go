package mirror

import (
	"crypto/rand"
	"fmt"
	"os"
	"regexp"
	"syscall"

	"github.com/warp/warp/transfer/internal/failure"
	"github.com/warp/warp/transfer/internal/store"
)

// No rename puts a directory in the place of a file, or a file in that of a directory. The old
// entry therefore moves aside, and is deleted with the others once the transfer has succeeded.

const (
	errNeedsDelete = store.Conflict("a directory has this name at the destination; --delete replaces it")
	errCollision   = store.Conflict("the destination takes it for another name that the source has, as where letter case is ignored")
	errSpared      = store.Conflict("what has this name at the destination is excluded or unreadable, or holds something that is")
)

var asideName = regexp.MustCompile(`^\.warp-[A-Z2-7]{26}\.old$`)

// An obstacle has a name that the source needs for an entry of another kind.
type obstacle struct {
	conflict error  // why it stays
	aside    string // the name that it moves to otherwise
}

// replaceable reports whether f may be replaced without --delete.
func replaceable(f *found) bool {
	return !f.isDir() || len(f.names) == 0
}

// isAside reports whether an interrupted sync has replaced f, and not yet removed it.
func isAside(f *found) bool {
	return f.name[0] == '.' && asideName.MatchString(f.name) && replaceable(f)
}

func (t *Target) obstruct(f *found) {
	o := obstacle{aside: ".warp-" + rand.Text() + ".old"}
	switch {
	case f.excluded || f.partial:
		o.conflict = errSpared
	case t.Filter.Shared():
		o.conflict = errShared
	case !t.Delete && !replaceable(f):
		o.conflict = errNeedsDelete
	}
	t.obstacles[f.path] = o
	t.addExtra(f, o.conflict == nil)
}

// HasObstacles reports whether Obstacle has anything to tell.
func (t *Target) HasObstacles() bool { return len(t.obstacles) > 0 }

// Obstacle returns the conflict that keeps an offered entry from its path, if there is one.
// Otherwise it reports whether a dry run is to treat the path as free.
func (t *Target) Obstacle(path string) (free bool, conflict error) {
	o, found := t.obstacles[path]
	return found && t.DryRun, o.conflict
}

// MoveAside moves the obstacles aside in the tree at top, which is the target or a copy of it.
func (t *Target) MoveAside(top string) {
	if t.DryRun {
		return
	}
	dirs := dirStack{top: top}
	defer dirs.close()
	for path, name := range t.respelled {
		// Package os would refuse, since a directory has the new name. If this fails, the old name serves.
		dir, _ := split(path)
		_ = syscall.Rename(local(top, path), local(top, join(dir, name)))
	}
	for path, o := range t.obstacles {
		if o.conflict != nil {
			continue
		}
		if err := dirs.rename(path, o.aside); err != nil {
			t.obstacles[path] = obstacle{conflict: fmt.Errorf("what has its name cannot be moved: %w", failure.Cause(err))}
		}
	}
}

// PutBack undoes MoveAside where nothing has taken the name, for a transfer that has not
// succeeded. It returns the paths of what stays aside.
func (t *Target) PutBack(top string) (aside []string) {
	dirs := dirStack{top: top}
	defer dirs.close()
	for path, o := range t.obstacles {
		dir, name := split(path)
		if _, err := os.Lstat(local(top, join(dir, o.aside))); o.conflict != nil || err != nil {
			continue
		}
		if _, err := os.Lstat(local(top, path)); err == nil || dirs.rename(join(dir, o.aside), name) != nil {
			aside = append(aside, join(dir, o.aside))
		}
	}
	return aside
}

// movedPath returns where path is once MoveAside has run.
func (t *Target) movedPath(path string) string {
	for above := path; above != "" && len(t.obstacles) > 0; above, _ = split(above) {
		if o, found := t.obstacles[above]; found {
			dir, _ := split(above)
			return join(dir, o.aside) + path[len(above):]
		}
	}
	return path
}
