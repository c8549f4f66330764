package meet

import (
	"context"
	"fmt"
	"sync"

	"github.com/warp/warp/transfer/internal/discovery"
	"github.com/warp/warp/transfer/internal/failure"
	"github.com/warp/warp/transfer/internal/link"
	"github.com/warp/warp/transfer/internal/session"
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
func announce(port *link.Port, config link.Config) link.Meeting {
	number := config.Code.Number()
	if number == "" || port.Bound().Addr().IsLoopback() {
		return port
	}
	stop, err := discovery.Announce(number, port.Bound())
	if err != nil {
		config.Notify(fmt.Sprintf("%v; the receiver needs --connect", err))
		return port
	}
	return closing{port, stop}
}

// discover looks for the sender on the local network.
func discover(e *session.Endpoint, config link.Config) (link.Meeting, error) {
	number := config.Code.Number()
	if number == "" {
		return nil, failure.Usagef("only a code of the form NUMBER-secret finds the sender on the local network: %s", connectHint)
	}
	var hint sync.Once
	return discovering{&link.Client{Config: config, Routes: func(ctx context.Context) (routes []link.Route, err error) {
		addresses, err := discovery.Find(ctx, number)
		hint.Do(func() {
			if err != nil && ctx.Err() == nil {
				config.Notify(withConnectHint(err).Error())
			}
		})
		for _, address := range addresses {
			routes = append(routes, link.Address{AddrPort: address, UDP: e.UDP})
		}
		return routes, err
	}}}, nil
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
