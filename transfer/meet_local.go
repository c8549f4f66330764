package transfer

import (
	"context"
	"fmt"
	"sync"

	"github.com/warp/warp/transfer/internal/discovery"
	"github.com/warp/warp/transfer/internal/link"
)

const connectHint = "give the sender's address with --connect HOST:PORT, as in the line that it has printed"

// closing is a Meeting with something more to close.
type closing struct {
	link.Meeting
	also func()
}

func (c closing) Close() error {
	defer c.also()
	return c.Meeting.Close()
}

// announce lets a receiver on the local network find port by the code alone.
func (e *endpoint) announce(port *link.Port, number string) {
	if number == "" || port.Bound().Addr().IsLoopback() {
		return
	}
	stop, err := discovery.Announce(number, port.Bound())
	if err != nil {
		e.report.notice(fmt.Sprintf("%v; the receiver needs --connect", err))
		return
	}
	e.meeting = closing{port, stop}
}

// discover looks for the sender on the local network.
func (e *endpoint) discover(config link.Config) error {
	number := config.Code.Number()
	if number == "" {
		return usagef("only a code of the form NUMBER-secret finds the sender on the local network: %s", connectHint)
	}
	var hint sync.Once
	e.meeting = discovering{&link.Client{Config: config, Routes: func(ctx context.Context) (routes []link.Route, err error) {
		addresses, err := discovery.Find(ctx, number)
		hint.Do(func() {
			if err != nil && ctx.Err() == nil {
				e.report.notice(withConnectHint(err).Error())
			}
		})
		for _, address := range addresses {
			routes = append(routes, link.Address{AddrPort: address, UDP: e.udp})
		}
		return routes, err
	}}}
	return nil
}

// discovering gives the hint also where the sender was heard, but could not be reached.
type discovering struct{ *link.Client }

func (d discovering) Next(ctx context.Context) (*link.Link, error) {
	l, err := d.Client.Next(ctx)
	if err != nil && ctx.Err() != nil {
		err = withConnectHint(err)
	}
	return l, err
}

func withConnectHint(err error) error {
	return fmt.Errorf("%w; if it runs elsewhere, %s", err, connectHint)
}
