package meet

import (
	"context"
	"net"

	"github.com/warp/warp/protocol"
	"github.com/warp/warp/transfer/internal/link"
	"github.com/warp/warp/transfer/internal/pairing"
	"github.com/warp/warp/transfer/internal/session"
)

// InProcess returns the ways in which two ends in this process meet, in memory.
func InProcess() (sender, receiver session.Meet) {
	code := pairing.NewCode()
	config := func(role protocol.Role) link.Config {
		return link.Config{Code: code, Role: role, Transports: protocol.TCP, Notify: func(string) {}}
	}
	server := link.NewServer(config(protocol.Receiver))
	client := &link.Client{Config: config(protocol.Sender), Routes: func(context.Context) ([]link.Route, error) {
		return []link.Route{memoryRoute{server}}, nil
	}}
	by := func(meeting link.Meeting) session.Meet {
		return func(*session.Endpoint) (link.Meeting, session.Ready, error) { return meeting, session.Ready{}, nil }
	}
	return by(client), by(server)
}

type memoryRoute struct{ server *link.Server }

func (r memoryRoute) Dial(context.Context, protocol.Transport) (net.Conn, error) {
	near, far := net.Pipe()
	r.server.Serve(far, r.String())
	return near, nil
}

func (memoryRoute) String() string { return "on this host" }
