package link

import (
	"context"

	"github.com/warp/warp/internal/wait"
	"github.com/warp/warp/protocol"
)

// SendInTurn is Send for a long series of messages that nothing answers. It first waits until
// the peer has read most of those before, or ctx ends.
func (l *Link) SendInTurn(ctx context.Context, m protocol.Message) {
	for l.backlog() > maxUnsent/8 {
		if wait.Sleep(ctx, retryPause) != nil {
			return
		}
	}
	l.Send(m)
}

func (l *Link) backlog() int {
	l.mu.Lock()
	defer l.mu.Unlock()
	return len(l.unsent)
}
