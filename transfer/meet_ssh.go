package transfer

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net"
	"time"

	"github.com/warp/warp/internal/ssh"
	"github.com/warp/warp/protocol"
	"github.com/warp/warp/transfer/internal/link"
)

// reachBySSH makes the options start a far end, in the given role and with the
// settings of far, at places of the form [USER@]HOST:PATH.
func (o *Options) reachBySSH(places []string, role protocol.Role, far any) error {
	if o.Listen+o.Connect+o.Relay != "" {
		return usagef("ssh finds the peer: leave out --listen, --connect and --relay")
	}
	// A code from the user would only be a weaker secret.
	o.Code = rand.Text()
	orders := orders{Role: role, Settings: settings(far)}
	maps.Copy(orders.Settings, settings(&Options{Code: o.Code, Timeout: o.Timeout, Transport: o.Transport}))
	var host string
	for _, place := range places {
		at, path, err := ssh.ParseTarget(place)
		if err != nil {
			return usageError{err}
		}
		if host != "" && at != host {
			return usagef("one command reaches one host, not both %s and %s", host, at)
		}
		host, orders.Paths = at, append(orders.Paths, []byte(path))
	}
	o.meetBy = func(e *endpoint) (Ready, error) { return Ready{}, e.meetBySSH(host, orders) }
	return nil
}

// checkAsked keeps a far end from placing files of its own choice in the destination.
func (o *ReceiveOptions) checkAsked(names []string) error {
	if len(o.From) == 0 {
		return nil
	}
	paths := make([]string, len(o.From))
	for i, place := range o.From {
		_, paths[i], _ = ssh.ParseTarget(place) // reachBySSH has checked it
	}
	return ssh.CheckNames(names, paths)
}

// A farEnd is warp on another host. It is started again if ssh's connection breaks.
type farEnd struct {
	*link.Client
	ssh     *ssh.SSH
	orders  orders
	reached bool // ssh has worked before
	process *ssh.Process
}

func (e *endpoint) meetBySSH(host string, orders orders) error {
	config, err := e.linkConfig()
	if err != nil {
		return usageError{err}
	}
	command, err := ssh.NewSSH(host, e.SSH, e.RemoteWarp, func(line string) { e.report.notice("ssh: " + line) })
	if err != nil {
		return usageError{err}
	}
	config.Shortcuts = &link.Shortcuts{UDP: e.udp, PeerHosts: command.Addresses}
	far := &farEnd{ssh: command, orders: orders}
	far.Client = &link.Client{Config: config, Routes: far.restart}
	e.meeting = far
	return nil
}

// restart replaces the far end, since a link that was lost may have taken ssh's connection with it.
func (f *farEnd) restart(ctx context.Context) ([]link.Route, error) {
	if f.orders.Role == protocol.Bench && f.process != nil { // one far end serves all of its links
		return []link.Route{pipeRoute{f.process.Pipe, f.ssh.Host}}, nil
	}
	f.Close()
	process, err := f.ssh.Start(ctx)
	switch {
	case f.reached && errors.Is(err, ssh.ErrSSH):
		time.Sleep(reopenPause)
		return nil, err
	case err != nil:
		return nil, link.Final(err)
	}
	f.process, f.reached = process, true
	defer context.AfterFunc(ctx, func() { process.Pipe.Close() })()
	return []link.Route{pipeRoute{process.Pipe, f.ssh.Host}}, f.instruct()
}

// instruct sends the orders, and waits until the far end is ready to pair.
func (f *farEnd) instruct() error {
	stream, err := f.process.Open()
	if err == nil {
		err = json.NewEncoder(stream).Encode(f.orders)
	}
	if err != nil {
		return fmt.Errorf("lost ssh's connection to %s: %w", f.ssh.Host, err)
	}
	ready := make(chan error, 1)
	go func() {
		outcome := fmt.Errorf("lost ssh's connection to %s", f.ssh.Host)
		for report := range readReports(stream) {
			switch {
			case report.Notice != "":
				f.Notify(f.ssh.Host + ": " + report.Notice)
			case report.Usage:
				outcome = link.Final(usagef("%s: %s", f.ssh.Host, report.Error))
			case report.Error != "":
				outcome = link.Final(fmt.Errorf("%w: %s: %s", ErrPeer, f.ssh.Host, report.Error))
			case report.Ready && len(ready) == 0:
				ready <- nil
			}
		}
		if len(ready) == 0 {
			ready <- outcome
		}
	}()
	return <-ready
}

func (f *farEnd) Close() error {
	if f.process != nil {
		f.process.Close()
		f.process = nil
	}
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
