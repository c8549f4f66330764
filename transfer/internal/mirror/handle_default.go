//go:build !linux

package mirror

import (
	"io/fs"
	"os"
)

// A handle is a directory that is open for a scan.
type handle struct{ root *os.Root }

func openPath(path string) (handle, error) {
	root, err := os.OpenRoot(path)
	return handle{root}, err
}

func (h handle) open(name string) (handle, error) {
	root, err := h.root.OpenRoot(name)
	return handle{root}, err
}

func (h handle) close() { h.root.Close() }

func (h handle) names() ([]string, error) {
	dir, err := h.root.Open(".")
	if err != nil {
		return nil, err
	}
	defer dir.Close()
	return dir.Readdirnames(0)
}

// A slot holds what lstat has found.
type slot struct{ found fs.FileInfo }

func (h handle) lstat(name string, s *slot) { s.found, _ = h.root.Lstat(name) }

// info returns nil if lstat has failed.
func (s *slot) info() fs.FileInfo { return s.found }

func sameFile(a, b fs.FileInfo) bool { return os.SameFile(a, b) }
