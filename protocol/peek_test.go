package protocol

import (
	"bytes"
	"slices"
	"testing"

	"github.com/warp/warp/internal/sample"
)

func sealedText(codec Codec) *Frame {
	f := &Frame{Number: 7, Codec: codec, Content: make([]byte, 5000)}
	f.Pieces = []Piece{{Entry: 1, Length: 999, Whole: true}, {Entry: 2, Chunk: 3, Length: 3992}}
	sample.Text(f.Content, 1)
	new(Coder).Seal(&Key{1}, f)
	return f
}

func TestPeekShowsPackingAndPieces(t *testing.T) {
	for codec, want := range map[Codec]Codec{None: None, RANS: None, Zstd: Zstd} {
		f := sealedText(codec)
		before := bytes.Clone(f.Sealed)
		p, ok := Peek(&Key{1}, f.Sealed)
		for i := range f.Pieces {
			f.Pieces[i].Hash = Hash{}
		}
		if !ok || p.Number != 7 || p.Codec != want || p.ContentLength != 5000 || !slices.Equal(p.Pieces, f.Pieces) {
			t.Errorf("%v: Peek returns %+v, %v", codec, p, ok)
		}
		if !bytes.Equal(f.Sealed, before) {
			t.Errorf("%v: Peek changed the frame", codec)
		}
		if _, ok := Peek(&Key{2}, f.Sealed); ok {
			t.Errorf("%v: Peek reads the frame with another key", codec)
		}
	}
}

func FuzzPeek(f *testing.F) {
	f.Add(sealedText(Zstd).Sealed)
	f.Fuzz(func(t *testing.T, sealed []byte) {
		if p, ok := Peek(&Key{1}, sealed); ok && (p.ContentLength > ChunkSize || len(p.Pieces) > MaxPieces) {
			t.Errorf("Peek passes %d bytes in %d pieces", p.ContentLength, len(p.Pieces))
		}
	})
}
