package ssh

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/netip"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/kballard/go-shellquote"
)

const (
	// FarCommand is the argument that makes warp a far end.
	FarCommand = "far-end"

	exitTime  = 3 * time.Second
	sshFailed = 255
	// A connection master that ssh leaves behind keeps its output open.
	outputDelay = 200 * time.Millisecond
)

// ErrSSH reports that ssh itself failed, which another try may mend.
var ErrSSH = errors.New("ssh failed")

// ErrNoWarp reports that ssh logged in, but warp did not start.
var ErrNoWarp = errors.New("warp does not start")

// SSH starts warp on one host.
type SSH struct {
	Host    string
	command []string
	program string
	notify  func(line string)
	own     *program // what to install, if anything
}

// NewSSH reads command, the ssh program and its arguments, as a shell would
// split it. program is warp at the far end. notify gets what either prints.
func NewSSH(host, command, program string, notify func(line string)) (*SSH, error) {
	words, err := shellquote.Split(cmp.Or(strings.TrimSpace(command), "ssh"))
	if err != nil || len(words) == 0 {
		return nil, fmt.Errorf("cannot read the ssh command %q: check its quotes", command)
	}
	return &SSH{Host: host, command: words, program: cmp.Or(program, "warp"), notify: notify}, nil
}

// isOpenSSH tells whether the command takes options. A wrapper gets only a host and a command line.
func (s *SSH) isOpenSSH() bool {
	return strings.TrimSuffix(filepath.Base(s.command[0]), ".exe") == "ssh"
}

// programWord quotes the far program for a shell, which is left to expand a leading ~/.
func (s *SSH) programWord() string {
	if rest, ok := strings.CutPrefix(s.program, "~/"); ok {
		return "~/" + shellquote.Join(rest)
	}
	return shellquote.Join(s.program)
}

// arguments returns those with which ssh runs a command line on the host.
func (s *SSH) arguments(line string) []string {
	var options []string
	if s.isOpenSSH() {
		// What a config file sets up for interactive logins would spoil a pipe.
		options = []string{"-T", "-x", "-oClearAllForwardings=yes", "-oRemoteCommand=none"}
	}
	return slices.Concat(s.command[1:], options, []string{s.Host, line})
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

// A Process is a running ssh, and the pipe through it.
type Process struct {
	*Pipe
	cmd      *exec.Cmd
	exited   chan struct{}
	lastLine string // of standard error; set once exited is closed
}

// Start returns once the far end runs. ssh may first ask the user for a password.
func (s *SSH) Start(ctx context.Context) (*Process, error) {
	if s.own != nil {
		return s.startOrInstall(ctx)
	}
	return s.start(ctx, s.programWord()+" "+FarCommand)
}

func (s *SSH) start(ctx context.Context, line string) (*Process, error) {
	p := &Process{cmd: exec.Command(s.command[0], s.arguments(line)...), exited: make(chan struct{})}
	stdout, toStdout := io.Pipe()
	stderr, toStderr := io.Pipe()
	p.cmd.Stdout, p.cmd.Stderr = toStdout, toStderr
	p.cmd.WaitDelay = outputDelay
	stdin, err := p.cmd.StdinPipe()
	if err == nil {
		err = p.cmd.Start()
	}
	if err != nil {
		return nil, fmt.Errorf("cannot run ssh: %w; install it, or name another command with --ssh", err)
	}
	go func() {
		_ = p.cmd.Wait() // ProcessState has the outcome
		toStdout.Close()
		toStderr.Close()
	}()
	go p.passOn(stderr, s.notify)
	defer context.AfterFunc(ctx, p.kill)()
	in := bufio.NewReader(stdout)
	if awaitBanner(in) != nil {
		stdout.Close()
		p.wait()
		return nil, s.explain(p)
	}
	p.Pipe, err = newPipe(in, duplex{stdout, stdin}, true)
	return p, err
}

func (p *Process) passOn(stderr io.Reader, notify func(string)) {
	defer close(p.exited)
	for lines := bufio.NewScanner(stderr); lines.Scan(); {
		if line := strings.TrimSpace(lines.Text()); line != "" {
			p.lastLine = line
			notify(line)
		}
	}
	_, _ = io.Copy(io.Discard, stderr) // after a line that is too long
}

func (s *SSH) explain(p *Process) error {
	said := cmp.Or(p.lastLine, p.cmd.ProcessState.String())
	if status := p.cmd.ProcessState.ExitCode(); status == sshFailed || status < 0 {
		return fmt.Errorf("%w to reach %s: %s", ErrSSH, s.Host, said)
	}
	return fmt.Errorf("%[3]w on %[1]s (%[2]s); install it there with `scp \"$(command -v warp)\" %[1]s:` and add `--remote-warp ./warp`, "+
		"or, on another kind of system, run `go install github.com/warp/warp/cmd/warp@latest` there and add `--remote-warp go/bin/warp`", s.Host, said, ErrNoWarp)
}

func (p *Process) kill() { _ = p.cmd.Process.Kill() }

func (p *Process) wait() {
	defer time.AfterFunc(exitTime, p.kill).Stop()
	<-p.exited
}

// Close ends the far end, and waits for ssh to exit.
func (p *Process) Close() {
	p.Pipe.Close()
	p.wait()
}
