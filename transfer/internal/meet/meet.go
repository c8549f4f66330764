// Package meet has the ways in which two ends find each other: by address, on the
// local network, at a relay, and through ssh. Each is a session.Meet.
package meet

import (
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"

	"github.com/warp/warp/internal/hostport"
	"github.com/warp/warp/protocol"
	"github.com/warp/warp/transfer/internal/failure"
	"github.com/warp/warp/transfer/internal/link"
	"github.com/warp/warp/transfer/internal/pairing"
	"github.com/warp/warp/transfer/internal/session"
)

// ByCode meets a peer that the user has given the same code, in the way that the options ask for.
func ByCode(e *session.Endpoint) (link.Meeting, session.Ready, error) { return ManyByCode(e, 1) }

// ManyByCode is ByCode for any number of peers, if this end listens or uses a relay.
func ManyByCode(e *session.Endpoint, peers int) (link.Meeting, session.Ready, error) {
	config, err := Config(e, e.Options.Code)
	if err != nil {
		return nil, session.Ready{}, err
	}
	config.Peers = peers
	o, ready := e.Options, session.Ready{Code: config.Code.String()}
	switch {
	case o.Listen != "" && o.Connect != "":
		return nil, ready, failure.Usagef("one end listens and the other connects: give --listen or --connect, not both")
	case o.Relay != "" && o.Listen+o.Connect != "":
		return nil, ready, failure.Usagef("the relay finds the peer: leave out --listen and --connect")
	case o.SSHOnly:
		return nil, ready, failure.Usagef("--ssh-only needs --to or --from")
	case o.Interface != "" && o.Relay == "":
		return nil, ready, failure.Usagef("--interface applies to ssh and relays: here, name the interface's address with --listen or --connect")
	case o.Relay != "":
		return atRelay(e, config)
	case o.Connect != "":
		host, port, err := hostport.Parse(o.Connect)
		return &link.Client{Config: config, Routes: link.Resolve(host, port, e.UDP)}, ready, failure.Usage(err)
	case o.Listen == "" && e.Role == protocol.Receiver:
		meeting, err := discover(e, config)
		return meeting, ready, err
	}
	port, err := listen(e, config)
	if err != nil {
		return nil, ready, err
	}
	for _, address := range port.Addresses() {
		ready.Addresses = append(ready.Addresses, address.String())
	}
	if e.Role == protocol.Sender {
		return announce(port, config), ready, nil
	}
	return port, ready, nil
}

func listen(e *session.Endpoint, config link.Config) (*link.Port, error) {
	host, number, err := hostport.Parse(e.Options.Listen)
	if err != nil {
		return nil, failure.Usage(err)
	}
	port, err := link.Listen(config, host, number, e.UDP)
	if err != nil && e.Options.Listen == "" {
		port, err = link.Listen(config, host, 0, e.UDP)
	}
	if err != nil {
		return nil, fmt.Errorf("%w; choose another address with --listen", err)
	}
	return port, nil
}

// Config checks what the options say about the link. Any end but a receiver generates a code if it is empty.
func Config(e *session.Endpoint, code string) (config link.Config, err error) {
	o := e.Options
	config = link.Config{Role: e.Role, Lanes: o.Lanes, Timeout: o.Timeout, Notify: e.Report.Notice}
	transports := map[string]protocol.Transport{"auto": protocol.QUIC | protocol.TCP, "quic": protocol.QUIC, "tcp": protocol.TCP}
	if config.Transports = transports[session.Choice(o.Transport)]; config.Transports == 0 {
		return config, failure.Usagef("unknown transport %q: choose auto, quic or tcp", o.Transport)
	}
	if o.Lanes < 0 || o.Lanes > protocol.MaxLanes {
		return config, failure.Usagef("the number of lanes runs from 1 to %d", protocol.MaxLanes)
	}
	if err := checkInterface(o); err != nil {
		return config, failure.Usage(err)
	}
	if code == "" && e.Role != protocol.Receiver {
		config.Code = pairing.NewCode()
		return config, nil
	}
	config.Code, err = pairing.ParseCode(code)
	return config, failure.Usage(err)
}

func checkInterface(o *session.Options) error {
	if o.Interface == "" {
		return nil
	}
	if o.SSHOnly {
		return errors.New("--ssh-only opens no direct path, so leave out --interface")
	}
	interfaces, err := net.Interfaces()
	var names []string
	for _, candidate := range interfaces {
		names = append(names, candidate.Name)
	}
	if err == nil && !slices.Contains(names, o.Interface) {
		return fmt.Errorf("this host has no interface %q: choose from %s", o.Interface, strings.Join(names, ", "))
	}
	return err
}
