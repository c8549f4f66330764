package forward

import (
	"errors"
	"slices"
	"testing"

	"github.com/warp/warp/protocol"
)

func TestEachChunkIsReservedOnce(t *testing.T) {
	g := NewGroup(2, 0, 0)
	a, b, c := Key{Path: "a"}, Key{Path: "b"}, Key{Path: "c"}
	reserve := func(wantFresh bool, want []bool, keys ...Key) *Frame {
		t.Helper()
		f, taken, fresh := g.cache.reserve(keys)
		if fresh != wantFresh || !slices.Equal(taken, want) {
			t.Fatalf("%v: took %v, fresh %v", keys, taken, fresh)
		}
		return f
	}
	first := reserve(true, []bool{true, true, false}, a, b, a)
	if reserve(false, []bool{true, false, true, false}, b, c, a, b) != first {
		t.Error("a second frame for the same chunks")
	}
	reserve(true, []bool{true, false}, c, a)

	// b could not be read, so whoever wants it tries again.
	g.Publish(first, &protocol.Frame{Sealed: make([]byte, protocol.MinFrameSize), Pieces: []protocol.Piece{{Hash: protocol.Hash{1}}}}, []Key{a})
	if piece, ok := first.Piece(t.Context(), a); !ok || piece.Hash != (protocol.Hash{1}) {
		t.Errorf("%+v, %v", piece, ok)
	}
	if _, ok := first.Piece(t.Context(), b); ok {
		t.Error("the frame has a chunk that was not read")
	}
	reserve(true, []bool{true, false}, b, a)
}

func TestTheCacheIsBounded(t *testing.T) {
	g := NewGroup(2, 0, 0)
	frame := &protocol.Frame{Sealed: make([]byte, protocol.MinFrameSize), Pieces: make([]protocol.Piece, 1)}
	for number := range 2 * cacheBytes / protocol.SharedCost(0) {
		keys := []Key{{Chunk: uint32(number)}}
		f, _, _ := g.cache.reserve(keys)
		frame.Number = uint64(number)
		if g.Publish(f, frame, keys); number > 0 {
			f.reservations--
		}
	}
	if c := g.cache; c.held > cacheBytes || len(c.index) != c.order.Len() || len(c.frames) != c.order.Len() {
		t.Errorf("%d bytes; %d keys and %d frames, of which %d are in use", c.held, len(c.index), len(c.frames), c.order.Len())
	}
	if g.cache.frames[0] == nil || g.cache.frames[1] != nil {
		t.Error("only the frame that is still reserved should have outlasted newer ones")
	}
}

func TestAHashIsComputedUntilThatSucceeds(t *testing.T) {
	var hashes Hashes
	calls := 0
	for range 4 {
		_, _ = hashes.Get(Key{}, func() (protocol.Hash, error) {
			if calls++; calls == 1 {
				return protocol.Hash{}, errors.New("unreadable")
			}
			return protocol.Hash{7}, nil
		})
	}
	if hash, _ := hashes.Get(Key{}, nil); calls != 2 || hash != (protocol.Hash{7}) {
		t.Errorf("%d calls gave %x", calls, hash)
	}
}
