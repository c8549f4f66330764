package receive

import (
	"testing"

	"github.com/warp/warp/protocol"
)

func TestKeepPieces(t *testing.T) {
	for want, indexes := range map[string][]int{
		"a...............bb..............ccc": {0, 1, 2},
		"a...............ccc":                 {2, 0},
		"bb":                                  {1},
		"none":                                {},
		"twice":                               {1, 1},
		"beyond":                              {0, 3},
	} {
		frame := &protocol.Frame{Content: []byte("a...............bb..............ccc"), Pieces: []protocol.Piece{{Length: 1}, {Length: 2}, {Length: 3}}}
		var shared []protocol.SharedPiece
		for _, i := range indexes {
			shared = append(shared, protocol.SharedPiece{Index: i, Entry: uint64(10 + i)})
		}
		renumber(frame.Pieces, shared)
		err := keepPieces(frame, shared)
		if valid := want != "none" && want != "twice" && want != "beyond"; valid != (err == nil) || valid && string(frame.Content) != want {
			t.Errorf("%v: %q, %v", indexes, frame.Content, err)
		}
		for _, piece := range frame.Pieces {
			if err == nil && piece.Entry != uint64(9+piece.Length) {
				t.Errorf("%v: %+v", indexes, piece)
			}
		}
	}
}
