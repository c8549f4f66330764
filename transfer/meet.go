package transfer

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/warp/warp/internal/hostport"
	"github.com/warp/warp/protocol"
	"github.com/warp/warp/transfer/internal/link"
	"github.com/warp/warp/transfer/internal/pairing"
)

// meet opens the way to the peer that the options ask for.
func (e *endpoint) meet() (Ready, error) {
	config, err := e.linkConfig()
	if err != nil {
		return Ready{}, usageError{err}
	}
	ready := Ready{Code: config.Code.String()}
	switch {
	case e.Listen != "" && e.Connect != "":
		return ready, usagef("one end listens and the other connects: give --listen or --connect, not both")
	case e.Relay != "" && e.Listen+e.Connect != "":
		return ready, usagef("the relay finds the peer: leave out --listen and --connect")
	case e.Relay != "":
		return e.meetAtRelay(config)
	case e.Connect != "":
		host, port, err := hostport.Parse(e.Connect)
		if err != nil {
			return ready, usageError{err}
		}
		e.meeting = &link.Client{Config: config, Routes: link.Resolve(host, port, e.udp)}
		return ready, nil
	case e.Listen == "" && e.role == protocol.Receiver:
		return ready, e.discover(config)
	}
	port, err := e.listen(config)
	if err != nil {
		return ready, err
	}
	e.meeting = port
	if e.role == protocol.Sender {
		e.announce(port, config.Code.Number())
	}
	for _, address := range port.Addresses() {
		ready.Addresses = append(ready.Addresses, address.String())
	}
	return ready, nil
}

func (e *endpoint) listen(config link.Config) (*link.Port, error) {
	host, number, err := hostport.Parse(e.Listen)
	if err != nil {
		return nil, usageError{err}
	}
	port, err := link.Listen(config, host, number, e.udp)
	if err != nil && e.Listen == "" {
		port, err = link.Listen(config, host, 0, e.udp)
	}
	if err != nil {
		return nil, fmt.Errorf("%w; choose another address with --listen", err)
	}
	return port, nil
}

func (e *endpoint) linkConfig() (config link.Config, err error) {
	config = link.Config{Role: e.role, Lanes: e.Lanes, Notify: e.report.notice}
	transports := map[string]protocol.Transport{"auto": protocol.QUIC | protocol.TCP, "quic": protocol.QUIC, "tcp": protocol.TCP}
	if config.Transports = transports[normal(e.Transport)]; config.Transports == 0 {
		return config, fmt.Errorf("unknown transport %q: choose auto, quic or tcp", e.Transport)
	}
	if e.Lanes < 0 || e.Lanes > protocol.MaxLanes {
		return config, fmt.Errorf("the number of lanes runs from 1 to %d", protocol.MaxLanes)
	}
	if e.Code == "" && e.role != protocol.Receiver {
		config.Code = pairing.NewCode()
		return config, nil
	}
	config.Code, err = pairing.ParseCode(e.Code)
	return config, err
}

// normal returns the clean form of a typed choice.
func normal(choice string) string {
	return cmp.Or(strings.ToLower(strings.TrimSpace(choice)), "auto")
}
