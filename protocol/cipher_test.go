package protocol

import (
	"bytes"
	"crypto/aes"
	"crypto/cipher"
	"errors"
	"slices"
	"testing"

	"lukechampine.com/blake3"
)

func TestAESFramesFollowTheSpecification(t *testing.T) {
	var c Coder // shared, so that a stale key would show
	plaintext := slices.Concat(fields(3, 1, 0, 0), fields(9, 0, 0, 1<<31|3), fields(3, 0, 0, 0), []byte("abc"), make([]byte, 13))
	for _, n := range []struct{ number, epoch uint32 }{{0, 0}, {4095, 0}, {4096, 1}, {1, 0}, {1 << 30, 1 << 18}} {
		key := make([]byte, 32)
		blake3.DeriveKey(key, "warp 1 frames under AES", slices.Concat(frameKey[:], fields(n.epoch, 0)))
		header := fields(uint32(len(plaintext)+32), 1<<24, n.number, 0)
		aesFrame := sized(cipher.NewGCM(sized(aes.NewCipher(key)))).Seal(slices.Clone(header), fields(0, n.number, 0), plaintext, header)

		for kind, want := range map[Cipher][]byte{AES: aesFrame, ChaCha: envelope(uint64(n.number), plaintext)} {
			f := Frame{Number: uint64(n.number), Cipher: kind, Pieces: []Piece{{Entry: 9, Length: 3, Whole: true}}, Content: []byte("abc")}
			if c.Seal(frameKey, &f); !bytes.Equal(f.Sealed, want) {
				t.Errorf("cipher %d, frame %d: got %x\nwant %x", kind, n.number, f.Sealed, want)
			}
			if p, ok := Peek(frameKey, want); !ok || p.Cipher != kind || p.ContentLength != 3 || p.Pieces[0].Entry != 9 {
				t.Errorf("cipher %d, frame %d: Peek returns %+v, %v", kind, n.number, p, ok)
			}
			opened := Frame{Sealed: want}
			if err := c.Open(frameKey, &opened); err != nil || opened.Cipher != kind || string(opened.Content) != "abc" {
				t.Errorf("cipher %d, frame %d: Open gives %q, %v", kind, n.number, opened.Content, err)
			}
		}
	}
}

func TestOpenRefusesADamagedAESFrame(t *testing.T) {
	var c Coder
	good := Frame{Cipher: AES, Pieces: []Piece{{Length: 3}}, Content: []byte("abc")}
	c.Seal(frameKey, &good)
	for bit := range 8 * len(good.Sealed) {
		flipped := slices.Clone(good.Sealed)
		flipped[bit/8] ^= 1 << (bit % 8)
		if err := c.Open(frameKey, &Frame{Sealed: flipped}); !errors.Is(err, ErrForged) {
			t.Errorf("bit %d: got %v", bit, err)
		}
	}
}
