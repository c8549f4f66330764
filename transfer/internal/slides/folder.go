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

// A folder is what the sender knows of the directory that an image lies in.
type folder struct {
	path   string
	series map[string]*group        // by UID
	taken  map[string]bool          // stems, in lower case, whose names another entry has
	parts  map[string]*slide.Folder // by local path, of which the files that the user names may have several
}

// A group is the files of one slide.
type group struct {
	files   []*source.Entry
	tried   bool
	problem error
}

// has is false for a file that joined its series after the directory was read.
func (g *group) has(file *source.Entry) bool {
	return slices.ContainsFunc(g.files, func(e *source.Entry) bool { return e.Name == file.Name })
}

var slideSuffixes = []string{tiffSuffix, dicomSuffix, bundleSuffix}

func (w *walker) folderOf(file *source.Entry, siblings iter.Seq[*source.Entry]) *folder {
	for len(w.folders) <= file.Depth {
		w.folders = append(w.folders, nil)
	}
	if f := w.folders[file.Depth]; f != nil && f.path == path.Dir(file.Path) {
		return f
	}
	f := &folder{path: path.Dir(file.Path), series: map[string]*group{}, taken: map[string]bool{}, parts: map[string]*slide.Folder{}}
	for sibling := range siblings {
		if _, series := slide.Identify(sibling.File.Local()); series != "" {
			if f.series[series] == nil {
				f.series[series] = new(group)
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
	entries, _ := os.ReadDir(filepath.Dir(file.File.Local())) // the walk itself reports what cannot be read
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	return names
}

// checkWhole fails if a file is only a part of a slide.
func (f *folder) checkWhole(file *source.Entry) error {
	local := filepath.Dir(file.File.Local())
	if f.parts[local] == nil {
		f.parts[local] = slide.ReadFolder(local)
	}
	return f.parts[local].CheckWhole(filepath.Base(file.File.Local()))
}

// checkName fails if a slide is warp's own work, or would arrive under the name of another entry.
func (f *folder) checkName(name string) error {
	switch stem := slide.Stem(name); {
	case strings.HasSuffix(strings.ToLower(name), tiffSuffix), strings.HasSuffix(strings.ToLower(f.path), dicomSuffix):
		return errors.New("by its name it is a lossy copy already")
	case f.taken[strings.ToLower(stem)]:
		return fmt.Errorf("another entry has a name that its copy could take, such as %s", stem+tiffSuffix)
	}
	return nil
}

func (f *folder) take(name string) { f.taken[strings.ToLower(slide.Stem(name))] = true }
