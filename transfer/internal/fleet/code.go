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

// A door lets in the receivers that come with the code.
type door struct {
	*fleet
	tasks  sync.WaitGroup
	news   chan struct{} // holds a token after a seat has been taken or has ended
	closed bool          // guarded by the fleet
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
		return (&door{fleet: f, news: make(chan struct{}, 1)}).serve()
	})
}

// serve returns once no seat is running and no more receivers are expected, with the reason if some never came.
func (d *door) serve() (absence error) {
	ctx, cancel := context.WithCancel(d.ctx)
	defer d.tasks.Wait()
	defer cancel()
	failed := make(chan error, 1)
	d.tasks.Go(func() { failed <- d.accept(ctx) })
	timeout := time.NewTimer(d.end.Timeout())
	defer timeout.Stop()
	for taken := 0; ; {
		select {
		case <-d.news:
		case absence = <-failed:
			if ctx.Err() == nil && taken > 0 {
				d.end.Report.Notice(fmt.Sprintf("no more receivers can join or come back: %v", absence))
			}
		case <-timeout.C:
			absence = fmt.Errorf("%w after %v: nobody connected with the code", failure.ErrTimeout, d.end.Timeout())
		}
		d.mu.Lock()
		if len(d.seats) > taken {
			taken = len(d.seats)
			timeout.Reset(d.end.Timeout())
		}
		d.closed = (taken == d.size || absence != nil) && !slices.ContainsFunc(d.seats, func(s *seat) bool { return s.running })
		closed := d.closed
		d.mu.Unlock()
		if closed {
			return absence
		}
	}
}

func (d *door) accept(ctx context.Context) error {
	for {
		l, err := d.end.Accept(ctx)
		if err != nil {
			return err
		}
		d.tasks.Go(func() {
			if join, err := invite(ctx, l); err == nil && !d.admit(ctx, &arrival{l, join}) {
				l.Refuse()
			}
		})
	}
}

// admit gives a receiver the seat that it had, or else a new one, or else that of one that has gone.
func (d *door) admit(ctx context.Context, a *arrival) bool {
	id, now := identity{host: a.link.PeerHost()}, time.Now()
	if a.join != nil {
		id = identity{stated: a.join.Identity}
	}
	// Several old receivers may share an address, so one that has finished is not taken to be back.
	own := func(s *seat) bool { return s.identity == id && (a.join != nil || !s.finished()) }
	unfinished := func(s *seat) bool { return !s.finished() }
	return d.takeOver(ctx, a, id, now, own) || d.takeNew(a, id) || d.takeOver(ctx, a, id, now, unfinished)
}

func (d *door) takeNew(a *arrival, id identity) bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.closed || len(d.seats) == d.size {
		return false
	}
	s := &seat{arrivals: make(chan *arrival, 1)}
	d.seats = append(d.seats, s)
	d.group.Arrived()
	d.seat(s, a, id)
	return true
}

// takeOver seats a receiver in the first eligible seat whose link proves to be dead.
func (d *door) takeOver(ctx context.Context, a *arrival, id identity, since time.Time, eligible func(*seat) bool) bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, s := range d.seats {
		if !eligible(s) {
			continue
		}
		old := s.link
		d.mu.Unlock()
		dead := old.Dead(ctx, since)
		d.mu.Lock()
		// A session that has just succeeded has closed its link, and is still running.
		if dead && s.link == old && eligible(s) && !d.closed && (!s.stored() || a.join != nil && s.identity == id) {
			d.seat(s, a, id)
			return true
		}
	}
	return false
}

// seat is called with the lock held.
func (d *door) seat(s *seat, a *arrival, id identity) {
	if s.name == "" || s.identity != id {
		s.name = d.name(a)
	}
	select {
	case <-s.arrivals: // its link is the dead one
	default:
	}
	s.identity, s.link, s.session = id, a.link, nil
	if s.arrivals <- a; !s.running {
		s.running = true
		d.tasks.Go(func() { d.occupy(s) })
	}
	d.announce()
}

// occupy serves a seat, and again for a receiver that has come just as that ended.
func (d *door) occupy(s *seat) {
	defer d.announce()
	for again := true; again; {
		summary, err := d.fleet.serve(s, "", func(*session.Endpoint) (link.Meeting, session.Ready, error) {
			return seatMeeting{s.arrivals}, session.Ready{}, nil
		})
		d.mu.Lock()
		result := s.end(summary, err)
		if again = len(s.arrivals) > 0; again && err != nil && (d.ctx.Err() != nil || summary.Path == "") { // it cannot even begin
			l := (<-s.arrivals).link
			d.tasks.Go(func() { l.CloseWith(&protocol.Fail{Reason: err.Error()}) })
			again = false
		}
		s.running = again
		d.mu.Unlock()
		d.reportResult(result)
	}
}

func (d *door) announce() {
	select {
	case d.news <- struct{}{}:
	default:
	}
}

// name is the receiver's host name and address, and a number if another has the same.
func (d *door) name(a *arrival) string {
	base := "receiver"
	if host := a.link.PeerHost(); host.IsValid() && a.join != nil {
		base = fmt.Sprintf("%s (%v)", a.join.Name, host)
	} else if host.IsValid() {
		base = host.String()
	} else if a.join != nil {
		base = a.join.Name
	}
	name := base
	for n := 2; slices.ContainsFunc(d.seats, func(s *seat) bool { return s.name == name }); n++ {
		name = fmt.Sprintf("%s #%d", base, n)
	}
	return name
}

// A seatMeeting yields the links that the door has given to one seat.
type seatMeeting struct{ arrivals chan *arrival }

func (m seatMeeting) next(ctx context.Context) (arrival, error) {
	select {
	case a := <-m.arrivals:
		return *a, nil
	case <-ctx.Done():
		return arrival{}, errors.New("it did not come back")
	}
}

func (m seatMeeting) Next(ctx context.Context) (*link.Link, error) {
	a, err := m.next(ctx)
	return a.link, err
}

func (seatMeeting) Close() error { return nil }
