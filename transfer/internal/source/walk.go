package source

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"time"

	"github.com/warp/warp/internal/filter"
	"github.com/warp/warp/protocol"
	"github.com/warp/warp/transfer/internal/stamp"
)

// namesPerRead lets a directory of any size start at once, in bounded memory.
const namesPerRead = 1024

// ErrDestination is the Problem of a directory that the receiver is writing into.
var ErrDestination = errors.New("it is the destination of this transfer; receive elsewhere, or --exclude it")

// An Entry is something found in the tree: an offer to make, or a Problem.
type Entry struct {
	protocol.Offer
	Path    string // where it arrives, with slashes
	File    *File  // for the kind File
	Problem error  // why it cannot be offered
}

type walker struct {
	*Tree
	yield      func(*Entry) bool
	ancestors  []fs.FileInfo
	offers     uint64
	firstName  map[stamp.ID]uint64 // the entry under which a file with several names was offered
	linkCost   int
	substitute Substitute
	stopped    bool // by a substitute's offer
}

// Into returns the tree as it is sent to one destination, which may lie inside it.
func (t *Tree) Into(destination protocol.Place) *Tree {
	tree := *t
	tree.destination = destination
	return &tree
}

// Walk yields the entries depth first, in the order of their numbers.
func (t *Tree) Walk(yield func(*Entry) bool) {
	if t.sample != nil {
		slices.Values(t.sample)(yield)
		return
	}
	t.walk(nil, yield)
}

func (t *Tree) walk(substitute Substitute, yield func(*Entry) bool) {
	w := &walker{Tree: t, yield: yield, substitute: substitute, firstName: map[stamp.ID]uint64{}}
	for _, root := range t.roots {
		var more bool
		if root.path == StreamPath {
			more = w.offer(&Entry{Path: root.name, Offer: protocol.Offer{Kind: protocol.Stream, Name: root.name, Mode: 0o644, ModTime: time.Now()}})
		} else {
			more = w.visit(root.path, root.name, root.name)
		}
		if !more {
			return
		}
	}
	for _, path := range t.Filter.Missing() {
		if !w.omit(path, filter.ErrMissing) {
			return
		}
	}
}

func (w *walker) offer(e *Entry) bool {
	w.offers++
	return w.yield(e)
}

func (w *walker) omit(path string, problem error) bool {
	return w.yield(&Entry{Path: path, Problem: problem})
}

// visit walks the file at local, which arrives at path. It returns false to stop the walk.
func (w *walker) visit(local, path, name string) bool {
	info, err := lstat(local)
	if err == nil && w.followLinks && IsLink(local, info) {
		// A link that leads nowhere, or back up, stays a link.
		if target, err := stat(local); err == nil && !w.isAncestor(target) {
			info = target
		}
	}
	if w.excludes(path, err == nil && info.IsDir()) {
		return true
	}
	if err != nil {
		return w.omit(path, err)
	}
	if len(w.ancestors) > protocol.MaxDepth {
		return w.omit(path, fmt.Errorf("more than %d directories deep", protocol.MaxDepth))
	}
	e := &Entry{Path: path, Offer: protocol.Offer{Depth: len(w.ancestors), Name: name, ModTime: info.ModTime(), Mode: ModeBits(info)}}
	if w.part != nil {
		if e.Mode, e.Attributes, err = w.part.Describe(local, info); err != nil {
			return w.omit(path, err)
		}
	}
	switch {
	case info.IsDir():
		return w.visitDirectory(e, local, info)
	case IsLink(local, info):
		e.Kind = protocol.Symlink
		if e.Target, err = Readlink(local); err != nil {
			return w.omit(path, err)
		}
	case !info.Mode().IsRegular():
		return w.omit(path, errors.New("a device, pipe or socket has no content to copy"))
	case info.Size() > protocol.MaxFileSize:
		return w.omit(path, errors.New("larger than 1 PiB"))
	case w.substituted(e, local, info):
		return !w.stopped
	default:
		w.describeFile(e, local, stamp.Of(info))
	}
	return w.offer(e)
}

func (w *walker) describeFile(e *Entry, local string, s stamp.Stamp) {
	e.Size = s.Size
	if first, ok := w.firstName[s.ID]; ok {
		e.Kind, e.LinkTo = protocol.Hardlink, first
		return
	}
	e.Sparse, e.File = s.Sparse, &File{path: local, stamp: s, growing: w.growing}
	if cost := protocol.LinkCost(e.Path); s.Links > 1 && w.linkCost+cost <= protocol.MaxLinkedBytes {
		w.linkCost += cost
		w.firstName[s.ID], e.Linked = w.offers, true
	}
}

func (w *walker) isAncestor(info fs.FileInfo) bool {
	return info.IsDir() && slices.ContainsFunc(w.ancestors, func(a fs.FileInfo) bool { return os.SameFile(a, info) })
}

func (w *walker) visitDirectory(e *Entry, local string, info fs.FileInfo) bool {
	if w.isAncestor(info) {
		return w.omit(e.Path, errors.New("the directory contains itself"))
	}
	if stamp.IsAt(w.destination, local, info) {
		return w.omit(e.Path, ErrDestination)
	}
	dir, err := open(local)
	if err != nil {
		return w.omit(e.Path, err)
	}
	defer dir.Close()
	if e.Kind = protocol.Directory; !w.offer(e) {
		return false
	}
	w.ancestors = append(w.ancestors, info)
	defer func() { w.ancestors = w.ancestors[:len(w.ancestors)-1] }()
	for read := w.namesIn(dir, e.Path); ; {
		names, err := read()
		for _, name := range names {
			if !w.visit(local+string(os.PathSeparator)+name, e.Path+"/"+name, name) {
				return false
			}
		}
		if errors.Is(err, io.EOF) {
			return true
		}
		if err != nil {
			return w.omit(e.Path, err)
		}
	}
}
