package store

import (
	"testing"

	"github.com/warp/warp/internal/testtree"
	"github.com/warp/warp/protocol"
)

func plan(t *testing.T, dir *Dir, offer *protocol.Offer) *Plan {
	t.Helper()
	p, err := dir.Plan(offer)
	testtree.Must(t, err)
	return p
}
