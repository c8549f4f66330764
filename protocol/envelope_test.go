package protocol

import (
	"bytes"
	"errors"
	"slices"
	"testing"
)

func TestSealEqualsHandWrittenFrame(t *testing.T) {
	gap := make([]byte, 13)
	f := Frame{
		Number:  0x0102030405060708,
		Pieces:  []Piece{{Entry: 1<<32 + 2, Chunk: 5000, Length: 3}, {Entry: 7, Length: 2, Whole: true}},
		Content: slices.Concat([]byte("abc"), gap, []byte("de")),
		Sealed:  bytes.Repeat([]byte{0xff}, MaxFrameSize), // none of this may leak into padding
	}
	new(Coder).Seal(frameKey, &f)
	plaintext := slices.Concat(fields(18, 2, 0, 0), fields(2, 1, 5000, 3), fields(7, 0, 0, 1<<31|2),
		fields(18, 0, 0, 0), f.Content, make([]byte, 14))
	if want := envelope(f.Number, plaintext); !bytes.Equal(f.Sealed, want) {
		t.Errorf("got %x\nwant %x", f.Sealed, want)
	}
}

func TestOpenRefusesForgery(t *testing.T) {
	var c Coder
	good := envelope(5, oneBlock(3, 0, []byte("abc")))
	refuse := func(key *Key, sealed []byte) {
		t.Helper()
		if err := c.Open(key, &Frame{Sealed: slices.Clone(sealed)}); !errors.Is(err, ErrForged) {
			t.Errorf("%x: got %v", sealed, err)
		}
	}
	for bit := range 8 * len(good) {
		flipped := slices.Clone(good)
		flipped[bit/8] ^= 1 << (bit % 8)
		refuse(frameKey, flipped)
	}
	for size := range good {
		refuse(frameKey, good[:size])
	}
	refuse(frameKey, slices.Concat(good, make([]byte, 16)))
	for _, size := range []int{16, 33, MaxFrameSize - 16} {
		refuse(frameKey, envelope(5, make([]byte, size)))
	}

	// The cipher that a Coder keeps must follow a key that changes in place.
	key := *frameKey
	if err := c.Open(&key, &Frame{Sealed: slices.Clone(good)}); err != nil {
		t.Error(err)
	}
	key[31]++
	refuse(&key, good)
}
