package slides

import (
	"errors"
	"fmt"
	"iter"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/warp/warp/internal/slide"
	"github.com/warp/warp/transfer/internal/source"
)

// A slideFolder is what the sender knows of the directory that an image lies in.
type slideFolder struct {
	path   string
	series map[string]*slideGroup // by UID
	taken  map[string]bool        // stems, in lower case, whose names another entry has
}

// A slideGroup is the files of one slide.
type slideGroup struct {
	files   []*source.Entry
	tried   bool
	problem error
}

// has is false for a file that joined its series after the directory was read.
func (g *slideGroup) has(file *source.Entry) bool {
	return slices.ContainsFunc(g.files, func(e *source.Entry) bool { return e.Name == file.Name })
}

var slideSuffixes = []string{tiffSuffix, dicomSuffix, bundleSuffix}

func (w *walker) folderOf(file *source.Entry, siblings iter.Seq[*source.Entry]) *slideFolder {
	for len(w.folders) <= file.Depth {
		w.folders = append(w.folders, nil)
	}
	if f := w.folders[file.Depth]; f != nil && f.path == path.Dir(file.Path) {
		return f
	}
	f := &slideFolder{path: path.Dir(file.Path), series: map[string]*slideGroup{}, taken: map[string]bool{}}
	for sibling := range siblings {
		if _, series := slide.Identify(sibling.File.Local()); series != "" {
			if f.series[series] == nil {
				f.series[series] = new(slideGroup)
			}
			f.series[series].files = append(f.series[series].files, sibling)
		}
	}
	for _, name := range w.namesBeside(file) {
		for _, suffix := range slideSuffixes {
			if stem, ok := strings.CutSuffix(strings.ToLower(name), suffix); ok {
				f.taken[stem] = true
			}
		}
	}
	w.folders[file.Depth] = f
	return f
}

func (w *walker) namesBeside(file *source.Entry) (names []string) {
	if file.Depth == 0 {
		return w.tree.Names()
	}
	folder, _ := filepath.Split(file.File.Local())
	entries, _ := os.ReadDir(folder) // the walk itself reports what cannot be read
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	return names
}

// vacant fails if a slide is warp's own work, or would arrive under the name of another entry.
func (f *slideFolder) vacant(name string) error {
	switch stem := slideStem(name); {
	case strings.HasSuffix(strings.ToLower(name), tiffSuffix), strings.HasSuffix(strings.ToLower(f.path), dicomSuffix):
		return errors.New("by its name it is a lossy copy already")
	case f.taken[strings.ToLower(stem)]:
		return fmt.Errorf("another entry has a name that its copy could take, such as %s", stem+tiffSuffix)
	}
	return nil
}

func (f *slideFolder) take(name string) { f.taken[strings.ToLower(slideStem(name))] = true }
