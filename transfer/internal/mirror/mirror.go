// Package mirror is what `warp sync` adds to a transfer:
//
//  1. The sender lists its tree (list.go), in the order of a sorted walk (scan.go).
//  2. The receiver walks its own tree in step, and says which entries differ (compare.go).
//  3. Once --max-delete is satisfied, it moves aside what a directory is to replace, and the
//     directories that files are to replace (replace.go).
//  4. An ordinary transfer offers what differs, and nothing else (wanted.go).
//  5. If that has succeeded, the receiver deletes what the source lacks (delete.go).
//
// Paths have slashes and start below the top of the tree, whose own path is empty.
package mirror

import (
	"cmp"
	"path/filepath"
	"strings"

	"github.com/warp/warp/protocol"
	"github.com/warp/warp/transfer/internal/session"
	"github.com/warp/warp/transfer/internal/stamp"
)

// An Assumed entry is a file or link that is not offered, because its size and time are the same at both ends.
type Assumed struct {
	Path     string
	Kind     protocol.Kind
	Size     int64
	Target   string
	Adjusted bool // its mode, owner or extended attributes were not the same
}

// Outcome returns the entry as it is reported. A sync of one file reports it under the name top.
func (a Assumed) Outcome(top string) session.Outcome {
	o := session.Outcome{Path: cmp.Or(a.Path, top), Kind: a.Kind, Size: a.Size, Target: a.Target, Status: protocol.Unchanged, Reused: a.Size, Assumed: true}
	if a.Adjusted {
		o.Change = protocol.Updated
	}
	return o
}

// A classifier sorts the compared entries into assumed and wanted ones. Both ends keep one, and
// come to the same result. The names of one file wait for the end: if any is wanted, all are,
// since a hard link can only refer to a file that was offered.
type classifier struct {
	assume func(Assumed)
	want   func(path string, kind protocol.Kind, size int64)
	groups []linkGroup // numbered from 1
}

type linkGroup struct {
	names  []Assumed
	wanted bool
	file   stamp.ID // that the first name has at the receiver
}

func (t *classifier) add(path string, e *protocol.Listed, verdict protocol.Verdict) {
	assumed := Assumed{path, e.Kind, e.Size, e.Target, verdict == protocol.Adjusted}
	switch {
	case e.Group != 0:
		g := t.group(e.Group)
		g.names, g.wanted = append(g.names, assumed), g.wanted || verdict == protocol.Wanted
	case verdict == protocol.Wanted:
		t.want(path, e.Kind, e.Size)
	case e.Kind != protocol.Directory:
		t.assume(assumed)
	}
}

// group returns one that is known, or the next.
func (t *classifier) group(number uint64) *linkGroup {
	if number > uint64(len(t.groups)) {
		t.groups = append(t.groups, linkGroup{})
	}
	return &t.groups[number-1]
}

func (t *classifier) finish() {
	for _, g := range t.groups {
		for i, name := range g.names {
			switch {
			case !g.wanted:
				t.assume(name)
			case i == 0:
				t.want(name.Path, protocol.File, name.Size)
			default:
				t.want(name.Path, protocol.Hardlink, name.Size)
			}
		}
	}
	t.groups = nil
}

func join(dir, name string) string {
	if dir == "" {
		return name
	}
	return dir + "/" + name
}

func split(path string) (dir, name string) {
	slash := strings.LastIndexByte(path, '/')
	return path[:max(0, slash)], path[slash+1:]
}

// local returns the system's path for a path below top.
func local(top, path string) string {
	if path == "" {
		return top
	}
	return top + string(filepath.Separator) + filepath.FromSlash(path)
}
