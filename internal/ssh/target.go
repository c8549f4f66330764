// Package ssh starts the far end of a transfer through ssh, and carries
// streams inside ssh's pipe.
package ssh

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"os/user"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

var (
	targetPattern = regexp.MustCompile(`(?s)^\s*([^\s/:\[]+@)?(?:\[([^\s\]]+)\]|([^\s/:@\[]+)):(.*)$`)
	// A URL would read as a path on a host that is named after its scheme.
	urlPattern = regexp.MustCompile(`(?i)^\s*(ssh|scp|sftp|rsync|ftp|https?|file|s3|gs|hf)://`)
	// secondTarget is what follows the first colon in a:/x,b:/y.
	secondTarget = regexp.MustCompile(`[,\s][\w.@-]+:[/~]`)
)

// IsTarget reports whether an argument that may be a local path is on another host: it has a
// colon before any slash, other than that of a Windows drive.
func IsTarget(typed string) bool {
	before, _, found := strings.Cut(typed, ":")
	return found && before != "" && !strings.ContainsAny(before, "/"+string(filepath.Separator)) && filepath.VolumeName(typed) == ""
}

// ParseTarget splits [USER@]HOST:PATH into what ssh takes for the host, and the path.
func ParseTarget(typed string) (host, path string, err error) {
	match := targetPattern.FindStringSubmatch(typed)
	if match != nil {
		host, path = match[1]+match[2]+match[3], match[4]
	}
	// ssh would take a leading dash for an option.
	if match == nil || strings.HasPrefix(host, "-") || urlPattern.MatchString(typed) || match[3] != "" && strings.HasPrefix(path, ":") {
		return "", "", fmt.Errorf("%q is no place on another host: write HOST:PATH or USER@HOST:PATH, with an IPv6 host in brackets", typed)
	}
	if secondTarget.MatchString(path) {
		return "", "", fmt.Errorf("%q names more than one place: give each its own flag, or write HOST,HOST:PATH for one path on several hosts", typed)
	}
	path, err = mendPath(path)
	return host, path, err
}

var (
	homeVariable = regexp.MustCompile(`^\$(?:HOME|\{HOME\})(/|$)`)
	variable     = regexp.MustCompile(`^\$(?:[A-Za-z_]\w*|\{\w+\})$`)
)

// mendPath drops the carriage return of a script saved on Windows, and reads a leading $HOME as ~.
// It refuses a name that is a shell variable, which would otherwise become a directory.
func mendPath(typed string) (string, error) {
	path := homeVariable.ReplaceAllString(strings.TrimRight(typed, "\r"), "~$1")
	names := strings.Split(path, "/")
	for i, name := range names {
		if variable.MatchString(name) && (i == 0 || names[i-1] != ".") {
			return "", fmt.Errorf("no shell reads %q, so %s would not be replaced: write its value, or ./%[2]s for that very name", typed, name)
		}
	}
	return path, nil
}

// ExpandBase is ExpandPath for a base, which may have been typed as a whole HOST:PATH.
func ExpandBase(typed string) (path string, err error) {
	if _, missing := os.Lstat(typed); missing != nil && IsTarget(typed) {
		_, path, err = ParseTarget(typed)
	} else {
		path, err = mendPath(typed)
	}
	if err != nil {
		return "", err
	}
	return ExpandPath(path)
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
		if !asked[name] && !slices.ContainsFunc(paths, func(typed string) bool { return matches(path.Base(typed), name) }) {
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
		home, err = homeOf(name)
	}
	if err != nil {
		return "", fmt.Errorf("cannot find the home directory in %q: %w", path, err)
	}
	return filepath.Join(home, rest), nil
}

// homeOf also finds users from LDAP and the like, whom Go sees only with cgo.
func homeOf(name string) (string, error) {
	owner, err := user.Lookup(name)
	if err == nil {
		return owner.HomeDir, nil
	}
	entry, _ := exec.Command("getent", "passwd", "--", name).Output()
	if fields := strings.Split(string(entry), ":"); len(fields) >= 7 && fields[0] == name {
		return fields[5], nil
	}
	return "", err
}

// ExpandSources reads the paths that a far end is to send. One that does not exist, and matches
// something as a shell pattern, stands for its matches.
func ExpandSources(paths []string) (sources []string) {
	for _, typed := range paths {
		var found []string
		if _, err := os.Lstat(typed); err != nil {
			found, _ = filepath.Glob(filepath.Clean(typed)) // a bad pattern is a missing name
			found = slices.DeleteFunc(found, func(match string) bool { return !matches(filepath.Base(typed), filepath.Base(match)) })
		}
		if len(found) == 0 {
			found = []string{typed}
		}
		for _, match := range found {
			if match == "-" {
				match = "./-"
			}
			sources = append(sources, match)
		}
	}
	return sources
}

// matches is path.Match, but as in a shell only a dot matches a leading dot.
func matches(pattern, name string) bool {
	ok, _ := path.Match(pattern, name)
	return ok && (!strings.HasPrefix(name, ".") || strings.HasPrefix(pattern, "."))
}
