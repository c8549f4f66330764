package mirror

import (
	"context"

	"github.com/warp/warp/protocol"
	"github.com/warp/warp/transfer/internal/moves"
	"github.com/warp/warp/transfer/internal/store"
)

// noteExtra makes an entry that the source lacks a place where a moved file may be found.
// entered says whether the scan will go on into it, if it is a directory.
func (t *Target) noteExtra(f *found, entered bool) {
	switch {
	case f.info == nil || t.skipsMoves(f.path, f.isDir()):
	case !f.isDir():
		t.moves.Add(f.path, f.info)
	case !entered:
		t.moves.AddTree(f.path)
	}
}

// noteReplaced does the same for an entry that is no directory, and has the name of a listed one.
func (t *Target) noteReplaced(e *protocol.Listed, f *found, verdict protocol.Verdict) {
	// With Verify every file is wanted. Those that look unchanged are left out unless they are large.
	unchanged := f.info.Size() == e.Size && e.Size < protocol.ChunkSize && f.info.ModTime().Equal(e.ModTime)
	// A file that has gained a name is offered under all its names, whatever the verdict on this one.
	if verdict == protocol.Wanted && !unchanged || e.Group != 0 {
		t.moves.AddReplaced(f.path, f.info, e.Size)
	}
}

func (t *Target) skipsMoves(path string, isDir bool) bool {
	_, name := split(path)
	return store.IsState(name) || t.Filter.Excludes(path, isDir)
}

// Moves returns the finder of moved files in the tree at top. It comes after MoveAside, and lasts until Close.
func (t *Target) Moves(ctx context.Context, top string) *moves.Finder {
	tree := moves.Tree{Top: top, Locate: t.movedPath, Skips: t.skipsMoves, ReadOnly: t.Atomic}
	if t.Atomic || t.DryRun { // the tree that was compared stays as it is
		tree.Top, tree.Locate = t.scanner.top, func(path string) string { return path }
	}
	t.moves.Prepare(ctx, tree)
	return t.moves
}
