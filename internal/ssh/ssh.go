package ssh

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/kballard/go-shellquote"
)

const (
	// FarCommand is the argument that makes warp a far end.
	FarCommand = "far-end"

	exitTime = 3 * time.Second
	// A connection master that ssh leaves behind keeps its output open.
	outputDelay   = 200 * time.Millisecond
	maxRemembered = 64 // lines of ssh's that are not repeated

	sshFailed = 255 // an exit status
)

var (
	// ErrSSH reports that ssh itself failed. Another try may succeed.
	ErrSSH = errors.New("ssh failed")
	// ErrLogin comes with ErrSSH if the host refused the user, or ssh the host's key.
	ErrLogin = errors.New("login refused")
	// ErrNoWarp reports a host on which the login worked and warp did not start.
	ErrNoWarp = errors.New("warp does not start")

	loginRefusal = regexp.MustCompile(`Permission denied \(|Host key verification failed|Too many authentication failures`)
	hostClosed   = regexp.MustCompile(`closed by remote host|Received disconnect`)
	// unknownOption is what OpenSSH says before 7.6.
	unknownOption = regexp.MustCompile(`(?i)Bad configuration option: RemoteCommand`)
)

// SSH starts warp on one host.
type SSH struct {
	Host    string
	command []string
	program string
	notify  func(line string)
	own     *program // what to install, if anything

	oldOpenSSH bool // it lacks the option RemoteCommand
	noShell    bool // sh did not start warp: the host is Windows, allows only certain commands, or has warp as a function

	mu   sync.Mutex
	said []string // since ssh last worked
}

// NewSSH reads command, the ssh program and its arguments, as a shell would
// split it. program is warp at the far end. notify gets what either prints.
func NewSSH(host, command, program string, notify func(line string)) (*SSH, error) {
	words, err := splitCommand(command)
	if err != nil {
		return nil, err
	}
	return &SSH{Host: host, command: words, program: cmp.Or(strings.TrimSpace(program), "warp"), notify: notify}, nil
}

// A Process is a running ssh, and the pipe through it.
type Process struct {
	*Pipe
	cmd    *exec.Cmd
	exited chan struct{}

	// What standard error said. These may be read once exited is closed.
	lastLine                          string
	refused, closedByHost, oldOpenSSH bool
}

// Start returns once the far end runs. ssh may first ask the user for a password.
func (s *SSH) Start(ctx context.Context) (*Process, error) {
	if s.own != nil {
		return s.startOrInstall(ctx)
	}
	if script := s.script(); script != "" && !s.noShell {
		p, err := s.start(ctx, shellquote.Join("sh", "-c", script))
		if !errors.Is(err, ErrNoWarp) {
			return p, err
		}
		s.noShell = true
	}
	return s.start(ctx, quote(s.program, FarCommand))
}

// start runs a command line that starts the far end.
func (s *SSH) start(ctx context.Context, line string) (*Process, error) {
	p, err := s.run(ctx, line)
	if err == nil && p.Pipe == nil && p.oldOpenSSH && !s.oldOpenSSH {
		s.oldOpenSSH = true
		p, err = s.run(ctx, line)
	}
	if err != nil {
		return nil, err
	}
	if p.Pipe == nil {
		return nil, s.explain(p)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.said = nil
	return p, nil
}

// run runs ssh once. If the far end does not start, the process has exited and has no Pipe.
func (s *SSH) run(ctx context.Context, line string) (*Process, error) {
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
	go p.readMessages(stderr, s.notifyOnce)
	defer context.AfterFunc(ctx, p.Kill)()
	in := bufio.NewReader(stdout)
	if awaitBanner(in) != nil {
		stdout.Close()
		p.wait()
		return p, nil
	}
	p.Pipe, err = newPipe(in, duplex{stdout, stdin}, true)
	return p, err
}

// notifyOnce keeps an outage from printing the same lines for every attempt.
func (s *SSH) notifyOnce(line string) {
	s.mu.Lock()
	repeated := slices.Contains(s.said, line)
	if !repeated && len(s.said) < maxRemembered {
		s.said = append(s.said, line)
	}
	s.mu.Unlock()
	if !repeated {
		s.notify(line)
	}
}

func (p *Process) readMessages(stderr io.Reader, notify func(string)) {
	defer close(p.exited)
	for lines := bufio.NewScanner(stderr); lines.Scan(); {
		if line := strings.TrimSpace(lines.Text()); unknownOption.MatchString(line) {
			p.lastLine, p.oldOpenSSH = line, true
		} else if line != "" {
			p.lastLine, p.refused = line, p.refused || loginRefusal.MatchString(line)
			p.closedByHost = p.closedByHost || hostClosed.MatchString(line)
			notify(line)
		}
	}
	_, _ = io.Copy(io.Discard, stderr) // after a line that is too long
}

func (s *SSH) explain(p *Process) error {
	said := cmp.Or(p.lastLine, p.cmd.ProcessState.String())
	switch {
	case p.sshFailed() && p.refused:
		return fmt.Errorf("%w to reach %s: %w: %s", ErrSSH, s.Host, ErrLogin, said)
	case p.sshFailed():
		return fmt.Errorf("%w to reach %s: %s", ErrSSH, s.Host, said)
	}
	return fmt.Errorf("%[3]w on %[1]s (%[2]s); install it there with `--install`, or name its path with `--remote-warp`, "+
		"or, on another kind of system, run `go install github.com/warp/warp/cmd/warp@latest` there", s.Host, said, ErrNoWarp)
}

func (p *Process) sshFailed() bool {
	status := p.cmd.ProcessState.ExitCode()
	return status == sshFailed || status < 0
}

// Kill ends ssh at once.
func (p *Process) Kill() { _ = p.cmd.Process.Kill() }

func (p *Process) wait() {
	defer time.AfterFunc(exitTime, p.Kill).Stop()
	<-p.exited
}

// Close ends the far end, and waits for ssh to exit.
func (p *Process) Close() {
	p.Pipe.Close()
	p.wait()
}

// Stop ends the far end, and waits until that is known to be over, or else until ctx ends. ssh
// may exit without the other host hearing of it, above all if the network has been silent.
func (p *Process) Stop(ctx context.Context, silent bool) {
	p.Pipe.Close()
	select {
	case <-p.exited:
		killedHere := p.cmd.ProcessState.ExitCode() < 0 // which closes its connection
		if p.sshFailed() && !p.closedByHost && (silent || !killedHere) {
			<-ctx.Done()
		}
	case <-ctx.Done():
		p.Kill()
		<-p.exited
	}
}
