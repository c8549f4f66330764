package meet

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"strings"
	"time"

	"github.com/warp/warp/internal/ssh"
	"github.com/warp/warp/internal/wait"
	"github.com/warp/warp/protocol"
	"github.com/warp/warp/transfer/internal/failure"
	"github.com/warp/warp/transfer/internal/link"
	"github.com/warp/warp/transfer/internal/session"
)

const (
	// Logins that follow a lost connection back off, and stop before a host would ban this one.
	firstLoginPause, longestLoginPause = time.Second, 8 * time.Second
	maxRefusedLogins                   = 3
	// exitMargin is what a far end needs to close its files once it has given its link up.
	exitMargin = 2 * time.Second
	// longTrip is a round trip that is worth saving at the end.
	longTrip = 20 * time.Millisecond
)

// BySSH starts a far end at places of the form [USER@]HOST:PATH, all on one host. It gets the
// given role and far, a pointer to the options of that role, which may be nil.
func BySSH(places []string, role protocol.Role, far any) session.Meet {
	return func(e *session.Endpoint) (link.Meeting, session.Ready, error) {
		meeting, err := newFarEnd(e, places, role, far)
		return meeting, session.Ready{}, failure.Usage(err)
	}
}

// InSSH is BySSH for a far end that can pair in ssh's pipe, as any that syncs can. The link stays
// there until its sender asks for a direct path.
func InSSH(place string, role protocol.Role, far any) session.Meet {
	return func(e *session.Endpoint) (link.Meeting, session.Ready, error) {
		f, err := newFarEnd(e, []string{place}, role, far)
		if err == nil {
			f.PipeRTT = func() time.Duration { return f.process.RTT() }
		}
		return f, session.Ready{}, failure.Usage(err)
	}
}

// CheckNames keeps a far end that sends from places from putting files of its own choice in the destination.
func CheckNames(names, places []string) error {
	_, paths, err := parsePlaces(places)
	return cmp.Or(err, ssh.CheckNames(names, paths))
}

func parsePlaces(places []string) (host string, paths []string, err error) {
	for _, place := range places {
		at, path, err := ssh.ParseTarget(place)
		if err != nil {
			return "", nil, err
		}
		if host != "" && at != host {
			return "", nil, fmt.Errorf("one command reaches one host, not both %s and %s", host, at)
		}
		host, paths = at, append(paths, path)
	}
	return host, paths, nil
}

// A farEnd is warp on another host. It is started again if ssh's connection breaks.
type farEnd struct {
	*link.Client
	ssh      *ssh.SSH
	request  request
	reached  bool // ssh has worked before
	process  *ssh.Process
	last     *link.Link   // with that process
	starting <-chan error // yields whether that process became ready, if nothing has waited for it yet
}

func newFarEnd(e *session.Endpoint, places []string, role protocol.Role, far any) (*farEnd, error) {
	o := e.Options
	if o.Listen+o.Connect+o.Relay != "" {
		return nil, errors.New("ssh finds the peer: leave out --listen, --connect and --relay")
	}
	host, paths, err := parsePlaces(places)
	if err != nil {
		return nil, err
	}
	f := &farEnd{request: request{Role: role}}
	for _, path := range paths {
		f.request.Paths = append(f.request.Paths, []byte(path))
	}
	code := rand.Text() // one from the user would only be a weaker secret
	if err := cmp.Or(checkFar(far), f.request.add(far), f.request.add(&session.Options{Code: code, Timeout: o.Timeout, Transport: o.Transport, SSHOnly: o.SSHOnly})); err != nil {
		return nil, err
	}
	config, err := Config(e, code)
	if err != nil {
		return nil, err
	}
	notify := func(line string) { e.Report.Notice("ssh: " + strings.TrimPrefix(line, "ssh: ")) }
	if f.ssh, err = ssh.NewSSH(host, o.SSH, o.RemoteWarp, notify); err != nil {
		return nil, err
	}
	if o.Install != "" {
		if err := f.ssh.InstallFrom(o.Install); err != nil {
			return nil, err
		}
	}
	config.Shortcuts = &link.Shortcuts{UDP: e.UDP, PeerHosts: f.ssh.Addresses, Interface: o.Interface, Disabled: o.SSHOnly}
	f.Client = &link.Client{Config: config, Routes: f.restart}
	return f, nil
}

func (f *farEnd) Next(ctx context.Context) (l *link.Link, err error) {
	if l, err = f.Client.Next(ctx); err == nil {
		f.last = l
		_ = f.awaitReady(ctx) // it has paired, but its notices come first
	}
	return l, err
}

