package meet

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"

	"github.com/warp/warp/internal/hostport"
	"github.com/warp/warp/internal/relay"
	"github.com/warp/warp/internal/wait"
	"github.com/warp/warp/protocol"
	"github.com/warp/warp/transfer/internal/failure"
	"github.com/warp/warp/transfer/internal/link"
	"github.com/warp/warp/transfer/internal/pairing"
	"github.com/warp/warp/transfer/internal/session"
)

const (
	reopenPause = 500 * time.Millisecond
	// A generated code is shown once its number is known to be free, or after this long.
	firstOpenTime = 3 * time.Second
)

// A relayRoute leads through a relay to the owner of a room.
type relayRoute struct {
	*relay.Client
	number string
}

func (r relayRoute) Dial(ctx context.Context, _ protocol.Transport) (net.Conn, error) {
	return r.Call(ctx, r.number)
}

func (r relayRoute) String() string { return "through the relay " + r.Address }

// atRelay has the sender open a room, and the receiver call it.
func atRelay(e *session.Endpoint, config link.Config) (link.Meeting, session.Ready, error) {
	host, port, err := hostport.Parse(e.Options.Relay)
	if err != nil {
		return nil, session.Ready{}, failure.Usage(err)
	}
	client := &relay.Client{Address: hostport.Join(cmp.Or(host, "localhost"), port), Token: strings.TrimSpace(e.Options.RelayToken)}
	route := relayRoute{client, config.Code.Number()}
	if route.number == "" {
		return nil, session.Ready{}, failure.Usagef("a relay needs a code of the form NUMBER-secret, such as 4711-lemon-otter-piano; it is told only the number")
	}
	config.Shortcuts = &link.Shortcuts{UDP: e.UDP, Outside: client.Outside, Interface: e.Options.Interface}
	if e.Role != protocol.Receiver {
		// Of two ends that run a benchmark, the second to come calls.
		if meeting, ready, err := openRoom(e, config, route); !errors.Is(err, relay.ErrTaken) {
			return meeting, ready, err
		}
	}
	down, pace := &outage{notify: config.Notify}, rate.NewLimiter(rate.Every(reopenPause), 1)
	return &link.Client{Config: config, Routes: func(ctx context.Context) ([]link.Route, error) {
		_ = wait.Sleep(ctx, pace.Reserve().Delay()) // AwaitRoom then fails, and names the relay
		err := client.AwaitRoom(ctx, route.number)
		if errors.Is(err, relay.ErrToken) {
			return nil, link.Final(err)
		}
		if ctx.Err() == nil {
			down.set(err)
		}
		return []link.Route{route}, err
	}}, session.Ready{Code: config.Code.String()}, nil
}

// An outage holds the error that keeps an end from the relay or its peer, if any. The user hears of each once.
type outage struct {
	notify  func(string)
	current atomic.Pointer[error]
}

func (o *outage) set(err error) {
	if err == nil {
		o.current.Store(nil)
	} else if o.current.Swap(&err) == nil {
		o.notify(err.Error() + "; still trying")
	}
}

// A roomMeeting keeps a room open, whatever happens to the relay.
type roomMeeting struct {
	*link.Server
	route relayRoute
	down  outage
}

func openRoom(e *session.Endpoint, config link.Config, route relayRoute) (link.Meeting, session.Ready, error) {
	first, cancel := context.WithTimeout(context.Background(), firstOpenTime)
	defer cancel()
	room, err := route.Open(first, route.number)
	for e.Options.Code == "" && errors.Is(err, relay.ErrTaken) {
		config.Code = pairing.NewCode()
		route.number = config.Code.Number()
		room, err = route.Open(first, route.number)
	}
	if errors.Is(err, relay.ErrToken) || err != nil && e.Role == protocol.Bench {
		return nil, session.Ready{}, err
	}
	m := &roomMeeting{link.NewServer(config), route, outage{notify: config.Notify}}
	ctx, stop := context.WithCancel(context.Background())
	go m.keepOpen(ctx, room, err)
	return closing{m, stop}, session.Ready{Code: config.Code.String()}, nil
}

func (m *roomMeeting) keepOpen(ctx context.Context, room *relay.Room, err error) {
	for ; room != nil || ctx.Err() == nil; room, err = m.route.Open(ctx, m.route.number) {
		if m.down.set(err); err == nil {
			err = room.Serve(ctx, func(conn net.Conn) { m.Serve(conn, m.route.String()) })
		}
		// A transfer on a direct path leaves its room idle, but needs it to resume.
		if !m.HasPaired() && (errors.Is(err, relay.ErrIdle) || errors.Is(err, relay.ErrToken)) {
			m.Fail(fmt.Errorf("%w; nobody had connected with the code", err))
			return
		}
		if wait.Sleep(ctx, reopenPause) != nil {
			return
		}
	}
}

func (m *roomMeeting) Next(ctx context.Context) (*link.Link, error) {
	l, err := m.Server.Next(ctx)
	if down := m.down.current.Load(); err != nil && ctx.Err() != nil && down != nil {
		err = *down
	}
	return l, err
}
