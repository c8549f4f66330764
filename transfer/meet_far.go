package transfer

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/netip"
	"os"
	"strings"

	"github.com/warp/warp/internal/ssh"
	"github.com/warp/warp/protocol"
	"github.com/warp/warp/transfer/internal/link"
)

// ServeFarEnd is `warp far-end`, on its standard input and output. It tells the
// near end how the transfer went, and fails only if it cannot.
func ServeFarEnd(ctx context.Context, in io.Reader, out io.WriteCloser) error {
	pipe, err := ssh.Greet(in, out)
	if err != nil {
		return err
	}
	defer pipe.Close()
	stream, err := pipe.Accept()
	if err != nil {
		return err
	}
	orders, err := readOrders(stream)
	if err != nil {
		return err
	}
	// A near end that has gone needs no report.
	tell := func(report farReport) { _ = json.NewEncoder(stream).Encode(report) }
	err = orders.obey(ctx, Options{
		meetBy: func(e *endpoint) (Ready, error) { return Ready{}, e.meetInPipe(pipe) },
		Events: Events{
			Ready:  func(Ready) { tell(farReport{Ready: true}) },
			Notice: func(message string) { tell(farReport{Notice: message}) },
		},
	})
	if err != nil {
		tell(farReport{Error: err.Error(), Usage: errors.Is(err, ErrUsage)})
	}
	return nil
}

func (o *orders) obey(ctx context.Context, common Options) (err error) {
	paths := make([]string, len(o.Paths))
	for i, path := range o.Paths {
		if paths[i], err = ssh.ExpandPath(string(path)); err != nil {
			return err
		}
	}
	switch {
	case o.Role == protocol.Sender:
		options := SendOptions{Options: common}
		if err = o.apply(&options); err == nil {
			_, err = Send(ctx, paths, options)
		}
	case o.Role == protocol.Receiver && len(paths) == 1:
		options := ReceiveOptions{Options: common}
		if err = o.apply(&options); err == nil {
			_, err = Receive(ctx, paths[0], options)
		}
	case o.Role == protocol.Bench && len(paths) == 1:
		options := SendOptions{Options: common}
		if err = o.apply(&options); err == nil {
			_, err = Bench(ctx, nil, paths[0], options)
		}
	default:
		err = errors.New("warp there does not understand its orders, and may need an update")
	}
	return err
}

// meetInPipe waits for the near end for as long as ssh's pipe lasts.
func (e *endpoint) meetInPipe(pipe *ssh.Pipe) error {
	config, err := e.linkConfig()
	if err != nil {
		return usageError{err}
	}
	config.Shortcuts = &link.Shortcuts{UDP: e.udp, PeerHosts: func(context.Context) []netip.Addr {
		client, _, _ := strings.Cut(os.Getenv("SSH_CONNECTION"), " ")
		if ip, err := netip.ParseAddr(client); err == nil {
			return []netip.Addr{ip}
		}
		return nil
	}}
	server := link.NewServer(config)
	e.meeting = server
	go func() {
		for {
			conn, err := pipe.Accept()
			if err != nil {
				server.Fail(errors.New("ssh's connection has ended"))
				return
			}
			server.Serve(conn, "through ssh")
		}
	}()
	return nil
}
