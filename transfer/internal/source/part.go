package source

import (
	"io"
	"io/fs"
	"os"
	"slices"
	"strings"

	"github.com/warp/warp/internal/filter"
	"github.com/warp/warp/protocol"
)

// A Part is what a sync offers of one tree. The paths of Filter and Names start below its top.
type Part struct {
	Path, Name  string
	Filter      *filter.Filter
	FollowLinks bool
	Growing     bool
	// Names returns the entries to offer in a directory, or that all are to be.
	Names func(dir string) (names []string, all bool)
	// Describe returns the mode and the attributes that the entry at a system path is to have.
	Describe func(path string, info fs.FileInfo) (mode uint32, attributes *protocol.Attributes, err error)
}

// Tree returns the part as a tree to walk.
func (p *Part) Tree() *Tree {
	return &Tree{roots: []root{{p.Path, p.Name}}, followLinks: p.FollowLinks, growing: p.Growing, part: p}
}

// namesIn returns a function that reads a directory's names, in sorted batches, up to io.EOF.
func (t *Tree) namesIn(dir *os.File, path string) func() ([]string, error) {
	if t.part != nil {
		_, below, _ := strings.Cut(path, "/")
		if names, all := t.part.Names(below); !all {
			return func() ([]string, error) { return names, io.EOF }
		}
	}
	return func() ([]string, error) {
		names, err := dir.Readdirnames(namesPerRead)
		slices.Sort(names)
		return names, err
	}
}
