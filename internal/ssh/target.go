// Package ssh starts the far end of a transfer through ssh, and carries
// streams inside ssh's pipe.
package ssh

import (
	"cmp"
	"fmt"
	"os"
	"os/user"
	"path"
	"path/filepath"
	"regexp"
	"strings"
)

var targetPattern = regexp.MustCompile(`(?s)^\s*([^\s/:\[]+@)?(?:\[([^\s\]]+)\]|([^\s/:@\[]+)):(.*)$`)

// ParseTarget splits [USER@]HOST:PATH into what ssh takes for the host, and the path.
func ParseTarget(typed string) (host, path string, err error) {
	match := targetPattern.FindStringSubmatch(typed)
	if match != nil {
		host, path = match[1]+match[2]+match[3], match[4]
	}
	// ssh would take a leading dash for an option.
	if match == nil || strings.HasPrefix(host, "-") || match[3] != "" && (strings.HasPrefix(path, "//") && match[3] == "ssh" || strings.HasPrefix(path, ":")) {
		return "", "", fmt.Errorf("%q is no place on another host: write HOST:PATH or USER@HOST:PATH, with an IPv6 host in brackets", typed)
	}
	return host, path, nil
}

// CheckNames fails unless the top-level names that a far end offers are those of
// the paths that it was asked for. Only it knows the name of a path such as ~ or ..
func CheckNames(names, paths []string) error {
	asked, unknown := map[string]bool{}, 0
	for _, typed := range paths {
		name := path.Base(typed)
		if name == "." || name == ".." || strings.HasPrefix(typed, "~") && path.Clean(typed) == name {
			unknown++
		}
		asked[name], asked[path.Base(strings.ReplaceAll(typed, `\`, "/"))] = true, true
	}
	for _, name := range names {
		if !asked[name] {
			if unknown--; unknown < 0 {
				return fmt.Errorf("the other host offers %q, which was not asked for", name)
			}
		}
	}
	return nil
}

// ExpandPath reads a path at the far end. A leading ~ or ~USER is a home
// directory, and all else is text.
func ExpandPath(path string) (string, error) {
	if path == "-" {
		return "./-", nil
	}
	first, rest, _ := strings.Cut(path, "/")
	name, tilde := strings.CutPrefix(first, "~")
	if !tilde {
		return cmp.Or(path, "."), nil
	}
	home, err := os.UserHomeDir()
	if name != "" {
		var owner *user.User
		if owner, err = user.Lookup(name); err == nil {
			home = owner.HomeDir
		}
	}
	if err != nil {
		return "", fmt.Errorf("cannot find the home directory in %q: %w", path, err)
	}
	return filepath.Join(home, rest), nil
}
