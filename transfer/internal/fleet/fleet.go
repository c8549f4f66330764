// Package fleet sends one job to several receivers. Each has a slot, which runs ordinary
// sessions with it until it has finished or failed. The package forward shares the frames.
package fleet

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/warp/warp/protocol"
	"github.com/warp/warp/transfer/internal/failure"
	"github.com/warp/warp/transfer/internal/forward"
	"github.com/warp/warp/transfer/internal/link"
	"github.com/warp/warp/transfer/internal/send"
	"github.com/warp/warp/transfer/internal/session"
)

// joinTimeout is how long a receiver that has paired may take to say who it is.
const joinTimeout = 20 * time.Second

// A NewJob makes the job for one receiver, at a place of the form [USER@]HOST:PATH or, if that is empty, with the code.
type NewJob func(options *session.SendOptions, place string) (*send.Job, error)

type fleet struct {
	ctx     context.Context
	options *session.SendOptions
	newJob  NewJob
	end     *session.Endpoint
	group   *forward.Group
	size    int

	mu    sync.Mutex
	slots []*slot // that have been taken
	began time.Time
}

// A slot is the place of one receiver. Its fields are guarded by the fleet.
type slot struct {
	name     string
	running  bool
	progress session.Progress
	result   session.PeerResult // once it is not running
	uploaded int64              // by earlier runs
	session  *session.Session   // the latest

	// These are for receivers that come with the code.
	identity identity
	link     *link.Link    // the latest
	arrivals chan *arrival // holds one for the next session; never closed
}

// An arrival is a link on which the receiver has said who it is.
type arrival struct {
	link *link.Link
	join *protocol.Join // nil for a receiver that is too old
}

// run opens the endpoint that all slots share, and has serve fill them and wait for them.
func run(ctx context.Context, options *session.SendOptions, size int, memberLimit int64, meet session.Meet, newJob NewJob, serve func(*fleet) error) (session.Summary, error) {
	if size > protocol.MaxReceivers {
		return session.Summary{}, failure.Usagef("%d receivers are more than the limit of %d", size, protocol.MaxReceivers)
	}
	end, err := session.Open(&options.Options, protocol.Sender, meet)
	if err != nil {
		return session.Summary{}, err
	}
	defer end.Close()
	defer end.Report.Mute()
	f := &fleet{
		ctx: ctx, options: options, newJob: newJob, end: end, size: size,
		group: forward.NewGroup(size, options.Limit, memberLimit),
	}
	// The group outlasts ctx, since sessions that are ending may wait in it.
	background, stop := context.WithCancel(context.WithoutCancel(ctx))
	defer stop()
	go f.group.Run(background)
	go f.reportProgress(background)
	return f.summarize(serve(f))
}

// serve runs sessions with one receiver until it has finished or failed.
func (f *fleet) serve(s *slot, place string, meet session.Meet) (session.Summary, error) {
	options := f.optionsFor(s)
	job, err := f.newJob(options, place)
	if err != nil {
		return session.Summary{}, err
	}
	var meeting *invitingMeeting
	end, err := f.end.ForPeer(&options.Options, func(e *session.Endpoint) (link.Meeting, session.Ready, error) {
		inner, ready, err := meet(e)
		meeting = &invitingMeeting{Meeting: inner}
		return meeting, ready, err
	})
	if err != nil {
		return session.Summary{}, err
	}
	defer end.Leave()
	return end.Run(f.ctx, func(current *session.Session) error {
		if meeting.join == nil {
			current.Report.Notice("its warp is too old to forward, so it takes a copy of its own from this host")
		}
		f.begin(s, current)
		return job.RunInFleet(current, f.group, meeting.join)
	})
}

// An invitingMeeting yields links whose receiver has answered the invitation.
type invitingMeeting struct {
	link.Meeting
	join *protocol.Join // of the last link
}

func (m *invitingMeeting) Next(ctx context.Context) (l *link.Link, err error) {
	if bySlot, ok := m.Meeting.(slotMeeting); ok {
		a, err := bySlot.next(ctx)
		m.join = a.join
		return a.link, err
	}
	for {
		if l, err = m.Meeting.Next(ctx); err != nil {
			return nil, err
		}
		if m.join, err = invite(ctx, l); !errors.Is(err, link.ErrLost) || ctx.Err() != nil {
			return l, err
		}
	}
}

// invite asks a receiver who it is. It closes the link if that fails.
func invite(ctx context.Context, l *link.Link) (*protocol.Join, error) {
	if !l.Has(protocol.Fleets) {
		return nil, nil
	}
	ctx, cancel := context.WithTimeout(ctx, joinTimeout)
	defer cancel()
	defer context.AfterFunc(ctx, l.Close)()
	l.Send(&protocol.Invite{})
	m, err := l.Receive()
	if join, ok := m.(*protocol.Join); ok {
		return join, nil
	}
	if l.Close(); err == nil {
		err = failure.Violation("%T in answer to an invitation", m)
	}
	return nil, err
}
