package meet

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/netip"
	"os"
	"strings"

	"github.com/warp/warp/internal/ssh"
	"github.com/warp/warp/protocol"
	"github.com/warp/warp/transfer/internal/failure"
	"github.com/warp/warp/transfer/internal/link"
	"github.com/warp/warp/transfer/internal/session"
)

// A NearEnd is the warp that has started this process through ssh, and what it asks for.
type NearEnd struct {
	Role  protocol.Role // that this end is to take
	Paths []string

	pipe    *ssh.Pipe
	stream  io.Writer
	request request
	applied []string
}

// ServeNearEnd reads the request of a near end, and has run carry it out. It tells the
// near end how that went, and fails only if it cannot.
func ServeNearEnd(in io.Reader, out io.WriteCloser, run func(*NearEnd) error) error {
	pipe, err := ssh.Greet(in, out)
	if err != nil {
		return err
	}
	defer pipe.Close()
	stream, err := pipe.Accept()
	if err != nil {
		return err
	}
	n := &NearEnd{pipe: pipe, stream: stream}
	if n.request, err = readRequest(stream); err != nil {
		return err
	}
	n.Role = n.request.Role
	if n.Paths, err = expandPaths(n.request.Paths); err == nil {
		if n.Role == protocol.Sender {
			n.Paths = ssh.ExpandSources(n.Paths)
		}
		err = run(n)
	}
	if err != nil {
		n.tell(report{Error: err.Error(), Usage: errors.Is(err, failure.ErrUsage), Kind: failure.Kind(err)})
	}
	return nil
}

func expandPaths(typed [][]byte) (paths []string, err error) {
	paths = make([]string, len(typed))
	for i, path := range typed {
		if paths[i], err = ssh.ExpandPath(string(path)); err != nil {
			return nil, err
		}
	}
	return paths, nil
}

func (n *NearEnd) tell(r report) {
	_ = json.NewEncoder(n.stream).Encode(r) // a near end that has gone needs no report
}

// Asks reports whether the near end requires the named setting.
func (n *NearEnd) Asks(setting string) bool { return n.request.Settings[setting] != nil }

// Configure sets what the near end asks for in options, a pointer to those of this end's role.
func (n *NearEnd) Configure(options any) (err error) {
	n.applied, err = n.request.apply(options)
	return cmp.Or(err, expandBase(options))
}

// Meet waits for the near end for as long as ssh's pipe lasts, and passes this end's notices on to it.
func (n *NearEnd) Meet(e *session.Endpoint) (link.Meeting, session.Ready, error) {
	e.Options.Ready = func(session.Ready) { n.tell(report{Ready: true, Applied: n.applied}) }
	e.Far = true
	e.Options.Notice = func(message string) { n.tell(report{Notice: message}) }
	config, err := Config(e, e.Options.Code)
	if err != nil {
		return nil, session.Ready{}, err
	}
	config.Shortcuts = &link.Shortcuts{UDP: e.UDP, PeerHosts: sshClient, Disabled: e.Options.SSHOnly}
	config.PipeRTT = n.pipe.RTT
	server := link.NewServer(config)
	go func() {
		for {
			conn, err := n.pipe.Accept()
			if err != nil {
				server.Fail(errors.New("ssh's connection has ended"))
				return
			}
			server.Serve(conn, "through ssh")
		}
	}()
	return server, session.Ready{}, nil
}

// sshClient returns the address from which the near end has logged in.
func sshClient(context.Context) []netip.Addr {
	client, _, _ := strings.Cut(os.Getenv("SSH_CONNECTION"), " ")
	if ip, err := netip.ParseAddr(client); err == nil {
		return []netip.Addr{ip}
	}
	return nil
}
