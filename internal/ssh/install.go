package ssh

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"debug/buildinfo"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"

	"github.com/kballard/go-shellquote"
)

// The scripts run under sh on the far host. Each becomes one line, without the quotes and
// backslashes that login shells read in different ways.
const (
	// The name of a copy holds its hash, so that near ends of different versions share a host.
	preamble = `dir=${XDG_CACHE_HOME:-$HOME/.cache}/warp; copy=$dir/warp-$hash;
		intact() { sum=$({ sha256sum || shasum -a 256; } < "$1" 2> /dev/null); [ "${sum%% *}" = $hash ]; };`

	// A warp that lacks sync also lacks what makes this one worth copying.
	startScript = `if [ -x "$copy" ] && intact "$copy"; then exec "$copy" far-end; fi;
		"$@" sync --help < /dev/null > /dev/null 2>&1 && exec "$@" far-end`

	installScript = `for platform; do [ "$(uname -sm)" = "$platform" ] && suits=yes; done;
		[ -n "$suits" ] || { uname -sm >&2; exit 3; };
		umask 077; mkdir -p "$dir" || exit 1; new=$copy.$$;
		cat > "$new" || { rm -f "$new"; exit 1; };
		intact "$new" || { rm -f "$new"; exit 4; };
		chmod 700 "$new" && mv -f "$new" "$copy" || exit 1; echo "$copy" >&2`

	otherPlatform = 3
	wrongHash     = 4
)

// A program is a build of warp that can be copied to a far host.
type program struct {
	content  []byte
	hash     [sha256.Size]byte
	os, arch string
}

// InstallFrom lets Start copy the warp program at path to a host that lacks warp.
func (s *SSH) InstallFrom(path string) error {
	content, err := os.ReadFile(path)
	if err != nil {
		return fmt.Errorf("cannot read the program to install: %w", err)
	}
	info, err := buildinfo.Read(bytes.NewReader(content))
	if err != nil {
		return fmt.Errorf("cannot install %q: %w", path, err)
	}
	settings := map[string]string{}
	for _, setting := range info.Settings {
		settings[setting.Key] = setting.Value
	}
	s.own = &program{content, sha256.Sum256(content), settings["GOOS"], settings["GOARCH"]}
	return nil
}

// platforms returns what `uname -sm` prints where the program runs.
func (p *program) platforms() (names []string) {
	system := map[string]string{"linux": "Linux", "darwin": "Darwin", "freebsd": "FreeBSD"}[p.os]
	machine := map[string]string{"amd64": "x86_64", "arm64": "aarch64"}[p.arch]
	return []string{system + " " + machine, system + " " + p.arch}
}

func (p *program) commandLine(script string) string {
	script = fmt.Sprintf("hash=%x; %s %s", p.hash, preamble, script)
	return shellquote.Join("sh", "-c", strings.Join(strings.Fields(script), " "), "sh")
}

// startOrInstall starts an intact copy of this program, or else the host's own warp. Failing
// both, it makes a copy.
func (s *SSH) startOrInstall(ctx context.Context) (*Process, error) {
	line := s.own.commandLine(extendPath+startScript) + " " + quote(s.program)
	p, err := s.start(ctx, line)
	if !errors.Is(err, ErrNoWarp) {
		return p, err
	}
	path, err := s.install(ctx)
	if err != nil {
		return nil, err
	}
	s.notify(fmt.Sprintf("installed warp on %s as %s, and checked its SHA-256", s.Host, path))
	if p, err = s.start(ctx, line); errors.Is(err, ErrNoWarp) {
		return nil, fmt.Errorf("the copy of warp does not start on %s, perhaps because its file system forbids programs: set XDG_CACHE_HOME there to another place", s.Host)
	}
	return p, err
}

// install copies the program, and returns its path on the far host.
func (s *SSH) install(ctx context.Context) (string, error) {
	line := s.own.commandLine(installScript) + " " + shellquote.Join(s.own.platforms()...)
	cmd := exec.CommandContext(ctx, s.command[0], s.arguments(line)...)
	var stderr lastLine
	cmd.Stdin, cmd.Stderr, cmd.WaitDelay = bytes.NewReader(s.own.content), &stderr, outputDelay
	if err := cmd.Run(); cmd.ProcessState == nil || ctx.Err() != nil {
		return "", cmp.Or(ctx.Err(), err)
	}
	said := cmp.Or(stderr.String(), cmd.ProcessState.String())
	switch cmd.ProcessState.ExitCode() {
	case 0:
		return said, nil
	case sshFailed:
		return "", fmt.Errorf("%w to reach %s: %s", ErrSSH, s.Host, said)
	case otherPlatform:
		return "", fmt.Errorf("cannot install warp on %s: the platforms differ, as this program is for %s/%s and that host is %s; "+
			"put a warp that was built for it there, and name it with --remote-warp", s.Host, s.own.os, s.own.arch, said)
	case wrongHash:
		return "", fmt.Errorf("cannot install warp on %s: the copy did not have this program's SHA-256, or the host has neither sha256sum nor shasum, so it was removed", s.Host)
	}
	return "", fmt.Errorf("cannot install warp on %s: %s", s.Host, said)
}

// lastLine keeps the end of what is written to it.
type lastLine struct{ tail []byte }

func (l *lastLine) Write(data []byte) (int, error) {
	const limit = 4096
	l.tail = append(l.tail, data...)
	l.tail = l.tail[max(len(l.tail)-limit, 0):]
	return len(data), nil
}

func (l *lastLine) String() string {
	text := strings.TrimSpace(string(l.tail))
	return text[strings.LastIndexByte(text, '\n')+1:]
}
