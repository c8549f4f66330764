package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/kballard/go-shellquote"
	"github.com/spf13/pflag"

	"github.com/warp/warp/internal/ssh"
	"github.com/warp/warp/transfer"
)

// descriptorPath matches the names of open files, such as a shell makes of <(command). They
// are symbolic links that mean nothing on another host.
var descriptorPath = regexp.MustCompile(`^/dev/stdin$|^/(?:dev|proc/self|proc/[0-9]+)/fd/[0-9]+$`)

// mendPathFlag applies localPath to a flag whose help calls its value a FILE, DIR or PATH of this host.
func mendPathFlag(flag *pflag.Flag) {
	value, _ := pflag.UnquoteUsage(flag)
	if flag.Value.Type() == "string" && pathValue.MatchString(value) && !strings.HasPrefix(flag.Name, "remote-") {
		_ = flag.Value.Set(localPath(flag.Value.String())) // a string takes any text
	}
}

var pathValue = regexp.MustCompile(`^(FILE|DIR|PATH)\b`)

// stdinTaken is set once a list has been read from standard input, which leaves nothing for another use.
var stdinTaken bool

var errStdinTaken = errors.New("standard input can be read only once: put the list in a file")

// openList opens a list of patterns, paths or hosts. Its error does not name the file.
func openList(path string) (io.ReadCloser, error) {
	if path != "-" {
		file, err := os.Open(localPath(path))
		return file, errors.Unwrap(err)
	}
	if stdinTaken {
		return nil, errStdinTaken
	}
	stdinTaken = true
	return io.NopCloser(os.Stdin), nil
}

// readSources returns the paths that the user means. An open file among them becomes the options' stream.
func readSources(typed []string, options *transfer.SendOptions) ([]string, error) {
	paths, hasStream := make([]string, len(typed)), slices.Contains(typed, "-")
	for i := range typed {
		paths[i] = localPath(typed[i])
		if _, err := os.Lstat(paths[i]); err != nil && looksRemote(paths[i]) {
			return nil, fmt.Errorf("cannot send %q: %w; to send to that place, write --to %s, and to fetch it, warp receive --from %[3]s",
				paths[i], transfer.ErrNotFound, shellquote.Join(paths[i]))
		}
		if !isOpenFile(paths[i], options.FollowLinks) {
			continue
		}
		if hasStream {
			return nil, usagef("one command sends one stream, and %s is a second", paths[i])
		}
		if paths[i] != "/dev/stdin" { // which may be a socket, and then cannot be opened again
			file, err := os.Open(paths[i])
			if err != nil {
				return nil, err
			}
			options.Stream = file
		}
		options.StreamName = cmp.Or(options.StreamName, path.Base(paths[i]))
		paths[i], hasStream = "-", true
	}
	if hasStream && stdinTaken && options.Stream == io.Reader(os.Stdin) {
		return nil, usagef("%v", errStdinTaken)
	}
	if options.StreamName != "" && !hasStream {
		return nil, usagef("--name names standard input, so give - as a path")
	}
	return paths, nil
}

func isOpenFile(path string, followLinks bool) bool {
	if !descriptorPath.MatchString(path) {
		return false
	}
	info, err := os.Stat(path)
	return err == nil && !info.IsDir() && (!followLinks || !info.Mode().IsRegular())
}

// looksRemote reports whether text has the form HOST:PATH, as scp and rsync take it.
func looksRemote(text string) bool {
	_, _, err := ssh.ParseTarget(text)
	return err == nil && filepath.VolumeName(text) == ""
}

// describeDestination names a local destination so that the user can find it.
func describeDestination(destination string) string {
	if destination == "-" {
		return "standard output"
	}
	absolute, _ := filepath.Abs(destination)
	return cmp.Or(absolute, destination)
}
