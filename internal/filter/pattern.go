package filter

import (
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/bmatcuk/doublestar/v4"
)

// A pattern is what the user typed, and each glob that it may mean.
type pattern struct {
	text    string
	globs   []glob
	matched atomic.Bool
}

type glob struct {
	text     string // matches a whole path, or with byName its last name
	byName   bool
	dirsOnly bool
}

func compileAll(texts []string, roots []Root) (patterns []*pattern, err error) {
	for _, text := range texts {
		p := &pattern{text: text}
		for _, spelling := range spellings(text, roots) {
			p.add(spelling)
			// A name such as "photo[1].jpg" matches itself too.
			p.add(strings.NewReplacer("[", `\[`, "]", `\]`, "{", `\{`, "}", `\}`).Replace(spelling))
		}
		if !doublestar.ValidatePattern(text) && !strings.HasSuffix(text, `\`) {
			return nil, fmt.Errorf("%q is not a valid pattern: check its brackets and braces", text)
		}
		patterns = append(patterns, p)
	}
	return patterns, nil
}

// spellings returns text as it stands, and as it may have been meant: without blanks around it,
// with slashes for backslashes, and from the top of the transfer if it spells out a root's path.
func spellings(text string, roots []Root) []string {
	trimmed := strings.TrimSpace(text)
	all := []string{text, trimmed}
	if !escapes(trimmed) {
		all = append(all, strings.ReplaceAll(trimmed, `\`, "/"))
	}
	for _, spelling := range slices.Clone(all[1:]) {
		for _, root := range roots {
			prefix := strings.TrimSuffix(path.Clean(filepath.ToSlash(root.Path)), "/") + "/"
			if rest, ok := strings.CutPrefix(strings.TrimPrefix(spelling, "./"), prefix); ok && rest != "" {
				all = append(all, strings.TrimSuffix("/"+root.Name, "/")+"/"+rest)
			} else if clean := path.Clean(spelling); clean+"/" == prefix && strings.Contains(clean, "/") && root.Name != "" {
				all = append(all, "/"+root.Name) // one of many paths that a shell has listed
			}
		}
	}
	return all
}

// escapes reports whether a backslash in text may be there to make a special character plain.
func escapes(text string) bool {
	return slices.ContainsFunc([]string{`\[`, `\{`, `\?`, `\ `, `\\`}, func(pair string) bool { return strings.Contains(text, pair) })
}

func (p *pattern) add(text string) {
	g := glob{dirsOnly: strings.HasSuffix(text, "/")}
	text = strings.TrimSuffix(strings.TrimPrefix(text, "./"), "/")
	text = strings.Replace(text, "/***", "/**", 1) // rsync's word for a directory and all that it holds
	var anchored bool
	g.text, anchored = strings.CutPrefix(text, "/")
	if g.byName = !anchored && !strings.Contains(g.text, "/"); !anchored && !g.byName {
		g.text = "**/" + g.text
	}
	if doublestar.ValidatePattern(g.text) && !slices.Contains(p.globs, g) {
		p.globs = append(p.globs, g)
	}
}

func (p *pattern) matches(whole string, isDir bool) bool {
	for _, g := range p.globs {
		subject := whole
		if g.byName {
			subject = whole[strings.LastIndexByte(whole, '/')+1:]
		}
		if (isDir || !g.dirsOnly) && doublestar.MatchUnvalidated(g.text, subject) {
			p.matched.Store(true)
			return true
		}
	}
	return false
}

// leadsThrough reports whether the pattern names dir on the way to something deeper.
func (p *pattern) leadsThrough(dir string) bool {
	for _, g := range p.globs {
		for above := parent(g.text); above != "" && above != "**"; above = parent(above) {
			if ok, _ := doublestar.Match(above, dir); ok { // a cut inside braces is no pattern, and matches nothing
				return true
			}
		}
	}
	return false
}

// matchAny goes on after a match with the patterns that have had none, so that no notice is false.
func matchAny(patterns []*pattern, path string, isDir bool) (found bool) {
	for _, p := range patterns {
		if !found || !p.matched.Load() {
			found = p.matches(path, isDir) || found
		}
	}
	return found
}

// matchAnyAbove is matchAny for an entry or any directory above it.
func matchAnyAbove(patterns []*pattern, path string, isDir bool) bool {
	for ; path != ""; path, isDir = parent(path), true {
		if matchAny(patterns, path, isDir) {
			return true
		}
	}
	return false
}
