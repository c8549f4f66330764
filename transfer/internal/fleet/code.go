package fleet

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"sync"
	"time"

	"github.com/warp/warp/protocol"
	"github.com/warp/warp/transfer/internal/failure"
	"github.com/warp/warp/transfer/internal/link"
	"github.com/warp/warp/transfer/internal/meet"
	"github.com/warp/warp/transfer/internal/session"
)

// An identity tells a receiver that has restarted from a new one. One that is too old to state it has only its address.
type identity struct {
	stated protocol.Hash
	host   netip.Addr
}

// An acceptor admits the receivers that come with the code.
type acceptor struct {
	*fleet
	tasks   sync.WaitGroup
	changed chan struct{} // holds a token after a slot has been taken or has ended
	closed  bool          // guarded by the fleet
}

// ByCode serves options.Receivers receivers that come with one code.
func ByCode(ctx context.Context, options *session.SendOptions, newJob NewJob) (session.Summary, error) {
	if options.Connect != "" {
		return session.Summary{}, failure.Usagef("--connect reaches one receiver: with --receivers this end listens, or uses a relay")
	}
	if _, err := newJob(options, ""); err != nil {
		return session.Summary{}, err
	}
	listen := func(e *session.Endpoint) (link.Meeting, session.Ready, error) {
		return meet.ManyByCode(e, options.Receivers)
	}
	return run(ctx, options, options.Receivers, 0, listen, newJob, func(f *fleet) error {
		return (&acceptor{fleet: f, changed: make(chan struct{}, 1)}).serve()
	})
}

// serve returns once no slot is running and no more receivers are expected, with the reason if some never came.
func (ac *acceptor) serve() (absentErr error) {
	ctx, cancel := context.WithCancel(ac.ctx)
	defer ac.tasks.Wait()
	defer cancel()
	failed := make(chan error, 1)
	ac.tasks.Go(func() { failed <- ac.accept(ctx) })
	timeout := time.NewTimer(ac.end.Timeout())
	defer timeout.Stop()
	for taken := 0; ; {
		select {
		case <-ac.changed:
		case absentErr = <-failed:
			if ctx.Err() == nil && taken > 0 {
				ac.end.Report.Notice(fmt.Sprintf("no more receivers can join or come back: %v", absentErr))
			}
		case <-timeout.C:
			absentErr = fmt.Errorf("%w after %v: nobody connected with the code", failure.ErrTimeout, ac.end.Timeout())
		}
		ac.mu.Lock()
		if len(ac.slots) > taken {
			taken = len(ac.slots)
			timeout.Reset(ac.end.Timeout())
		}
		ac.closed = (taken == ac.size || absentErr != nil) && !slices.ContainsFunc(ac.slots, func(s *slot) bool { return s.running })
		closed := ac.closed
		ac.mu.Unlock()
		if closed {
			return absentErr
		}
	}
}

func (ac *acceptor) accept(ctx context.Context) error {
	for {
		l, err := ac.end.Accept(ctx)
		if err != nil {
			return err
		}
		ac.tasks.Go(func() {
			if join, err := invite(ctx, l); err == nil && !ac.admit(ctx, &arrival{l, join}) {
				l.Refuse()
			}
		})
	}
}

// admit gives a receiver the slot that it had, or else a new one, or else that of one that has gone.
func (ac *acceptor) admit(ctx context.Context, a *arrival) bool {
	id, now := identity{host: a.link.PeerHost()}, time.Now()
	if a.join != nil {
		id = identity{stated: a.join.Identity}
	}
	// Several old receivers may share an address, so one that has finished is not taken to be back.
	own := func(s *slot) bool { return s.identity == id && (a.join != nil || !s.finished()) }
	unfinished := func(s *slot) bool { return !s.finished() }
	return ac.takeOver(ctx, a, id, now, own) || ac.takeNew(a, id) || ac.takeOver(ctx, a, id, now, unfinished)
}

func (ac *acceptor) takeNew(a *arrival, id identity) bool {
	ac.mu.Lock()
	defer ac.mu.Unlock()
	if ac.closed || len(ac.slots) == ac.size {
		return false
	}
	s := &slot{arrivals: make(chan *arrival, 1)}
	ac.slots = append(ac.slots, s)
	ac.group.Arrived()
	ac.assign(s, a, id)
	return true
}

// takeOver puts a receiver in the first eligible slot whose link proves to be dead.
func (ac *acceptor) takeOver(ctx context.Context, a *arrival, id identity, since time.Time, eligible func(*slot) bool) bool {
	ac.mu.Lock()
	defer ac.mu.Unlock()
	for _, s := range ac.slots {
		if !eligible(s) {
			continue
		}
		old := s.link
		ac.mu.Unlock()
		dead := old.Dead(ctx, since)
		ac.mu.Lock()
		// A session that has just succeeded has closed its link, and is still running.
		if dead && s.link == old && eligible(s) && !ac.closed && (!s.stored() || a.join != nil && s.identity == id) {
			ac.assign(s, a, id)
			return true
		}
	}
	return false
}

// assign gives a slot to a receiver. It is called with the lock held.
func (ac *acceptor) assign(s *slot, a *arrival, id identity) {
	if s.name == "" || s.identity != id {
		s.name = ac.name(a)
	}
	select {
	case <-s.arrivals: // its link is the dead one
	default:
	}
	s.identity, s.link, s.session = id, a.link, nil
	if s.arrivals <- a; !s.running {
		s.running = true
		ac.tasks.Go(func() { ac.runSlot(s) })
	}
	ac.signalChange()
}

// runSlot serves a slot, and again for a receiver that has come just as that ended.
func (ac *acceptor) runSlot(s *slot) {
	defer ac.signalChange()
	for again := true; again; {
		summary, err := ac.fleet.serve(s, "", func(*session.Endpoint) (link.Meeting, session.Ready, error) {
			return slotMeeting{s.arrivals}, session.Ready{}, nil
		})
		ac.mu.Lock()
		result := s.end(summary, err)
		if again = len(s.arrivals) > 0; again && err != nil && (ac.ctx.Err() != nil || summary.Path == "") { // it cannot even begin
			l := (<-s.arrivals).link
			ac.tasks.Go(func() { l.CloseWith(&protocol.Fail{Reason: err.Error()}) })
			again = false
		}
		s.running = again
		ac.mu.Unlock()
		ac.reportResult(result)
	}
}

func (ac *acceptor) signalChange() {
	select {
	case ac.changed <- struct{}{}:
	default:
	}
}

// name is the receiver's host name and address, and a number if another has the same.
func (ac *acceptor) name(a *arrival) string {
	base := "receiver"
	if host := a.link.PeerHost(); host.IsValid() && a.join != nil {
		base = fmt.Sprintf("%s (%v)", a.join.Name, host)
	} else if host.IsValid() {
		base = host.String()
	} else if a.join != nil {
		base = a.join.Name
	}
	name := base
	for n := 2; slices.ContainsFunc(ac.slots, func(s *slot) bool { return s.name == name }); n++ {
		name = fmt.Sprintf("%s #%d", base, n)
	}
	return name
}

// A slotMeeting yields the links that the acceptor has given to one slot.
type slotMeeting struct{ arrivals chan *arrival }

func (m slotMeeting) next(ctx context.Context) (arrival, error) {
	select {
	case a := <-m.arrivals:
		return *a, nil
	case <-ctx.Done():
		return arrival{}, errors.New("it did not come back")
	}
}

func (m slotMeeting) Next(ctx context.Context) (*link.Link, error) {
	a, err := m.next(ctx)
	return a.link, err
}

func (slotMeeting) Close() error { return nil }
