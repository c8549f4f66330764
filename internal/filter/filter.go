// Package filter decides which entries of a tree are transferred, from the user's patterns and
// lists. The sender of a sync asks it what to list, and the receiver what to spare.
package filter

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/warp/warp/internal/shard"
)

// Rules are what the user has asked for. With none, everything is transferred.
type Rules struct {
	Exclude []string
	// Include makes exceptions to Exclude. Where Exclude is empty or holds "*", it is instead all
	// that is transferred, and the other patterns of Exclude still apply.
	Include []string
	// Files, unless it is nil, are the only paths that are transferred, with all that they hold.
	Files []string
	// Shard is the share of a sync that this process copies. Excludes does not apply it, since that takes more than a path.
	Shard shard.Shard
	// Destination is further paths that Exclude may spell out. They are for the end that deletes.
	Destination []Root
}

// A Root is a path that the user has named. Patterns and lists may spell it out.
type Root struct {
	Path string
	Name string // under which it arrives; empty where paths start below it
}

// Spellings returns a local path as it was typed, and in full.
func Spellings(path, name string) []Root {
	roots := []Root{{path, name}}
	if absolute, err := filepath.Abs(path); err == nil && absolute != path {
		roots = append(roots, Root{absolute, name})
	}
	return roots
}

// A Filter is safe for concurrent use. A nil Filter excludes nothing.
type Filter struct {
	exclude, include []*pattern
	onlyIncluded     bool
	files            *fileSet
	shard            shard.Shard
}

// New checks the rules.
func New(rules Rules, roots []Root) (f *Filter, err error) {
	f = &Filter{files: newFileSet(rules.Files, roots), shard: rules.Shard}
	exclude := rules.Exclude
	if len(rules.Include) > 0 {
		exclude = slices.DeleteFunc(slices.Clone(exclude), matchesAll)
		f.onlyIncluded = len(exclude) == 0 || len(exclude) < len(rules.Exclude)
	}
	if f.exclude, err = compileAll(exclude, slices.Concat(roots, rules.Destination)); err != nil {
		return nil, err
	}
	// rsync needs "*/" to look into directories, which warp does anyway.
	include := slices.DeleteFunc(slices.Clone(rules.Include), func(glob string) bool { return f.onlyIncluded && glob == "*/" })
	f.include, err = compileAll(include, roots)
	return f, err
}

// Shard returns that of the rules.
func (f *Filter) Shard() shard.Shard {
	if f == nil {
		return shard.Shard{}
	}
	return f.shard
}

// Shared reports whether other shards write to the destination too.
func (f *Filter) Shared() bool { return f.Shard().Count > 1 }

func matchesAll(glob string) bool {
	glob = strings.TrimSpace(glob)
	return glob == "*" || glob == "**"
}

// Excludes reports whether the entry at path, which has slashes, stays out of the transfer. The
// caller does not ask about what lies in an excluded directory.
func (f *Filter) Excludes(path string, isDir bool) bool {
	if f == nil {
		return false
	}
	if f.files != nil && !f.files.selects(path, isDir) {
		return true
	}
	if f.onlyIncluded {
		return matchAny(f.exclude, path, isDir) || !matchAnyAbove(f.include, path, isDir) && !isDir
	}
	if len(f.include) == 0 {
		return matchAny(f.exclude, path, isDir)
	}
	return f.excludesWithExceptions(path, isDir)
}

// excludesWithExceptions lets the nearest match decide: of the entry, or else of a directory above.
// An excluded directory is entered only where an included path names it.
func (f *Filter) excludesWithExceptions(path string, isDir bool) bool {
	for at, atDir := path, isDir; at != ""; at, atDir = parent(at), true {
		excluded := matchAny(f.exclude, at, atDir)
		if matchAny(f.include, at, atDir) {
			return false
		}
		if excluded {
			return !isDir || !slices.ContainsFunc(f.include, func(p *pattern) bool { return p.leadsThrough(path) })
		}
	}
	return false
}

func parent(path string) string {
	return path[:max(0, strings.LastIndexByte(path, '/'))]
}

// Notices names the patterns that have matched nothing, once a whole tree has been walked.
func (f *Filter) Notices() (notices []string) {
	if f == nil {
		return nil
	}
	for _, group := range []struct {
		flag     string
		patterns []*pattern
	}{{"--exclude", f.exclude}, {"--include", f.include}} {
		const most = 5
		var idle []string
		var hint string
		for _, p := range group.patterns {
			if p.matched.Load() {
				continue
			}
			if idle = append(idle, fmt.Sprintf("%q", p.text)); strings.HasPrefix(strings.TrimSpace(p.text), "!") {
				hint = "; for an exception, use --include"
			}
		}
		if len(idle) > most {
			idle = append(idle[:most], fmt.Sprintf("and %d more", len(idle)-most))
		}
		if len(idle) > 0 {
			notices = append(notices, fmt.Sprintf("%s %s matched nothing in the source%s", group.flag, strings.Join(idle, ", "), hint))
		}
	}
	return notices
}

// ErrMissing says why a path that Missing returns is left out.
var ErrMissing = errors.New("--files-from lists it, but the source does not have it")

// Missing returns those of Rules.Files that a walk of the whole tree has not come to.
func (f *Filter) Missing() []string {
	if f == nil || f.files == nil {
		return nil
	}
	return f.files.missing(f)
}
