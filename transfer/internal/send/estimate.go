package send

import (
	"time"

	"github.com/warp/warp/protocol"
	"github.com/warp/warp/transfer/internal/failure"
)

// estimateTime is how long a user at the receiver waits for the files to be counted.
const estimateTime = time.Second

// estimate counts the tree for a receiver that is about to ask its user.
func (s *sender) estimate() error {
	if s.estimated {
		return failure.Violation("a second request for an estimate")
	}
	s.estimated = true
	s.session.Go(func() error {
		m, deadline := &protocol.Estimate{Exact: true}, time.Now().Add(estimateTime)
		for found := range s.job.Tree.Walk {
			if found.Problem == nil && found.Kind != protocol.Directory {
				m.Files++
				m.Bytes = min(m.Bytes+found.Size, protocol.MaxFileSize)
				m.Exact = m.Exact && found.Kind != protocol.Stream
			}
			if time.Now().After(deadline) {
				m.Exact = false
				break
			}
		}
		s.session.Link.Send(m)
		return nil
	})
	return nil
}
