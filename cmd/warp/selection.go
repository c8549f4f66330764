package main

import (
	"errors"
	"io"
	"io/fs"

	"github.com/spf13/pflag"

	"github.com/warp/warp/internal/filter"
	"github.com/warp/warp/transfer"
)

// addSelectionFlags adds the flags that say which entries are sent. Lists are read here, even
// where the sender is another host.
func addSelectionFlags(flags *pflag.FlagSet, options *transfer.SendOptions) {
	flags.Func("exclude", "leave out what matches `GLOB`; may be repeated", func(glob string) error {
		options.Exclude = append(options.Exclude, glob)
		return nil
	})
	flags.Func("include", "send what matches `GLOB` even if it is excluded; without --exclude, send only that", func(glob string) error {
		options.Include = append(options.Include, glob)
		return nil
	})
	flags.Func("exclude-from", "leave out what matches a line of `FILE`", readList(func(list io.Reader) error {
		exclude, include, err := filter.ReadPatterns(list)
		options.Exclude, options.Include = append(options.Exclude, exclude...), append(options.Include, include...)
		return err
	}))
	flags.Func("files-from", "send only the paths in `FILE`, one a line; - is standard input", readList(func(list io.Reader) error {
		paths, err := filter.ReadPaths(list)
		options.Files = append(paths, options.Files...)
		return err
	}))
}

func readList(read func(io.Reader) error) func(path string) error {
	return func(path string) error {
		list, err := openList(path)
		if err != nil {
			return err
		}
		defer list.Close()
		err = read(list)
		if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
			return pathErr.Err
		}
		return err
	}
}
