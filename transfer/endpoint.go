package transfer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/warp/warp/accel"
	"github.com/warp/warp/protocol"
	"github.com/warp/warp/transfer/internal/link"
)

const (
	defaultTimeout = 10 * time.Minute
	// How long a receiver that has everything waits for a sender that may not know it.
	farewellTimeout = 10 * time.Second
)

// An endpoint is one end of a transfer, which lasts through any number of sessions.
type endpoint struct {
	*Options
	role    protocol.Role
	meeting link.Meeting
	udp     *link.UDP
	engine  *accel.Pipeline
	report  *reporter
}

type usageError struct{ error }

func (usageError) Is(target error) bool { return target == ErrUsage }
func (e usageError) Unwrap() error      { return e.error }

func usagef(format string, args ...any) error {
	return usageError{fmt.Errorf(format, args...)}
}

func openEndpoint(options *Options, role protocol.Role) (*endpoint, error) {
	mode, err := accel.ParseMode(normal(options.Engine))
	if err != nil {
		return nil, usageError{err}
	}
	if options.Timeout < 0 {
		return nil, usagef("the timeout cannot be negative")
	}
	e := &endpoint{Options: options, role: role, report: &reporter{events: options.Events}}
	e.udp = &link.UDP{Notify: e.report.notice}
	meet := (*endpoint).meet
	if options.meetBy != nil {
		meet = options.meetBy
	}
	ready, err := meet(e)
	if err != nil {
		return nil, err
	}
	if e.engine, err = accel.Start(accel.Options{Mode: mode, Devices: options.Devices, Notify: e.report.notice}); err != nil {
		e.meeting.Close()
		return nil, err
	}
	e.report.ready(ready)
	return e, nil
}

func (e *endpoint) timeout() time.Duration {
	return cmp.Or(e.Timeout, defaultTimeout)
}

// run plays sessions until one finishes, or fails in a way that another would too.
func (e *endpoint) run(ctx context.Context, play func(*session) error) (Summary, error) {
	defer e.engine.Close()
	defer e.meeting.Close()
	defer e.report.start()()
	var stored *Summary // a session ended with everything stored, but not with Bye
	for patience := e.timeout(); ; {
		s, err := e.nextSession(ctx, patience)
		if err != nil && stored != nil && ctx.Err() == nil {
			return *stored, stored.err()
		}
		if err != nil {
			return e.report.summary(), err
		}
		err = play(s)
		summary := e.report.summary()
		switch {
		case err == nil:
			e.hintAtBuffers(s)
			return summary, summary.err()
		case !errors.Is(err, link.ErrLost):
			return summary, err
		case s.stored.Load():
			stored, patience = &summary, min(e.timeout(), farewellTimeout)
		case s.streaming.Load():
			return summary, fmt.Errorf("%w, and a stream cannot be resumed: it was cut short; run both commands again", err)
		default:
			stored, patience = nil, e.timeout()
			e.report.notice(fmt.Sprintf("%v; waiting up to %v to carry on", err, patience))
		}
	}
}

func (e *endpoint) nextSession(ctx context.Context, patience time.Duration) (*session, error) {
	e.report.waiting()
	wait, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	l, err := e.meeting.Next(wait)
	switch {
	case err == nil:
		return newSession(ctx, e, l), nil
	case ctx.Err() != nil:
		return nil, ctx.Err()
	case wait.Err() != nil:
		return nil, fmt.Errorf("%w after %v: %w; check the address, and that the firewall lets the port through", ErrTimeout, patience, err)
	case errors.Is(err, ErrWrongCode):
		return nil, fmt.Errorf("%w; compare it with the one that the other end has", err)
	}
	return nil, err
}

// hintAtBuffers speaks only where larger buffers would have helped.
func (e *endpoint) hintAtBuffers(s *session) {
	const fastLink = 50e6
	quicRate := float64(e.report.wire[protocol.QUIC].Load()) / time.Since(s.start).Seconds()
	if hint := e.udp.BufferHint(); hint != "" && quicRate > fastLink && time.Since(s.start) > time.Second {
		e.report.notice(hint)
	}
}

func (s Summary) err() error {
	if s.LeftOut > 0 {
		return ErrIncomplete
	}
	return nil
}
