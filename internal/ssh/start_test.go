//go:build unix

package ssh

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/warp/warp/internal/testtree"
)

const (
	// fakeLogin is the end of a stand-in for ssh: it runs the last argument in the home directory.
	fakeLogin = `for line; do :; done; cd; exec sh -c "$line"`
	// fakeWarp prints its name and arguments, and greets.
	fakeWarp = `echo "${0##*/} $*$VIA" >&2; printf '\000warp far end 1\n'; cat >/dev/null`
)

func writeScript(t *testing.T, dir, name, script string) string {
	path := testtree.Write(t, dir, name, []byte("#!/bin/sh\n"+script+"\n"))
	testtree.Must(t, os.Chmod(path, 0o755))
	return path
}

// fakeHost returns a home directory, and ssh to it. Every line that is printed goes to said.
func fakeHost(t *testing.T, sshScript, program string) (home string, s *SSH, said *[]string) {
	home, said = t.TempDir(), new([]string)
	t.Setenv("HOME", home)
	t.Setenv("PATH", filepath.Join(home, "bin")+":/usr/bin:/bin")
	s, err := NewSSH("box", writeScript(t, t.TempDir(), "ssh", sshScript), program, func(line string) { *said = append(*said, line) })
	testtree.Must(t, err)
	return home, s, said
}

func TestTheFarEndStarts(t *testing.T) {
	const odd = `it's "$HOME" $(id) *;`
	for name, c := range map[string]struct{ ssh, program, installed, want string }{
		"from make install":       {"", "", ".local/bin/warp", "warp far-end"},
		"through another":         {"", "env VIA=+env warp", ".local/bin/warp", "warp far-end+env"},
		"with ~ in its words":     {"", "env ~/opt/warp", "opt/warp", "warp far-end"},
		"from a path with blanks": {"", "~/my warp", "my warp", "my warp far-end"},
		"from an odd path":        {"", "~/" + odd, odd, odd + " far-end"},
		"with OpenSSH 7.4": {`case "$*" in *RemoteCommand*) echo 'command-line: line 0: Bad configuration option: remotecommand' >&2; exit 255; esac`,
			"", "bin/warp", "warp far-end"},
		"as a shell function":   {`for line; do :; done; exec sh -c "warp() { ~/opt/warp \"\$@\" 2>&3; }; exec 3>&2 2>/dev/null; $line"`, "", "opt/warp", "warp far-end"},
		"where only it may run": {`case "$*" in *"box warp far-end") ;; *) exit 1; esac`, "", "bin/warp", "warp far-end"},
	} {
		t.Run(name, func(t *testing.T) {
			home, s, said := fakeHost(t, c.ssh+"\n"+fakeLogin, c.program)
			writeScript(t, home, c.installed, fakeWarp)
			p, err := s.Start(t.Context())
			testtree.Must(t, err)
			if p.Stop(t.Context(), false); !slices.Equal(*said, []string{c.want}) {
				t.Errorf("it said %q", *said)
			}
		})
	}
}

func TestFailuresAreToldApartAndPrintedOnce(t *testing.T) {
	for script, want := range map[string][]error{
		`echo 'me@box: Permission denied (publickey).' >&2; exit 255`:                   {ErrSSH, ErrLogin},
		`echo 'ssh: connect to host box port 22: Network is unreachable' >&2; exit 255`: {ErrSSH},
		fakeLogin: {ErrNoWarp},
	} {
		_, s, said := fakeHost(t, script, "no-such-warp")
		for range 3 {
			_, err := s.Start(t.Context())
			for _, kind := range []error{ErrSSH, ErrLogin, ErrNoWarp} {
				if errors.Is(err, kind) != slices.Contains(want, kind) {
					t.Errorf("%s: %v", script, err)
				}
			}
		}
		if distinct := slices.Compact(slices.Sorted(slices.Values(*said))); len(distinct) == 0 || len(distinct) != len(*said) {
			t.Errorf("%s: it said %q", script, *said)
		}
	}
}

func TestAUserFromADirectoryServiceHasAHome(t *testing.T) {
	home, _, _ := fakeHost(t, "", "")
	writeScript(t, home, "bin/getent", `echo "$3:*:70001:70001:Someone:/nfs/$3:/bin/sh"`)
	if path, err := ExpandPath("~only.in.ldap/d"); err != nil || !strings.HasSuffix(path, "/nfs/only.in.ldap/d") {
		t.Errorf("%q, %v", path, err)
	}
}
