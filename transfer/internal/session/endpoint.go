// Package session has what the two ends of a transfer share: the options and events,
// the sessions of a transfer and the reconnecting between them, and the reporting.
package session

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"time"

	"github.com/warp/warp/accel"
	"github.com/warp/warp/protocol"
	"github.com/warp/warp/transfer/internal/failure"
	"github.com/warp/warp/transfer/internal/link"
	"github.com/warp/warp/transfer/internal/pairing"
)

const (
	defaultTimeout = 10 * time.Minute
	// byeTimeout is how long a receiver that has everything waits for a sender that may not know it.
	byeTimeout = 10 * time.Second
	// minReconnectTime allows one more try where a silence has used up the timeout.
	minReconnectTime = time.Second
)

// An Endpoint is one end of a transfer, which lasts through any number of sessions.
type Endpoint struct {
	Options *Options
	Role    protocol.Role
	UDP     *link.UDP
	Report  *Reporter
	Engine  *accel.Pipeline // nil while Meet runs
	Far     bool            // the peer started this end through ssh, and shows its notices

	meeting link.Meeting
	met     bool // the peer has been reached before
}

// A Meet function opens the way to an endpoint's peer, and does not wait for it.
type Meet func(*Endpoint) (link.Meeting, Ready, error)

// Open starts the engine and the meeting, and tells Options.Ready. The caller calls Close.
func Open(options *Options, role protocol.Role, meet Meet) (*Endpoint, error) {
	if _, err := accel.ParseMode(Choice(options.Engine)); err != nil {
		return nil, failure.Usage(err)
	}
	if options.Timeout < 0 {
		return nil, failure.Usagef("the timeout cannot be negative")
	}
	report := &Reporter{options: options, counts: &Counts{}}
	e := &Endpoint{Options: options, Role: role, Report: report, UDP: &link.UDP{Notify: report.Notice}}
	meeting, ready, err := meet(e)
	if err != nil {
		return nil, err
	}
	e.meeting = meeting
	if e.Engine, err = accel.Start(e.EngineOptions()); err != nil {
		meeting.Close()
		return nil, err
	}
	Emit(report, options.Ready, ready)
	return e, nil
}

// Close ends the meeting and releases the engine.
func (e *Endpoint) Close() {
	e.meeting.Close()
	e.Engine.Close()
}

// EngineOptions returns the user's choice of engine.
func (e *Endpoint) EngineOptions() accel.Options {
	mode, _ := accel.ParseMode(Choice(e.Options.Engine)) // Open has checked it
	return accel.Options{Mode: mode, Devices: e.Options.Devices, Notify: e.Report.Notice}
}

// Timeout is how long to wait for the peer to come, or to come back.
func (e *Endpoint) Timeout() time.Duration {
	return cmp.Or(e.Options.Timeout, defaultTimeout)
}

// Run calls transfer for one session after another, reconnecting after a lost
// link, until it succeeds or hits a permanent error.
func (e *Endpoint) Run(ctx context.Context, transfer func(*Session) error) (Summary, error) {
	defer e.Report.start()()
	var stored *Summary       // of a session that stored everything, but was lost before Bye
	var silence time.Duration // for which the last link was dead before it was given up
	for timeout := e.Timeout(); ; {
		s, err := e.next(ctx, timeout, silence)
		if err != nil && stored != nil && ctx.Err() == nil {
			return *stored, e.shortfall(*stored)
		}
		if err != nil {
			return e.Report.summary(), err
		}
		err = transfer(s)
		summary := e.Report.summary()
		switch {
		case err == nil:
			e.adviseOnBuffers(s)
			return summary, e.shortfall(summary)
		case !errors.Is(err, link.ErrLost):
			return summary, err
		case s.Stored.Load():
			stored, timeout = &summary, min(e.Timeout(), byeTimeout)
		case s.streaming.Load():
			return summary, fmt.Errorf("%w, and a stream cannot be resumed: it was cut short; run both commands again", err)
		default:
			if stored, timeout, silence = nil, e.Timeout(), 0; s.Link.Silent() {
				silence = time.Since(s.Link.LastHeard())
			}
			e.Report.Notice(fmt.Sprintf("%v; waiting up to %v to carry on", err, timeout))
		}
	}
}

// Next waits up to timeout for the peer, and starts a session with it.
func (e *Endpoint) Next(ctx context.Context, timeout time.Duration) (*Session, error) {
	return e.next(ctx, timeout, 0)
}

// next is Next where the peer has already been silent for part of the timeout.
func (e *Endpoint) next(ctx context.Context, timeout, silence time.Duration) (*Session, error) {
	e.Report.waiting()
	wait, cancel := context.WithTimeout(ctx, max(timeout-silence, min(timeout, minReconnectTime)))
	defer cancel()
	l, err := e.meeting.Next(wait)
	if wait.Err() != nil && errors.Is(err, net.ErrClosed) { // by the timeout itself
		err = errors.New("it took the connection, but did not answer")
	}
	switch {
	case err == nil:
		e.met = true
		return newSession(ctx, e, l), nil
	case ctx.Err() != nil:
		return nil, ctx.Err()
	case wait.Err() != nil && e.met:
		return nil, fmt.Errorf("%w after %v: %w; run both commands again to resume", failure.ErrTimeout, timeout, err)
	case wait.Err() != nil:
		return nil, fmt.Errorf("%w after %v: %w; check the address, and that the firewall lets the port through", failure.ErrTimeout, timeout, err)
	case errors.Is(err, pairing.ErrWrongCode):
		return nil, fmt.Errorf("%w; compare it with the one that the other end has", err)
	}
	return nil, err
}

// adviseOnBuffers speaks only where larger UDP buffers would have helped.
func (e *Endpoint) adviseOnBuffers(s *Session) {
	const fastLink = 50e6
	quicRate := float64(e.Report.Wire[protocol.QUIC].Load()) / time.Since(s.Start).Seconds()
	if hint := e.UDP.BufferHint(); hint != "" && quicRate > fastLink && time.Since(s.Start) > time.Second {
		e.Report.Notice(hint)
	}
}

// shortfall returns why a transfer that has ended in order is still no success.
func (e *Endpoint) shortfall(s Summary) error {
	if s.DryRun && !e.Options.DryRun {
		return fmt.Errorf("%w: it asked for a dry run, so nothing was stored", failure.ErrPeer)
	}
	if s.LeftOut > 0 {
		return failure.ErrIncomplete
	}
	return nil
}
