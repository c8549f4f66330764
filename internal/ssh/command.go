package ssh

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"net/netip"
	"os/exec"
	"path"
	"regexp"
	"runtime"
	"slices"
	"strings"

	"github.com/kballard/go-shellquote"
)

// extendPath adds where `make install` and `go install` put warp. A login that runs a command
// seldom has them on its PATH.
const extendPath = `PATH=$PATH:$HOME/.local/bin:$HOME/go/bin; `

var windowsPath = regexp.MustCompile(`^["']?[A-Za-z]:\\`)

// splitCommand splits the ssh program and its arguments as a shell would. Backslashes in a
// Windows command separate names, and the program's own path may hold blanks.
func splitCommand(typed string) ([]string, error) {
	command := cmp.Or(strings.TrimSpace(typed), "ssh")
	if _, err := exec.LookPath(command); err == nil {
		return []string{command}, nil
	}
	const standIn = "\x00" // no argument can hold it
	if runtime.GOOS == "windows" || windowsPath.MatchString(command) {
		command = strings.ReplaceAll(command, `\`, standIn)
	}
	words, err := shellquote.Split(command)
	if err != nil || len(words) == 0 {
		return nil, fmt.Errorf("cannot read the ssh command %q: check its quotes", typed)
	}
	for i, word := range words {
		words[i] = strings.ReplaceAll(word, standIn, `\`)
	}
	return words, nil
}

// isOpenSSH tells whether the command takes options. A wrapper gets only a host and a command line.
func (s *SSH) isOpenSSH() bool {
	return strings.TrimSuffix(strings.ToLower(path.Base(strings.ReplaceAll(s.command[0], `\`, "/"))), ".exe") == "ssh"
}

// arguments returns those with which ssh runs a command line on the host, whose login shell may be any shell.
func (s *SSH) arguments(line string) []string {
	var options []string
	if s.isOpenSSH() {
		// What a config file sets up for interactive logins would spoil a pipe.
		options = []string{"-T", "-x", "-oClearAllForwardings=yes"}
		if !s.oldOpenSSH {
			options = append(options, "-oRemoteCommand=none")
		}
	}
	return slices.Concat(s.command[1:], options, []string{s.Host, line})
}

// script returns the sh script that finds the program, or "" if that is plainly one path.
func (s *SSH) script() string {
	words, _ := shellquote.Split(s.program)
	switch {
	case len(words) > 1: // a path with blanks, or a command such as "sudo warp"
		return fmt.Sprintf("%stest -x %s && exec %s; exec %s", extendPath, quote(s.program), quote(s.program, FarCommand), quote(append(words, FarCommand)...))
	case !strings.ContainsAny(s.program, `/\`):
		return extendPath + "exec " + quote(s.program, FarCommand)
	}
	return ""
}

// quote makes words text for a shell, but for a leading ~/.
func quote(words ...string) string {
	quoted := make([]string, len(words))
	for i, word := range words {
		if quoted[i] = shellquote.Join(word); strings.HasPrefix(word, "~/") {
			quoted[i] = "~/" + shellquote.Join(word[len("~/"):])
		}
	}
	return strings.Join(quoted, " ")
}

// Addresses returns those of the host that ssh connects to.
func (s *SSH) Addresses(ctx context.Context) []netip.Addr {
	if !s.isOpenSSH() {
		return nil
	}
	config, _ := exec.CommandContext(ctx, s.command[0], slices.Concat(s.command[1:], []string{"-G", s.Host})...).Output()
	settings := map[string]string{}
	for line := range strings.Lines(string(config)) {
		name, value, _ := strings.Cut(strings.TrimSpace(line), " ")
		settings[name] = value
	}
	// Behind a jump host, the name is not one for this host's resolver.
	if settings["hostname"] == "" || settings["proxyjump"]+settings["proxycommand"] != "" {
		return nil
	}
	addresses, _ := net.DefaultResolver.LookupNetIP(ctx, "ip", settings["hostname"])
	return addresses
}
