// Package source walks and reads what the sender was asked to send.
package source

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/warp/warp/protocol"
)

// StreamPath is the path that stands for a stream.
const StreamPath = "-"

// A Tree is everything that one command sends.
type Tree struct {
	roots       []root
	exclude     []pattern
	followLinks bool
	sample      []*Entry // of a tree that Census.Sample made, which is not walked again
}

type root struct {
	path, name string
}

type pattern struct {
	glob     string
	dirsOnly bool
}

// New checks a command's paths and patterns. A stream arrives as streamName.
func New(paths []string, streamName string, exclude []string, followLinks bool) (*Tree, error) {
	if len(paths) == 0 || len(paths) > protocol.MaxTopNames {
		return nil, fmt.Errorf("name from 1 to %d paths to send", protocol.MaxTopNames)
	}
	t := &Tree{followLinks: followLinks}
	claimed := map[string]string{}
	for _, path := range paths {
		name, err := arrivalName(path, streamName)
		if err != nil {
			return nil, err
		}
		switch other, taken := claimed[name]; {
		case !taken:
			claimed[name] = path
			t.roots = append(t.roots, root{path, name})
		case filepath.Clean(other) != filepath.Clean(path):
			return nil, fmt.Errorf("%q and %q would both arrive as %q: send them apart, or send a directory above them", other, path, name)
		}
	}
	for _, glob := range exclude {
		p := pattern{strings.TrimSuffix(strings.TrimPrefix(glob, "./"), "/"), strings.HasSuffix(glob, "/")}
		var anchored bool
		if p.glob, anchored = strings.CutPrefix(p.glob, "/"); !anchored {
			p.glob = "**/" + p.glob
		}
		if !doublestar.ValidatePattern(p.glob) {
			return nil, fmt.Errorf("%q is not a valid pattern: check its brackets and braces", glob)
		}
		t.exclude = append(t.exclude, p)
	}
	return t, nil
}

func arrivalName(path, streamName string) (string, error) {
	name := streamName
	if path != StreamPath {
		absolute, err := filepath.Abs(path)
		if err != nil {
			return "", err
		}
		name = filepath.Base(absolute)
	}
	if !protocol.PlainName(name) || name == string(filepath.Separator) {
		return "", fmt.Errorf("%q cannot arrive as %q, which is not a plain name", path, name)
	}
	return name, nil
}

// Exists fails if a path that the user named is not there.
func (t *Tree) Exists() error {
	for _, root := range t.roots {
		if _, err := os.Lstat(root.path); root.path != StreamPath && errors.Is(err, fs.ErrNotExist) {
			return fmt.Errorf("cannot send %q: %w", root.path, errors.Unwrap(err))
		}
	}
	return nil
}

// Names returns the top-level names.
func (t *Tree) Names() (names []string) {
	for _, root := range t.roots {
		names = append(names, root.name)
	}
	return names
}

func (t *Tree) excludes(path string, isDir bool) bool {
	for _, p := range t.exclude {
		if (isDir || !p.dirsOnly) && doublestar.MatchUnvalidated(p.glob, path) {
			return true
		}
	}
	return false
}
