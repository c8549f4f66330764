package bench

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"sync"

	"github.com/warp/warp/protocol"
	"github.com/warp/warp/transfer/internal/failure"
	"github.com/warp/warp/transfer/internal/gauge"
	"github.com/warp/warp/transfer/internal/link"
	"github.com/warp/warp/transfer/internal/session"
)

// measureLink swaps the hosts' rates and measures the link, which it then ends.
func (b *bencher) measureLink(s *session.Session) error {
	defer s.Link.Close()
	b.found.Path, b.found.RTT, b.found.Link = s.Link.Path, s.Link.RTT, map[protocol.Transport]int64{}
	own := b.found.Host
	own.Rank = b.rank()
	s.Link.Send(&own)
	peer, err := expect[*protocol.HostRates](s)
	if err != nil {
		return err
	}
	b.found.Peer, b.found.Sends = *peer, own.Rank > peer.Rank
	b.end.Report.Phase("link")
	if b.found.Sends {
		return b.floodLanes(s)
	}
	return b.drainLanes(s)
}

func (b *bencher) rank() uint64 {
	rank := rand.Uint64() >> 2
	if b.census != nil && !b.found.Generated {
		rank |= 1 << 63
	}
	if b.options.Listen+b.options.To != "" {
		rank |= 1 << 62
	}
	return rank
}

func (b *bencher) floodLanes(s *session.Session) error {
	losses := map[protocol.Transport]*int{protocol.QUIC: &b.found.QUICLoss, protocol.TCP: &b.found.TCPLoss}
	for _, transport := range Transports {
		if s.Link.Transports&transport == 0 {
			continue
		}
		flooding, stop := context.WithCancel(s.Ctx)
		loss := make(chan float64)
		go func() { loss <- gauge.Flood(flooding, s.Link, transport, b.options.Lanes) }()
		measured, err := expect[*protocol.Throughput](s)
		stop()
		if *losses[transport] = int(<-loss * protocol.LossScale); err != nil {
			return err
		}
		b.found.Link[transport] = measured.Rate
	}
	leave(s, &protocol.Bye{})
	return nil
}

func (b *bencher) drainLanes(s *session.Session) error {
	var tasks sync.WaitGroup
	defer tasks.Wait()
	defer s.End(session.ErrFinished)
	tasks.Go(func() {
		for _, transport := range Transports {
			if s.Link.Transports&transport != 0 && s.Ctx.Err() == nil {
				b.found.Link[transport] = gauge.Drain(s.Ctx, s.Link, transport, &tasks)
				s.Link.Send(&protocol.Throughput{Rate: b.found.Link[transport]})
			}
		}
	})
	_, err := expect[*protocol.Bye](s)
	return err
}

// expect returns the next message, which must be an M.
func expect[M protocol.Message](s *session.Session) (M, error) {
	defer context.AfterFunc(s.Ctx, func() { s.Link.CloseWith(&protocol.Fail{Reason: "it was interrupted"}) })()
	received, err := s.Link.Receive()
	m, ok := received.(M)
	if reason, failed := errors.AsType[link.PeerError](err); failed {
		err = fmt.Errorf("%w: %w", failure.ErrPeer, reason)
	} else if err == nil && !ok {
		err = failure.Violation("%T out of turn", received)
	}
	return m, err
}

// leave sends a link's last message, and waits for the peer to leave.
func leave(s *session.Session, last protocol.Message) {
	go func() { _, _ = s.Link.Receive() }() // which is how the link sees that
	s.Link.CloseWith(last)
}
