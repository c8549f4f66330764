package main

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/pflag"

	"github.com/warp/warp/transfer"
)

func addChecksumsFlag(flags *pflag.FlagSet, path *string) {
	flags.StringVar(path, "checksums", "", "write a `FILE` that b3sum --check reads in the destination")
}

// checksums writes b3sum's format. Without a file it does nothing.
type checksums struct {
	file   *os.File
	writer *bufio.Writer
}

func createChecksums(path string) (*checksums, error) {
	if path == "" {
		return &checksums{}, nil
	}
	file, err := os.Create(path)
	if err != nil {
		return nil, fmt.Errorf("cannot write the checksums: %w", err)
	}
	return &checksums{file, bufio.NewWriter(file)}, nil
}

// restart forgets an earlier pass. A pipe cannot, and gets some lines twice.
func (c *checksums) restart() {
	if c.file != nil && c.file.Truncate(0) == nil {
		_, _ = c.file.Seek(0, io.SeekStart)
		c.writer.Reset(c.file)
	}
}

var checksumEscapes = strings.NewReplacer(`\`, `\\`, "\n", `\n`, "\r", `\r`)

func (c *checksums) add(file transfer.File) {
	if c.file == nil {
		return
	}
	mark, path := "", checksumEscapes.Replace(file.Path)
	if path != file.Path {
		mark = `\`
	}
	fmt.Fprintf(c.writer, "%s%x  %s\n", mark, file.BLAKE3, path)
}

func (c *checksums) close() error {
	if c.file == nil {
		return nil
	}
	if err := errors.Join(c.writer.Flush(), c.file.Close()); err != nil {
		return fmt.Errorf("the files arrived, but their checksums could not be written: %w", err)
	}
	return nil
}
