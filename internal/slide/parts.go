package slide

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// Some slides are made of several files, and open only if every one keeps its name and its bytes.
// Their parts look like any other image, so they are known by what lies around them.

const (
	maxPartDepth = 8 // how far beneath its slide's folder a part is looked for
	maxIndexSize = 1 << 20
)

var (
	// headExtensions are of images that open a slide whose tissue lies in other files.
	headExtensions = []string{".mrxs", ".vsi"}
	// indexExtensions are of text files that name the parts beside them.
	indexExtensions = []string{".vms", ".vmu", ".ndpis", ".afi", ".ome", ".ini", ".sld"}
	// folderMarks are files that make all of their folder one slide: MIRAX, Zarr and Zoomify.
	folderMarks = []string{"Slidedat.ini", ".zattrs", ".zgroup", ".zarray", "zarr.json", "ImageProperties.xml"}
)

// A Folder knows which of a directory's files are parts of larger slides.
type Folder struct {
	owner   string            // the file whose slide the whole directory belongs to
	indexes map[string][]byte // their text in lower case, by name
}

// ReadFolder looks at a directory and those above it. What it cannot read counts as absent.
func ReadFolder(path string) *Folder {
	f := &Folder{indexes: map[string][]byte{}}
	entries, _ := os.ReadDir(path)
	for _, entry := range entries {
		if entry.Type().IsRegular() && slices.Contains(indexExtensions, extension(entry.Name())) {
			f.indexes[entry.Name()] = bytes.ToLower(readIndex(filepath.Join(path, entry.Name())))
		}
	}
	path, _ = filepath.Abs(path)
	for depth := 0; depth < maxPartDepth && f.owner == ""; depth, path = depth+1, filepath.Dir(path) {
		f.owner = ownerOf(path)
	}
	return f
}

func extension(name string) string { return strings.ToLower(filepath.Ext(name)) }

func readIndex(path string) []byte {
	file, err := os.Open(path)
	if err != nil {
		return nil
	}
	defer file.Close()
	text, _ := io.ReadAll(io.LimitReader(file, maxIndexSize))
	return text
}

// ownerOf returns the name of a file, in a directory or beside it, that claims all of it.
func ownerOf(directory string) string {
	parent, name := filepath.Split(directory)
	// The folders of MIRAX, Olympus VSI and Deep Zoom are named after the file that opens them.
	candidates := []string{parent + name + ".mrxs", parent + strings.Trim(name, "_") + ".vsi"}
	if stem, ok := strings.CutSuffix(name, "_files"); ok {
		candidates = append(candidates, parent+stem+".dzi", parent+stem+".xml")
	}
	for _, mark := range folderMarks {
		candidates = append(candidates, filepath.Join(directory, mark))
	}
	for _, path := range candidates {
		if _, err := os.Stat(path); err == nil {
			return filepath.Base(path)
		}
	}
	return ""
}

// CheckWhole fails if the file of that name is only a part of a slide.
func (f *Folder) CheckWhole(name string) error {
	owner := f.owner
	for index, text := range f.indexes {
		if mentions(text, strings.ToLower(name)) && (owner == "" || index < owner) {
			owner = index
		}
	}
	if slices.Contains(headExtensions, extension(name)) {
		owner = name
	}
	if owner != "" {
		return fmt.Errorf("it is part of a slide that is made of several files, as %q shows", owner)
	}
	return nil
}

// mentions reports whether text has name, and not merely as the end of a longer one.
func mentions(text []byte, name string) bool {
	parts := bytes.Split(text, []byte(name))
	return slices.ContainsFunc(parts[:len(parts)-1], func(before []byte) bool {
		return len(before) == 0 || strings.ContainsRune("=>\"'/\\ \t\n", rune(before[len(before)-1]))
	})
}
