package stage

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/warp/warp/transfer/internal/attrs"
	"github.com/warp/warp/transfer/internal/failure"
	"github.com/warp/warp/transfer/internal/store"
)

// A cloner makes new directories like the old ones, and hard links to everything else.
type cloner struct {
	ctx    context.Context
	reader attrs.Reader
	writer attrs.Writer
}

func clone(ctx context.Context, from, to string, info fs.FileInfo) error {
	all := attrs.Options{Owners: true, Xattrs: true}
	c := &cloner{ctx: ctx, reader: attrs.Reader{Options: all}, writer: attrs.Writer{Options: all}}
	return c.entry(from, to, info.IsDir())
}

func (c *cloner) entry(from, to string, isDir bool) error {
	if isDir {
		return c.directory(from, to)
	}
	if err := link(from, to); err != nil {
		return fmt.Errorf("cannot make a hard link to %q: %w", from, failure.Cause(err))
	}
	return c.ctx.Err()
}

func (c *cloner) directory(from, to string) error {
	entries, err := os.ReadDir(from)
	if err != nil {
		return err
	}
	if err := os.Mkdir(to, 0o700); err != nil {
		return err
	}
	for _, e := range entries {
		if store.IsState(e.Name()) {
			continue
		}
		if err := c.entry(filepath.Join(from, e.Name()), filepath.Join(to, e.Name()), e.IsDir()); err != nil {
			return err
		}
	}
	return c.copyMetadata(from, to)
}

func (c *cloner) copyMetadata(from, to string) error {
	info, err := os.Lstat(from)
	if err != nil {
		return err
	}
	attributes, err := c.reader.Read(from, info)
	if err != nil {
		return err
	}
	dir, err := os.Open(to)
	if err != nil {
		return err
	}
	defer dir.Close()
	c.writer.Set(dir, attributes)
	if err := dir.Chmod(info.Mode()); err != nil {
		return err
	}
	return os.Chtimes(to, time.Time{}, info.ModTime())
}

// removeAll is os.RemoveAll for a tree with read-only directories.
func removeAll(path string) error {
	if os.RemoveAll(path) == nil {
		return nil
	}
	_ = filepath.WalkDir(path, func(path string, e fs.DirEntry, err error) error {
		if err == nil && e.IsDir() {
			_ = os.Chmod(path, 0o700) // or else RemoveAll says why not
		}
		return nil
	})
	return os.RemoveAll(path)
}
