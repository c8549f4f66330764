package session

import (
	"context"

	"github.com/warp/warp/transfer/internal/link"
)

// A sender with several receivers has one endpoint that owns the engine and reports
// to the user, and one for each receiver, which runs that receiver's sessions.

// ForPeer returns an endpoint that shares e's engine. The caller calls Leave, not Close.
func (e *Endpoint) ForPeer(options *Options, meet Meet) (*Endpoint, error) {
	report := &Reporter{options: options, counts: &Counts{}}
	peer := &Endpoint{Options: options, Role: e.Role, Report: report, UDP: e.UDP, Engine: e.Engine}
	var err error
	peer.meeting, _, err = meet(peer)
	return peer, err
}

// Leave ends the meeting of an endpoint from ForPeer.
func (e *Endpoint) Leave() { e.meeting.Close() }

// Accept waits for the next link, without starting a session.
func (e *Endpoint) Accept(ctx context.Context) (*link.Link, error) { return e.meeting.Next(ctx) }
