package protocol

import (
	"fmt"
	"os"
	"testing"
)

// Every later release must open these frames. They are never sealed again: a
// coder may get better, but not forget. The number counts a frame's planes.
func TestFramesOfVersionOneOpen(t *testing.T) {
	for name, digest := range map[string]string{
		"stored":    "2a1f6d5c71ea6f959a7448bd3b87c9c6888d766fb5ecffd5ab751041b291193f",
		"lz4":       "e300a15b653a1178c67332d7efac422eddb3aa52de67022c63342648ab7b192b",
		"zstd":      "e300a15b653a1178c67332d7efac422eddb3aa52de67022c63342648ab7b192b",
		"huffman-1": "c06e21f3a7302a351c37c05e3c4cb953a696ded10095874a605a96470c0776d8",
		"huffman-2": "09ab14a21b9f1715d7a2e3185128d87169e1c9be514ffd1958a87866a93a0f6e",
		"huffman-4": "b04ea6bab48f6ad125626e2cb017dccb28896b7e73f320dd4c852f2ec3a3aa33",
		"rans-1":    "c06e21f3a7302a351c37c05e3c4cb953a696ded10095874a605a96470c0776d8",
		"rans-2":    "09ab14a21b9f1715d7a2e3185128d87169e1c9be514ffd1958a87866a93a0f6e",
		"rans-4":    "b04ea6bab48f6ad125626e2cb017dccb28896b7e73f320dd4c852f2ec3a3aa33",
	} {
		sealed, err := os.ReadFile("testdata/v1/" + name + ".frame")
		frame := Frame{Sealed: sealed}
		if err == nil {
			err = new(Coder).Open(frameKey, &frame)
		}
		if err != nil {
			t.Fatalf("%s: %v", name, err)
		}
		if piece := frame.Pieces[0]; frame.Number != 1<<40+7 || piece.Entry != 3 || !piece.Whole || fmt.Sprintf("%x", piece.Hash) != digest {
			t.Errorf("%s opens as frame %d with %+v", name, frame.Number, frame.Pieces)
		}
	}
}
