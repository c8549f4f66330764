package transfer

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"

	"github.com/warp/warp/internal/bench"
	"github.com/warp/warp/protocol"
	"github.com/warp/warp/transfer/internal/gauge"
	"github.com/warp/warp/transfer/internal/link"
)

// survey swaps the hosts' rates and measures the link, which it then ends.
func (b *bencher) survey(s *session) error {
	defer s.link.Close()
	b.found.Path, b.found.RTT, b.found.Link = s.link.Path, s.link.RTT, map[protocol.Transport]int64{}
	own := b.found.Host
	own.Rank = b.rank()
	s.link.Send(&own)
	peer, err := expect[*protocol.Survey](s)
	if err != nil {
		return err
	}
	b.found.Peer, b.found.Sends = *peer, own.Rank > peer.Rank
	b.enter("link")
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
	if b.Listen+b.options.To != "" {
		rank |= 1 << 62
	}
	return rank
}

func (b *bencher) floodLanes(s *session) error {
	losses := map[protocol.Transport]*int{protocol.QUIC: &b.found.QUICLoss, protocol.TCP: &b.found.TCPLoss}
	for _, transport := range bench.Transports {
		if s.link.Transports&transport == 0 {
			continue
		}
		flooding, stop := context.WithCancel(s.ctx)
		loss := make(chan float64)
		go func() { loss <- gauge.Flood(flooding, s.link, transport, s.Lanes) }()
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

func (b *bencher) drainLanes(s *session) error {
	defer s.tasks.Wait()
	defer s.cancel(nil)
	s.tasks.Go(func() {
		for _, transport := range bench.Transports {
			if s.link.Transports&transport != 0 && s.ctx.Err() == nil {
				b.found.Link[transport] = gauge.Drain(s.ctx, s.link, transport, &s.tasks)
				s.link.Send(&protocol.Throughput{Rate: b.found.Link[transport]})
			}
		}
	})
	_, err := expect[*protocol.Bye](s)
	return err
}

// expect returns the next message, which must be an M.
func expect[M protocol.Message](s *session) (M, error) {
	defer context.AfterFunc(s.caller, func() { s.link.Part(&protocol.Fail{Reason: "it was interrupted"}) })()
	received, err := s.link.Receive()
	m, ok := received.(M)
	if reason, failed := errors.AsType[link.PeerError](err); failed {
		err = fmt.Errorf("%w: %w", ErrPeer, reason)
	} else if err == nil && !ok {
		err = violation("%T out of turn", received)
	}
	return m, err
}

// leave sends a link's last message, and waits for the peer to leave.
func leave(s *session, last protocol.Message) {
	go func() { _, _ = s.link.Receive() }() // which is how the link sees that
	s.link.Part(last)
}
