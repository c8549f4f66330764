package mirror

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"

	"github.com/warp/warp/protocol"
	"github.com/warp/warp/transfer/internal/failure"
	"github.com/warp/warp/transfer/internal/store"
)

// An extra is an entry that the source lacks. Extras come from the receiver's own scan, never
// from a name that the peer gives.
type extra struct {
	path   string
	size   int64
	spared bool // it is a directory that holds something which stays
	state  bool // it is warp's own, and goes without a word
}

// addExtra takes the scanner's current entry, which is to be deleted if that is allowed.
func (t *Target) addExtra(f *found, allowed bool) {
	for n := len(t.extraDirs); n > 0 && !t.holds(t.extraDirs[n-1], f); n-- {
		t.extraDirs = t.extraDirs[:n-1]
	}
	t.noteExtra(f, allowed)
	inExtra, state := len(t.extraDirs) > 0, store.IsState(f.name) && !f.isDir()
	switch {
	case !allowed || state && !inExtra: // the transfer may resume from it
		t.scanner.skip()
	case !state && f.excluded:
		for _, dir := range t.extraDirs {
			t.extras[dir].spared = true
		}
	case f.isDir():
		t.extraDirs = append(t.extraDirs, len(t.extras))
		t.extras = append(t.extras, extra{path: f.path})
	case f.info != nil && f.info.Mode().IsRegular():
		t.extras = append(t.extras, extra{path: f.path, size: f.info.Size(), state: state})
	default:
		t.extras = append(t.extras, extra{path: f.path, state: state})
	}
}

// holds reports whether f lies below the extra with the given index.
func (t *Target) holds(index int, f *found) bool {
	dir := t.extras[index].path
	return len(f.path) > len(dir) && f.path[len(dir)] == '/' && f.path[:len(dir)] == dir
}

// planDeletion drops the extras that stay, and checks the count of the others.
func (t *Target) planDeletion() error {
	t.extras = slices.DeleteFunc(t.extras, func(e extra) bool {
		if _, found := t.obstacles[e.path]; found && e.spared {
			t.obstacles[e.path] = obstacle{conflict: errSpared}
		}
		return e.spared || t.isRespelled(e.path)
	})
	switch count := t.Extras(); {
	case t.MaxDelete != nil && count > *t.MaxDelete:
		return fmt.Errorf("%w: %d, where --max-delete allows %d; nothing was copied or deleted", failure.ErrMaxDelete, count, *t.MaxDelete)
	case t.MaxDelete == nil && t.listed == 1 && t.Delete && count > 0:
		return fmt.Errorf("%w: the source is empty, as it would be if it were not mounted; to delete everything all the same, give --max-delete %d", failure.ErrMaxDelete, count)
	}
	return nil
}

// Extras returns how many entries Remove would report.
func (t *Target) Extras() (count int64) {
	for _, e := range t.extras {
		if !e.state {
			count++
		}
	}
	return count
}

// Remove deletes the extras from the tree at top, reports each, and flushes the directories.
// The caller has seen the whole transfer succeed.
func (t *Target) Remove(ctx context.Context, top string, report func(protocol.Deletion)) error {
	dirs := dirStack{top: top}
	defer dirs.close()
	for _, e := range slices.Backward(t.extras) {
		if ctx.Err() != nil {
			return ctx.Err()
		}
		deletion := protocol.Deletion{Path: e.path, Size: e.size}
		if !t.DryRun {
			if err := dirs.remove(t.movedPath(e.path)); err != nil && !errors.Is(err, fs.ErrNotExist) {
				deletion.Reason = "it cannot be deleted: " + failure.Cause(err).Error()
			}
		}
		if !e.state {
			report(deletion)
		}
	}
	return dirs.flush()
}
