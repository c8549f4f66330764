package mirror

import (
	"slices"
	"strings"

	"github.com/warp/warp/protocol"
)

// Wanted is the part of the source that is to be offered: what differs, and the directories above it.
type Wanted struct {
	Bytes int64 // of its files

	any   bool
	names map[string][]string // by directory
	whole map[string]bool     // directories that could not be listed, so that all they hold is wanted
}

// Any reports whether there is anything to offer.
func (w *Wanted) Any() bool { return w.any }

func (w *Wanted) add(path string, kind protocol.Kind, size int64) {
	if w.any = true; kind == protocol.File {
		w.Bytes += size
	}
	if w.names == nil {
		w.names = map[string][]string{}
	}
	for known := false; path != "" && !known; {
		dir, name := split(path)
		known = w.names[dir] != nil
		w.names[dir], path = append(w.names[dir], strings.Clone(name)), dir
	}
}

func (w *Wanted) addAll(path string) {
	if w.whole == nil {
		w.whole = map[string]bool{}
	}
	w.whole[path] = true
}

// In returns the wanted names of a directory, in order, or that all of them are.
func (w *Wanted) In(dir string) (names []string, all bool) {
	for above := dir; len(w.whole) > 0; above, _ = split(above) {
		if w.whole[above] {
			return nil, true
		}
		if above == "" {
			break
		}
	}
	names = slices.Clone(w.names[dir])
	slices.Sort(names)
	return slices.Compact(names), false
}
