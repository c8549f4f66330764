package filter

import (
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
)

// A fileSet is a list of paths, by where each may arrive.
type fileSet struct {
	lines []string
	found []atomic.Bool    // for each line
	paths map[string][]int // the lines that may mean a path; none for a directory on the way to one
}

func newFileSet(lines []string, roots []Root) *fileSet {
	if lines == nil {
		return nil
	}
	s := &fileSet{lines: lines, found: make([]atomic.Bool, len(lines)), paths: map[string][]int{}}
	// A list that `find ROOT` has printed has the root in every line.
	printed := !slices.ContainsFunc(lines, func(line string) bool {
		return !slices.ContainsFunc(roots, func(root Root) bool { _, ok := root.cut(tidy(line)); return ok })
	})
	for i, line := range lines {
		for _, spelling := range slices.Compact([]string{line, tidy(line)}) {
			for _, root := range roots {
				s.add(root.Name, spelling, i)
				if rest, ok := root.cut(spelling); ok && (printed || filepath.IsAbs(root.Path)) {
					s.add(root.Name, rest, i)
				}
			}
		}
	}
	return s
}

func tidy(line string) string { return strings.ReplaceAll(strings.TrimSpace(line), `\`, "/") }

// cut returns what follows the root's path in a line.
func (r Root) cut(line string) (rest string, ok bool) {
	return strings.CutPrefix(path.Clean(line)+"/", path.Clean(filepath.ToSlash(r.Path))+"/")
}

func (s *fileSet) add(root, below string, line int) {
	if below = path.Clean(strings.TrimLeft(below, "/")); below == ".." || strings.HasPrefix(below, "../") {
		return
	}
	at := path.Join(root, below)
	if at == "." {
		at = ""
		s.found[line].Store(true) // nobody asks about a root without a name
	}
	if lines := s.paths[at]; len(lines) == 0 || lines[len(lines)-1] != line {
		s.paths[at] = append(lines, line)
	}
	for at = parent(at); at != ""; at = parent(at) {
		if _, ok := s.paths[at]; ok {
			break
		}
		s.paths[at] = nil
	}
}

// selects reports whether an entry is listed, lies in a listed directory, or leads to a listed path.
func (s *fileSet) selects(at string, isDir bool) bool {
	lines, known := s.paths[at]
	for _, line := range lines {
		s.found[line].Store(true)
	}
	if len(lines) > 0 || known && isDir {
		return true
	}
	for at != "" {
		if at = parent(at); len(s.paths[at]) > 0 {
			return true
		}
	}
	return false
}

// missing returns the lines that were not found, other than those in a directory that f excludes.
func (s *fileSet) missing(f *Filter) (lines []string) {
	hidden := map[int]bool{}
	for at, meant := range s.paths {
		for _, line := range meant {
			hidden[line] = hidden[line] || !s.found[line].Load() && matchAnyAbove(f.exclude, parent(at), true)
		}
	}
	for i, line := range s.lines {
		if !s.found[i].Load() && !hidden[i] {
			lines = append(lines, line)
		}
	}
	return lines
}