// restart replaces the far end, since a link that was lost may have taken ssh's connection with it.
func (f *farEnd) restart(ctx context.Context) ([]link.Route, error) {
	// One far end serves all links of a benchmark. And a far end that has never paired may have
	// been slow to start, or may have an error to report.
	if f.process != nil && (f.request.Role == protocol.Bench || f.starting != nil) {
		return []link.Route{pipeRoute{f.process.Pipe, f.ssh.Host}}, f.awaitReady(ctx)
	}
	f.stop(ctx)
	process, err := f.login(ctx)
	if err != nil {
		return nil, link.Final(err)
	}
	f.process, f.reached = process, true
	defer context.AfterFunc(ctx, func() { process.Pipe.Close() })()
	// Pairing follows the request at once, which saves a round trip.
	f.starting = f.sendRequest()
	return []link.Route{pipeRoute{process.Pipe, f.ssh.Host}}, nil
}

// awaitReady waits until the far end is ready to pair, or has failed.
func (f *farEnd) awaitReady(ctx context.Context) error {
	starting, pipe := f.starting, f.process.Pipe
	if f.starting = nil; starting == nil {
		return nil
	}
	defer context.AfterFunc(ctx, func() { pipe.Close() })()
	return <-starting
}

// stop ends the far end. A receiver that has not heard of that keeps its files locked against
// its successor, so stop waits until it has exited, or must have given its link up.
func (f *farEnd) stop(ctx context.Context) {
	if f.process == nil || f.last == nil || f.request.Role != protocol.Receiver {
		f.Close()
		return
	}
	ctx, cancel := context.WithTimeout(ctx, link.SilenceLimit(0)+exitMargin)
	defer cancel()
	f.process.Stop(ctx, f.last.Silent())
	f.process, f.last = nil, nil
}

// login starts the far end. Only an ssh that has worked before is tried again.
func (f *farEnd) login(ctx context.Context) (*ssh.Process, error) {
	lastErr, refusals := fmt.Errorf("no answer through ssh from %s", f.ssh.Host), 0
	for range wait.Attempts(ctx, firstLoginPause, longestLoginPause) {
		if ctx.Err() != nil {
			break
		}
		process, err := f.ssh.Start(ctx)
		if errors.Is(err, ssh.ErrLogin) {
			refusals++
		}
		if !f.reached || !errors.Is(err, ssh.ErrSSH) || refusals == maxRefusedLogins {
			return process, err
		}
		if ctx.Err() == nil { // or err only says that ssh was killed
			lastErr = err
		}
	}
	return nil, lastErr
}

// sendRequest returns a channel that yields nil once the far end is ready to pair, or else its error.
func (f *farEnd) sendRequest() <-chan error {
	ready := make(chan error, 1)
	stream, err := f.process.Open()
	if err == nil {
		err = json.NewEncoder(stream).Encode(f.request)
	}
	if err != nil {
		ready <- fmt.Errorf("lost ssh's connection to %s: %w", f.ssh.Host, err)
		return ready
	}
	go func() {
		outcome := fmt.Errorf("lost ssh's connection to %s", f.ssh.Host)
		for report := range readReports(stream) {
			switch {
			case report.Notice != "":
				f.Notify(f.ssh.Host + ": " + report.Notice)
			case report.Error != "":
				outcome = link.Final(f.request.explain(f.ssh.Host, report))
			case report.Ready && len(ready) == 0:
				for _, name := range f.request.ignored(report) {
					f.Notify(fmt.Sprintf("warp on %s is too old for %s, and does without it", f.ssh.Host, flagFor(name)))
				}
				ready <- nil
			}
		}
		if len(ready) == 0 {
			ready <- outcome
		}
	}()
	return ready
}

func (f *farEnd) Close() error {
	switch {
	case f.process == nil:
	case f.last != nil && f.last.Silent():
		f.process.Kill() // its exit would not be heard
		f.process.Close()
	case f.last != nil && f.last.RTT > longTrip: // the link has said all, and ssh ends by itself a round trip later
		f.process.Pipe.Close()
		go f.process.Close()
	default:
		f.process.Close()
	}
	f.process, f.last, f.starting = nil, nil, nil
	return nil
}

// A pipeRoute leads through ssh's pipe.
type pipeRoute struct {
	*ssh.Pipe
	host string
}

func (r pipeRoute) Dial(context.Context, protocol.Transport) (net.Conn, error) {
	conn, err := r.Open()
	if err != nil {
		return nil, fmt.Errorf("%w: ssh has ended", link.ErrLost)
	}
	return conn, nil
}

func (r pipeRoute) String() string { return "through ssh to " + r.host }
