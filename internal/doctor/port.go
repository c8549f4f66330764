package doctor

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/warp/warp/transfer"
)

const portTimeout = 5 * time.Second

// checkPort does a small transfer on the port, by each transport. One is enough for warp.
func checkPort(ctx context.Context, port uint16) (checks []Check) {
	blocked := 0
	for _, way := range [][2]string{{"tcp", "tcp"}, {"udp", "quic"}} {
		check := Check{Name: "port", Subject: fmt.Sprintf("%d/%s", port, way[0]), Status: OK,
			Detail: "a transfer on loopback works; any firewall must open it too"}
		switch listened, err := tryPort(ctx, port, way[1]); {
		case err == nil:
		case !listened:
			if refusal, ok := errors.AsType[*net.OpError](err); ok {
				err = refusal
			}
			check.Status, check.Detail = Warn, err.Error()
			check.Remedy = "Stop the program that has the port, or choose a free one above 1023 with --listen and open that in any firewall."
		default:
			blocked++
			check.Status, check.Detail = Warn, "a transfer on loopback fails: "+err.Error()
			check.Remedy = "Open " + check.Subject + " in this host's firewall."
		}
		checks = append(checks, check)
	}
	if blocked == len(checks) {
		checks[0].Status, checks[1].Status = Fail, Fail
	}
	return checks
}

// tryPort connects only once it has the port, and so never to another program.
func tryPort(ctx context.Context, port uint16, transport string) (listened bool, err error) {
	ctx, cancel := context.WithTimeout(ctx, portTimeout)
	defer cancel()
	ends, ctx := errgroup.WithContext(ctx)
	sender := transfer.SendOptions{Stream: strings.NewReader(strings.Repeat("warp", 1<<14)), Codec: "none"}
	sender.Options = transfer.Options{Listen: fmt.Sprint("127.0.0.1:", port), Transport: transport, Engine: "cpu"}
	sender.Ready = func(ready transfer.Ready) {
		listened = true
		receiver := transfer.ReceiveOptions{Stream: io.Discard}
		receiver.Options = transfer.Options{Code: ready.Code, Connect: ready.Addresses[0], Transport: transport, Engine: "cpu"}
		ends.Go(func() error {
			_, err := transfer.Receive(ctx, "", receiver)
			return err
		})
	}
	ends.Go(func() error {
		_, err := transfer.Send(ctx, []string{"-"}, sender)
		return err
	})
	if err = ends.Wait(); errors.Is(err, context.DeadlineExceeded) {
		err = fmt.Errorf("nothing arrived in %v", portTimeout)
	}
	return listened, err
}
