package main

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"

	"github.com/spf13/pflag"

	"github.com/warp/warp/transfer"
)

func addChecksumsFlag(flags *pflag.FlagSet, path *string) {
	flags.StringVar(path, "checksums", "", "write a `FILE` that b3sum --check reads in the destination")
}

// checksums collects lines of b3sum's format in a temporary file, so that a transfer that fails
// leaves the user's file as it was. Without a path it does nothing.
type checksums struct {
	path   string
	target *os.File // nil if nothing is at path yet
	spool  *os.File
	writer *bufio.Writer
	listed map[transfer.File]bool // the lines so far, where several receivers report each file
}

func openChecksums(path string) (*checksums, error) {
	c := &checksums{path: path, listed: map[transfer.File]bool{}}
	if path == "" {
		return c, nil
	}
	err := c.checkTarget()
	if err == nil {
		c.spool, err = os.CreateTemp("", "warp-checksums")
	}
	if err != nil {
		c.close()
		return nil, fmt.Errorf("cannot write the checksums: %w", err)
	}
	os.Remove(c.spool.Name()) // Windows refuses this until close
	c.writer = bufio.NewWriter(c.spool)
	return c, nil
}

// checkTarget finds out before the transfer whether the file can be written, without changing it.
func (c *checksums) checkTarget() (err error) {
	if c.target, err = os.OpenFile(c.path, os.O_WRONLY, 0); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	trial, err := os.OpenFile(c.path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if errors.Is(err, fs.ErrExist) { // a link to a file that commit will create
		return nil
	} else if err != nil {
		return err
	}
	return cmp.Or(trial.Close(), os.Remove(c.path))
}

// restart drops the lines of an earlier session.
func (c *checksums) restart() {
	if c.spool != nil && c.spool.Truncate(0) == nil {
		_, _ = c.spool.Seek(0, io.SeekStart)
		c.writer.Reset(c.spool)
	}
}

var checksumEscapes = strings.NewReplacer(`\`, `\\`, "\n", `\n`, "\r", `\r`)

func (c *checksums) add(file transfer.File) {
	if c.spool == nil {
		return
	}
	if file.Peer != "" {
		line := transfer.File{Path: file.Path, BLAKE3: file.BLAKE3}
		if c.listed[line] {
			return
		}
		c.listed[line] = true
	}
	mark, path := "", checksumEscapes.Replace(file.Path)
	if path != file.Path {
		mark = `\`
	}
	fmt.Fprintf(c.writer, "%s%x  %s\n", mark, file.BLAKE3, path)
}

// commit writes the lines to the user's file.
func (c *checksums) commit() error {
	if c.spool == nil {
		return nil
	}
	if err := c.copyToTarget(); err != nil {
		return fmt.Errorf("the files arrived, but their checksums could not be written: %w", err)
	}
	return nil
}

func (c *checksums) copyToTarget() error {
	if err := c.writer.Flush(); err != nil {
		return err
	}
	if _, err := c.spool.Seek(0, io.SeekStart); err != nil {
		return err
	}
	// A pipe or a device stays open from the start. A file may have been replaced since.
	info, err := os.Stat(c.path)
	regular := err != nil || info.Mode().IsRegular()
	if regular || c.target == nil {
		c.target.Close()
		if c.target, err = os.Create(c.path); err != nil {
			return err
		}
	}
	if _, err = io.Copy(c.target, c.spool); err == nil && regular {
		err = c.target.Sync()
	}
	return cmp.Or(err, c.target.Close())
}

func (c *checksums) close() {
	c.target.Close()
	if c.spool != nil {
		c.spool.Close()
		os.Remove(c.spool.Name())
	}
}
