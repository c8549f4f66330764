package transfer

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/warp/warp/internal/hostport"
	"github.com/warp/warp/internal/relay"
	"github.com/warp/warp/transfer/internal/failure"
)

// RelayOptions configure ServeRelay. Start from DefaultRelayOptions.
type RelayOptions struct {
	Listen      string        // [HOST]:PORT, for both TCP and UDP
	Token       string        // if set, what clients must give as RelayToken
	Rooms       int           // the most transfers at once
	Limit       int64         // the most bytes a second for each transfer
	RequestRate int           // how often a second one address may open a room or be refused
	Idle        time.Duration // after which an unused room or connection is closed
	// Ready, if set, is told the address once the relay listens.
	Ready func(address string)
}

// DefaultRelayOptions returns those of the command.
func DefaultRelayOptions() RelayOptions {
	return RelayOptions{Listen: ":9277", Rooms: 1000, RequestRate: 20, Idle: time.Hour}
}

// ServeRelay is the meeting point for hosts that cannot reach each other, until ctx ends.
func ServeRelay(ctx context.Context, options RelayOptions) error {
	limits := relay.Limits{Token: options.Token, Rooms: options.Rooms, Rate: options.Limit, RequestRate: options.RequestRate, Idle: options.Idle}
	host, port, err := hostport.Parse(options.Listen)
	if err = cmp.Or(err, limits.Check()); err != nil {
		return failure.Usage(err)
	}
	if limits.Idle <= 0 {
		return failure.Usagef("the idle time must be positive: start from DefaultRelayOptions")
	}
	tcp, udp, err := relay.Listen(host, port)
	if err != nil {
		return fmt.Errorf("%w; choose another address with --listen", err)
	}
	if options.Ready != nil {
		options.Ready(tcp.Addr().String())
	}
	return relay.Serve(ctx, tcp, udp, limits)
}
