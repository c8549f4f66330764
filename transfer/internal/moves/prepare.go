package moves

import (
	"cmp"
	"context"
	"io/fs"
	"os"
	"slices"

	"github.com/warp/warp/protocol"
	"github.com/warp/warp/transfer/internal/gauge"
)

// A Tree is the destination, as it is just before the first offer.
type Tree struct {
	Top string
	// Locate returns where a path that the Finder has heard of is now.
	Locate func(path string) string
	// Skips reports whether an entry of a tree that was added is to be passed over.
	Skips func(path string, isDir bool) bool
	// ReadOnly says that no file in it will be replaced after all.
	ReadOnly bool
}

// Prepare indexes the candidates. What it cannot read is no candidate, and so is sent.
func (f *Finder) Prepare(ctx context.Context, tree Tree) {
	if len(f.wanted) == 0 || len(f.candidates)+len(f.trees) == 0 {
		return
	}
	var err error
	if f.root, err = os.OpenRoot(tree.Top); err != nil {
		return
	}
	for _, c := range f.candidates {
		c.path = tree.Locate(c.path)
	}
	f.candidates = slices.DeleteFunc(f.candidates, f.isUnwanted)
	for _, path := range f.trees {
		f.walk(ctx, tree, path)
	}
	// Open files take descriptors, and their space is not freed when they are replaced. The largest matter most.
	slices.SortStableFunc(f.candidates, func(a, b *Candidate) int { return cmp.Compare(b.size, a.size) })
	descriptors := maxOpenFiles()
	free, _ := gauge.FreeSpace(tree.Top)
	space := free / 2
	for _, c := range f.candidates {
		if c.replaced && !tree.ReadOnly {
			if descriptors == 0 || c.size > space || c.hold() != nil {
				continue
			}
			descriptors, space = descriptors-1, space-c.size
		}
		f.index(c)
	}
	f.wanted, f.candidates, f.trees = nil, nil, nil
}

// isUnwanted reports whether no file of the candidate's size is offered, other than at its own path.
func (f *Finder) isUnwanted(c *Candidate) bool {
	return f.wanted[c.size] == 0 || f.wanted[c.size] == 1 && c.sameSize
}

func (f *Finder) walk(ctx context.Context, tree Tree, path string) {
	root, err := f.root.OpenRoot(tree.Locate(path))
	if err == nil {
		defer root.Close()
		f.walkOpen(ctx, tree, root, path, protocol.MaxDepth)
	}
}

func (f *Finder) walkOpen(ctx context.Context, tree Tree, root *os.Root, dir string, depth int) {
	entries, _ := fs.ReadDir(root.FS(), ".")
	for _, entry := range entries {
		path := dir + "/" + entry.Name()
		if ctx.Err() != nil || tree.Skips(path, entry.IsDir()) {
			continue
		}
		if info, err := entry.Info(); err == nil && !entry.IsDir() && f.wanted[info.Size()] > 0 {
			f.Add(tree.Locate(path), info)
		}
		if entry.IsDir() && depth > 0 {
			if below, err := root.OpenRoot(entry.Name()); err == nil {
				f.walkOpen(ctx, tree, below, path, depth-1)
				below.Close()
			}
		}
	}
}

func (f *Finder) index(c *Candidate) {
	if c.replaced {
		c.retain()
		f.byPath[c.path] = c
	}
	for _, k := range c.keys() {
		if f.groups[k] == nil {
			f.groups[k] = &group{}
		}
		g := f.groups[k]
		g.count, g.unread = g.count+1, append(g.unread, c)
	}
}
