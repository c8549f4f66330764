package mirror

import (
	"errors"
	"io/fs"
	"os"
	"runtime"
	"slices"
	"sync"

	"github.com/warp/warp/internal/filter"
	"github.com/warp/warp/protocol"
)

const (
	statBatch    = 1024 // names that are examined at once, which bounds the memory of a large directory
	statsPerTask = 64
)

var errNotEntered = errors.New("the directory contains itself, or lies too deep")

// A found entry is one step of a scan.
type found struct {
	path, name string
	depth      int
	info       fs.FileInfo // nil if it cannot be examined
	names      []string    // of a directory, sorted
	excluded   bool
	partial    bool // it cannot be examined, it is a directory that cannot be read, or a link that cannot be followed
}

func (f *found) isDir() bool { return f.info != nil && f.info.IsDir() }

// A scanner walks a tree depth first, and each directory in the order of its names' bytes.
// It enters no directory that is excluded or partial.
type scanner struct {
	top         string
	filter      *filter.Filter
	followLinks bool

	open    []*openDir
	spare   []slot // of the directory that was left last
	current found  // is reused, so that a step allocates little
}

type openDir struct {
	handle
	path     string
	info     fs.FileInfo
	names    []string // yet to be visited
	examined []slot   // the first of those
	slots    []slot   // are reused by each batch
}

// start returns the top of the tree. Like next's, the result lasts until the next step.
func (s *scanner) start() (*found, error) {
	info, err := os.Stat(s.top)
	if err != nil {
		return nil, err
	}
	if s.current = (found{info: info}); info.IsDir() {
		err = s.enter(openPath(s.top))
	}
	return &s.current, err
}

// next returns nil after the last entry.
func (s *scanner) next() *found {
	for len(s.open) > 0 && len(s.open[len(s.open)-1].names) == 0 {
		s.leave()
	}
	if len(s.open) == 0 {
		return nil
	}
	dir, f := s.open[len(s.open)-1], &s.current
	if len(dir.examined) == 0 {
		dir.examine()
	}
	*f = found{path: join(dir.path, dir.names[0]), name: dir.names[0], depth: len(s.open), info: dir.examined[0].info()}
	dir.names, dir.examined = dir.names[1:], dir.examined[1:]
	f.partial = f.info == nil || f.depth > protocol.MaxDepth
	followed := s.followLinks && !f.partial && f.info.Mode()&fs.ModeSymlink != 0 && s.follow(f)
	switch f.excluded = s.filter.Excludes(f.path, f.isDir()); {
	case f.excluded || f.partial || !f.isDir():
	case followed:
		_ = s.enter(openPath(local(s.top, f.path))) // partial tells
	default:
		_ = s.enter(dir.open(f.name))
	}
	return f
}

// follow leaves a link as it is if it leads back up, or nowhere, as to a disk that is not mounted.
func (s *scanner) follow(f *found) bool {
	target, err := os.Stat(local(s.top, f.path))
	if f.partial = err != nil; f.partial || s.isOpen(target) {
		return false
	}
	f.info = target
	return true
}

func (s *scanner) isOpen(info fs.FileInfo) bool {
	return info.IsDir() && slices.ContainsFunc(s.open, func(dir *openDir) bool { return sameFile(dir.info, info) })
}

// enter takes the outcome of opening the current entry, and reads all its names or none.
func (s *scanner) enter(h handle, err error) error {
	f := &s.current
	if f.partial = true; err != nil {
		return err
	}
	names, err := h.names()
	if err == nil && s.isOpen(f.info) {
		err = errNotEntered
	}
	if err != nil {
		h.close()
		return err
	}
	slices.Sort(names)
	f.names, f.partial = names, false
	dir := &openDir{handle: h, path: f.path, info: f.info, names: names}
	dir.slots, s.spare = s.spare, nil
	s.open = append(s.open, dir)
	return nil
}

// examine has several calls under way at once, which a network file system needs most.
func (d *openDir) examine() {
	count := min(len(d.names), statBatch)
	d.slots = slices.Grow(d.slots[:0], count)[:count]
	tasks := min(runtime.GOMAXPROCS(0), (count+statsPerTask-1)/statsPerTask)
	share := func(task int) {
		for i := task * count / tasks; i < (task+1)*count/tasks; i++ {
			d.lstat(d.names[i], &d.slots[i]) // if it fails, the transfer names the error
		}
	}
	var running sync.WaitGroup
	for task := 1; task < tasks; task++ {
		running.Go(func() { share(task) })
	}
	share(0)
	running.Wait()
	d.examined = d.slots
}

// skip passes over what lies in the current entry.
func (s *scanner) skip() {
	if len(s.open) > s.current.depth {
		s.leave()
	}
}

func (s *scanner) leave() {
	dir := s.open[len(s.open)-1]
	dir.close()
	s.open, s.spare = s.open[:len(s.open)-1], dir.slots
}

func (s *scanner) close() {
	for len(s.open) > 0 {
		s.leave()
	}
}
