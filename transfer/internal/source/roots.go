// Package source walks and reads what the sender was asked to send.
package source

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/warp/warp/internal/filter"
	"github.com/warp/warp/protocol"
)

// StreamPath is the path that stands for a stream.
const StreamPath = "-"

// A Tree is everything that one command sends.
type Tree struct {
	Filter *filter.Filter
	// Spellings are the ways in which a pattern may begin with a path that was named.
	Spellings []filter.Root

	roots       []root
	followLinks bool
	growing     bool
	destination protocol.Place
	part        *Part    // of a tree that Part.Tree made
	sample      []*Entry // of a tree that Census.Sample made, which is not walked again
}

type root struct {
	path, name string
}

// Options say what is sent of the paths, and under which names.
type Options struct {
	StreamName  string
	As          string // replaces the name of the one path
	Rules       filter.Rules
	FollowLinks bool
	Growing     bool // a file that grows is sent as far as it stood when it was found
}

// New checks a command's paths and patterns.
func New(paths []string, options Options) (t *Tree, err error) {
	if len(paths) == 0 || len(paths) > protocol.MaxTopNames {
		return nil, fmt.Errorf("name from 1 to %d paths to send", protocol.MaxTopNames)
	}
	if options.As != "" && len(paths) > 1 {
		return nil, fmt.Errorf("--as names one path, not %d", len(paths))
	}
	t = &Tree{followLinks: options.FollowLinks, growing: options.Growing}
	claimed := map[string]string{}
	for _, path := range paths {
		name, err := arrivalName(path, options)
		if err != nil {
			return nil, err
		}
		switch other, taken := claimed[name]; {
		case !taken:
			claimed[name] = path
			t.roots = append(t.roots, root{path, name})
			t.Spellings = append(t.Spellings, filter.Spellings(path, name)...)
		case filepath.Clean(other) != filepath.Clean(path):
			return nil, fmt.Errorf("%q and %q would both arrive as %q: send them apart, or send a directory above them", other, path, name)
		}
	}
	t.Filter, err = filter.New(options.Rules, t.Spellings)
	return t, err
}

func arrivalName(path string, options Options) (string, error) {
	name := options.StreamName
	if path != StreamPath {
		absolute, err := filepath.Abs(path)
		if err != nil {
			return "", err
		}
		name = filepath.Base(absolute)
	}
	if options.As != "" {
		name = cmp.Or(strings.TrimRight(options.As, "/\r"), options.As)
	}
	if !protocol.PlainName(name) || strings.ContainsRune(name, filepath.Separator) {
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
	if t.part == nil {
		return t.Filter.Excludes(path, isDir)
	}
	_, below, ok := strings.Cut(path, "/")
	return ok && t.part.Filter.Excludes(below, isDir)
}
