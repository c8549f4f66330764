package mirror

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"time"

	"github.com/warp/warp/internal/filter"
	"github.com/warp/warp/protocol"
	"github.com/warp/warp/transfer/internal/attrs"
	"github.com/warp/warp/transfer/internal/failure"
	"github.com/warp/warp/transfer/internal/moves"
	"github.com/warp/warp/transfer/internal/store"
)

// Options are the receiver's own. No message from the peer can change them.
type Options struct {
	Verify     bool // every file is wanted, to be compared by content
	Delete     bool
	MaxDelete  *int64
	DryRun     bool
	Atomic     bool // the tree that is compared must not change
	Filter     *filter.Filter
	Attributes *attrs.Writer
}

// A Target is the tree that one session makes a mirror of the source. Its methods run one at a
// time, but for Obstacle, which may run alongside itself.
type Target struct {
	Options
	scanner    scanner
	classifier classifier
	peeked     *found  // the scanner's entry, if it has not been dealt with
	levels     []level // the listed directories that entries may still come in

	began            time.Time
	listed, linkCost int
	finished         bool
	differs          bool
	unflushed        bool
	timeSteps        map[uint64]time.Duration // by device

	moves     *moves.Finder
	extras    []extra
	extraDirs []int               // those of the extras that the scanner is in
	obstacles map[string]obstacle // by the path that the source needs
	respelled map[string]string   // paths, and the name that the source has for each
}

// A level is a listed directory.
type level struct {
	path     string
	previous string   // the name listed last
	names    []string // that the target has in it
	unlisted []string // those of names that the source lacks
	aliases  []string // listed names that the file system takes for one of names
}

// NewTarget returns the target at path, which tells assume of each entry that need not be offered.
func NewTarget(path string, options Options, assume func(Assumed)) *Target {
	t := &Target{
		Options: options, scanner: scanner{top: path, filter: options.Filter}, began: time.Now(),
		moves:     moves.NewFinder(),
		timeSteps: map[uint64]time.Duration{}, obstacles: map[string]obstacle{}, respelled: map[string]string{},
	}
	t.classifier = classifier{assume: assume, want: func(_ string, _ protocol.Kind, size int64) {
		t.differs = true
		t.moves.Want(size)
	}}
	return t
}

// Close releases what the target holds open.
func (t *Target) Close() {
	t.scanner.close()
	t.moves.Close()
}

// Differs reports whether any entry is wanted.
func (t *Target) Differs() bool { return t.differs }

// Unflushed reports whether an assumed file has changed so lately that it may not be on stable storage.
func (t *Target) Unflushed() bool { return t.unflushed }

// Compare answers a listing. With the last one it fails if more would be deleted than is allowed.
func (t *Target) Compare(ctx context.Context, m *protocol.Listing) (*protocol.Compared, error) {
	if t.finished || m.Last && t.listed+len(m.Entries) == 0 {
		return nil, failure.Violation("a listing out of turn")
	}
	answer := &protocol.Compared{}
	for i := range m.Entries {
		verdict, err := t.compare(ctx, &m.Entries[i])
		if err != nil {
			return nil, err
		}
		if last := len(answer.Runs) - 1; last >= 0 && answer.Runs[last].Verdict == verdict {
			answer.Runs[last].Count++
		} else {
			answer.Runs = append(answer.Runs, protocol.Run{Verdict: verdict, Count: 1})
		}
	}
	if t.finished = m.Last; !t.finished {
		return answer, nil
	}
	if _, err := t.seek(ctx, 0, ""); err != nil {
		return nil, err
	}
	t.leave(0)
	t.classifier.finish()
	return answer, t.planDeletion()
}

