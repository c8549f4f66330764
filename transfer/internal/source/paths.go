package source

import (
	"errors"
	"io/fs"
	"os"
	"strings"
	"syscall"
)

// shortPath is a length that every system takes.
const shortPath = 1000

// anyLength calls direct, or rooted if the path is too long for one system call: an os.Root
// goes name by name.
func anyLength[T any](path string, direct func(string) (T, error), rooted func(*os.Root, string) (T, error)) (T, error) {
	result, err := direct(path)
	if !errors.Is(err, syscall.ENAMETOOLONG) || len(path) <= shortPath {
		return result, err
	}
	cut := strings.LastIndexByte(path[:shortPath], os.PathSeparator) + 1
	root, rootErr := os.OpenRoot(path[:cut])
	if rootErr != nil {
		return result, err
	}
	defer root.Close()
	return rooted(root, path[cut:])
}

func lstat(path string) (fs.FileInfo, error) { return anyLength(path, os.Lstat, (*os.Root).Lstat) }
func stat(path string) (fs.FileInfo, error)  { return anyLength(path, os.Stat, (*os.Root).Stat) }

// Readlink is os.Readlink for a path of any length.
func Readlink(path string) (string, error) { return anyLength(path, os.Readlink, (*os.Root).Readlink) }

func open(path string) (*os.File, error) {
	// Without O_NONBLOCK, a pipe that took a file's place would hang the open.
	const flags = os.O_RDONLY | syscall.O_NONBLOCK
	return anyLength(path,
		func(path string) (*os.File, error) { return os.OpenFile(path, flags, 0) },
		func(root *os.Root, path string) (*os.File, error) { return root.OpenFile(path, flags, 0) })
}
