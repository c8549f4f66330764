package main

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/warp/warp/internal/slide"
)

// slidePaths returns the file at path, or the one DICOM series in that folder.
func slidePaths(path string) ([]string, error) {
	if info, err := os.Stat(path); err != nil || !info.IsDir() {
		return []string{path}, cmp.Or(err, slide.ReadFolder(filepath.Dir(path)).CheckWhole(filepath.Base(path)))
	}
	entries, err := os.ReadDir(path)
	if err != nil {
		return nil, err
	}
	var paths, found []string
	for _, entry := range entries {
		file := filepath.Join(path, entry.Name())
		if _, series := slide.Identify(file); series != "" {
			paths, found = append(paths, file), append(found, series)
		}
	}
	slices.Sort(found)
	if count := len(slices.Compact(found)); count != 1 {
		return nil, fmt.Errorf("%q holds %d DICOM slide series: give a folder with one, or a file", path, count)
	}
	return paths, nil
}

// drafts are output files that take their names only once all are complete.
type drafts struct {
	inputs    []string // which they never replace
	overwrite bool
	files     []*os.File
	names     []string
}

// create returns the file that will have a name in a folder. With no name, it is scratch.
func (d *drafts) create(folder, name string) (*os.File, error) {
	path := filepath.Join(folder, name)
	if old, err := os.Stat(path); name == "" {
		path = ""
	} else if err == nil {
		isInput := func(input string) bool {
			info, err := os.Stat(input)
			return err == nil && os.SameFile(info, old)
		}
		switch {
		case slices.ContainsFunc(d.inputs, isInput):
			return nil, fmt.Errorf("%q is the input, which warp never replaces", path)
		case !old.Mode().IsRegular():
			return nil, fmt.Errorf("%q exists and is not a regular file", path)
		case !d.overwrite:
			return nil, fmt.Errorf("%q exists; --overwrite replaces it", path)
		}
	}
	if path != "" && slices.Contains(d.names, path) {
		return nil, usagef("two outputs have the name %q", path)
	}
	file, err := os.OpenFile(filepath.Join(folder, ".warp-"+rand.Text()), os.O_RDWR|os.O_CREATE|os.O_EXCL, 0o666)
	if cause, ok := errors.AsType[*fs.PathError](err); ok {
		return nil, fmt.Errorf("cannot write in %q: %w", filepath.Clean(folder), cause.Err)
	}
	d.files, d.names = append(d.files, file), append(d.names, path)
	return file, nil
}

func (d *drafts) createPath(path string) (*os.File, error) {
	return d.create(filepath.Split(filepath.Clean(path)))
}

func (d *drafts) commit() error {
	for i, file := range d.files {
		if d.names[i] == "" {
			continue
		}
		if err := cmp.Or(file.Sync(), file.Close()); err != nil {
			return err
		}
		if err := os.Rename(file.Name(), d.names[i]); err != nil {
			return err
		}
	}
	return nil
}

// discard removes whatever has not been committed.
func (d *drafts) discard() {
	for _, file := range d.files {
		file.Close()
		os.Remove(file.Name())
	}
}
