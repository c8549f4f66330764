package send

import (
	"github.com/warp/warp/protocol"
	"github.com/warp/warp/transfer/internal/failure"
	"github.com/warp/warp/transfer/internal/forward"
	"github.com/warp/warp/transfer/internal/lanes"
	"github.com/warp/warp/transfer/internal/session"
)

// RunInFleet is Run for one of several receivers. join is nil if that is too old to share frames.
func (j *Job) RunInFleet(s *session.Session, group *forward.Group, join *protocol.Join) error {
	job := *j
	if job.group = group; join != nil {
		job.member = group.Welcome(s, join)
		defer job.member.Leave()
	}
	_, err := job.Run(s)
	return err
}

// newOutbox gives a session in a fleet its part of the sender's buffers and rate.
func (j *Job) newOutbox(s *session.Session, window int) *lanes.Outbox {
	if j.group == nil {
		_, rtt := s.Link.Way()
		return lanes.NewOutbox(window, rtt, j.Options.Limit, s.Engine.Release, &s.Report.Wire)
	}
	outbox := lanes.NewOutbox(j.group.Window(window), s.Link.RTT, 0, s.Engine.Release, &s.Report.Wire)
	if outbox.SetLimiter(j.group.Limiter); j.member != nil {
		j.member.Start(outbox)
	}
	return outbox
}

// handleFleet takes the messages about shared frames.
func (s *sender) handleFleet(m protocol.Message) error {
	if member := s.job.member; member != nil {
		switch m := m.(type) {
		case *protocol.Written:
			return member.Written(m)
		case *protocol.Fetched:
			member.Fetched(m)
			return nil
		}
	}
	return failure.Violation("%T sent to a sender", m)
}

// finish ends a session whose receiver has everything, once the other receivers can do without it.
func (s *sender) finish() error {
	if s.job.member == nil {
		return session.ErrFinished
	}
	s.session.Stored.Store(true)
	s.session.Go(func() error {
		s.job.member.Linger()
		return session.ErrFinished
	})
	return nil
}
