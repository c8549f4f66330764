package warp_test

import (
	"errors"
	"path/filepath"
	"reflect"
	"testing"

	"github.com/warp/warp"
	"github.com/warp/warp/internal/testtree"
)

func TestADeclinedOfferIsKnownAtBothEnds(t *testing.T) {
	dir := t.TempDir()
	testtree.Write(t, dir, "tree/a", make([]byte, 100))
	testtree.Write(t, dir, "tree/sub/b", make([]byte, 23))
	ready, sent := make(chan warp.Ready, 1), make(chan error, 1)
	go func() {
		options := warp.Options{Listen: "127.0.0.1:0", Ready: func(r warp.Ready) { ready <- r }}
		_, err := warp.Send(t.Context(), []string{filepath.Join(dir, "tree")}, warp.SendOptions{Options: options})
		sent <- err
	}()
	sender, offers := <-ready, make(chan warp.Offer, 1)
	_, err := warp.Receive(t.Context(), t.TempDir(), warp.ReceiveOptions{
		Options:      warp.Options{Code: sender.Code, Connect: sender.Addresses[0]},
		ConfirmOffer: func(offer warp.Offer) bool { offers <- offer; return false },
	})
	if !errors.Is(err, warp.ErrDeclined) || errors.Is(err, warp.ErrPeer) {
		t.Fatalf("the receiver: %v", err)
	}
	if err := <-sent; !errors.Is(err, warp.ErrDeclined) || !errors.Is(err, warp.ErrPeer) || warp.ErrorKind(err) != "declined" {
		t.Errorf("the sender: %v", err)
	}
	// A count that was cut short on a busy host is a lower bound.
	whole := warp.Offer{Names: []string{"tree"}, Files: 2, Bytes: 123, Exact: true}
	if offer := <-offers; offer.Exact && !reflect.DeepEqual(offer, whole) || offer.Files > whole.Files {
		t.Errorf("the offer is %+v", offer)
	}
}

func TestAMissingSourceIsNotFound(t *testing.T) {
	if _, err := warp.Send(t.Context(), []string{filepath.Join(t.TempDir(), "missing")}, warp.SendOptions{}); !errors.Is(err, warp.ErrNotFound) {
		t.Error(err)
	}
}
