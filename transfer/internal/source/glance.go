package source

import (
	"os"
	"path/filepath"
)

// glanceEntries covers the shards of a checkpoint, and is little to ask even of a network file system.
const glanceEntries = 64

// Glance adds up the sizes of the first few files that are named, or lie right in a named directory.
// It ignores the filter, and so serves only as a hint that a job is large.
func (t *Tree) Glance() (bytes int64) {
	var paths []string
	for _, root := range t.roots {
		if root.path != StreamPath {
			paths = append(paths, root.path)
		}
	}
	for i, roots := 0, len(paths); i < min(len(paths), glanceEntries); i++ {
		switch info, err := stat(paths[i]); {
		case err != nil: // the walk reports it
		case info.Mode().IsRegular():
			bytes += info.Size()
		case info.IsDir() && i < roots:
			paths = append(paths, firstEntries(paths[i])...)
		}
	}
	return bytes
}

func firstEntries(path string) (paths []string) {
	dir, err := os.Open(path)
	if err != nil {
		return nil
	}
	defer dir.Close()
	names, _ := dir.Readdirnames(glanceEntries)
	for _, name := range names {
		paths = append(paths, filepath.Join(path, name))
	}
	return paths
}
