package cuda

import (
	"errors"
	"testing"
	"time"

	"github.com/warp/warp/accel/internal/pool"
	"github.com/warp/warp/internal/gputest"
	"github.com/warp/warp/internal/testtree"
)

func TestAPackingIsDeclinedWhileItIsSlowToStart(t *testing.T) {
	gputest.Require(t)
	buffers := pool.New(1)
	defer buffers.Close()
	e, err := Start([]int{0}, buffers)
	testtree.Must(t, err)
	defer e.Close()
	e.Patience = time.Millisecond
	slow, loaded := *blocksPacking, make(chan struct{})
	slow.newPacker = func(b *batch) (packer, error) {
		<-loaded
		return blocksPacking.newPacker(b)
	}
	s := e.begin(&slow)
	if _, err := s.wait(); !errors.Is(err, errors.ErrUnsupported) {
		t.Errorf("while it starts, the error is %v", err)
	}
	close(loaded)
	<-s.done
	if q, err := s.wait(); q == nil || err != nil {
		t.Errorf("once it has started, the error is %v", err)
	}
}