func (t *Target) compare(ctx context.Context, e *protocol.Listed) (verdict protocol.Verdict, err error) {
	var path string
	var f *found
	if t.listed++; t.listed == 1 && e.Depth == 0 {
		f, err = t.top(e)
	} else {
		path, f, err = t.below(ctx, e)
	}
	if err != nil {
		return 0, err
	}
	if e.Group != 0 {
		t.linkCost += protocol.LinkCost(path)
		if e.Kind != protocol.File || e.Group > uint64(len(t.classifier.groups)+1) || t.linkCost > protocol.MaxLinkedBytes {
			return 0, failure.Violation("%q is listed among impossible hard links", path)
		}
	}
	t.Attributes.Expect(e.Attributes)
	inside := level{path: path}
	switch verdict = protocol.Wanted; {
	case f == nil:
	case e.Partial || f.info == nil:
		t.scanner.skip()
	case f.isDir() != (e.Kind == protocol.Directory):
		t.obstruct(f)
	case f.isDir():
		// Offering a directory has its old resume state deleted.
		if inside.names = f.names; !f.partial && !slices.ContainsFunc(f.names, store.IsState) {
			verdict = t.compareEntry(e, f)
		}
	default:
		verdict = t.compareEntry(e, f)
		t.noteReplaced(e, f, verdict)
	}
	if e.Kind == protocol.Directory && !e.Partial {
		t.levels = append(t.levels, inside)
	}
	t.classifier.add(path, e, verdict)
	return verdict, nil
}

// top starts the scan. It refuses to turn the whole destination into another kind of entry.
func (t *Target) top(e *protocol.Listed) (*found, error) {
	f, err := t.scanner.start()
	switch path := t.scanner.top; {
	case errors.Is(err, fs.ErrNotExist):
		return nil, nil
	case f == nil:
		return nil, fmt.Errorf("cannot use %q as the destination: %w", path, failure.Cause(err))
	case f.isDir() && e.Kind != protocol.Directory:
		return nil, fmt.Errorf("the source is a file, but %q is a directory: add the name that the file is to have in it", path)
	case !f.isDir() && e.Kind == protocol.Directory:
		return nil, fmt.Errorf("the source is a directory, but %q is none: remove it, or name another destination", path)
	}
	return f, nil
}

// below returns the path of an entry below the top, and what has that path in the target.
func (t *Target) below(ctx context.Context, e *protocol.Listed) (path string, f *found, err error) {
	if e.Depth == 0 || e.Depth > len(t.levels) || e.Name <= t.levels[e.Depth-1].previous {
		return "", nil, failure.Violation("%q is listed out of order", e.Name)
	}
	if f, err = t.seek(ctx, e.Depth, e.Name); err != nil {
		return "", nil, err
	}
	t.leave(e.Depth)
	dir := &t.levels[e.Depth-1]
	if dir.previous = e.Name; f != nil {
		return f.path, f, nil
	}
	path = join(dir.path, e.Name)
	t.lookForAlias(dir, path)
	return path, nil, nil
}

// seek moves the scanner to a name in the listed directory above depth, and returns its entry if
// the target has one. What it passes on the way, the source lacks.
func (t *Target) seek(ctx context.Context, depth int, name string) (*found, error) {
	for ctx.Err() == nil {
		if t.peeked == nil {
			t.peeked = t.scanner.next()
		}
		f := t.peeked
		if f == nil || f.depth < depth || f.depth == depth && f.name > name {
			return nil, nil
		}
		if t.peeked = nil; f.depth == depth && f.name == name {
			return f, nil
		}
		if above, _ := split(f.path); f.depth <= len(t.levels) && t.levels[f.depth-1].path == above {
			dir := &t.levels[f.depth-1]
			dir.unlisted = append(dir.unlisted, f.name)
		}
		t.addExtra(f, t.Delete || isAside(f) && !t.Filter.Shared())
	}
	return nil, ctx.Err()
}

// leave keeps the first depth levels.
func (t *Target) leave(depth int) {
	for len(t.levels) > depth {
		t.resolveAliases(&t.levels[len(t.levels)-1])
		t.levels = t.levels[:len(t.levels)-1]
	}
}
