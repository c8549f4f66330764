package store

import (
	"github.com/warp/warp/protocol"
	"github.com/warp/warp/transfer/internal/stamp"
)

// Place identifies the destination to a sender.
func (s *Store) Place() protocol.Place {
	if s.Top.root == nil {
		return protocol.Place{}
	}
	return stamp.PlaceOf(s.path, !s.Top.volume.local)
}
