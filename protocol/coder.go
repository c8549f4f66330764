package protocol

import (
	"crypto/cipher"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
)

// A Coder seals and opens frames on one CPU core. It owns all the scratch memory
// that this takes, so it is not for concurrent use. The zero value is ready.
type Coder struct {
	key     cipherKey
	aead    cipher.AEAD // for key
	nonce   [nonceSize]byte
	blocks  blockCoder
	packers [len(codecs)]packer // each made on first use

	difference, sample []byte
}

// Seal sets f.Sealed and each piece's Hash from f.Number, f.Cipher, f.Codec, f.Pieces and
// f.Content, which it leaves intact. The pieces must describe the content.
func (c *Coder) Seal(key *Key, f *Frame) {
	hashPieces(f)
	sealed := slices.Grow(f.Sealed[:0], MaxFrameSize)[:MaxFrameSize]
	header, plaintext := sealed[:FrameHeaderSize], sealed[FrameHeaderSize:]
	plaintext = plaintext[:c.writePlaintext(plaintext, f)]

	size := FrameHeaderSize + len(plaintext) + tagSize
	binary.LittleEndian.PutUint64(header, uint64(size)|uint64(f.Cipher)<<cipherShift)
	binary.LittleEndian.PutUint64(header[8:], f.Number)
	c.prepareCipher(key, f)
	c.aead.Seal(plaintext[:0], c.nonce[:], plaintext, header)
	f.Sealed = sealed[:size]
}

// Open sets f.Number, f.Cipher, f.Pieces with their hashes and f.Content from f.Sealed,
// which it overwrites. Its error is ErrWrongBase, or it wraps ErrForged or
// ErrMalformed, and f's other fields then mean nothing.
func (c *Coder) Open(key *Key, f *Frame) error {
	number, err := checkEnvelope(f.Sealed)
	if err != nil {
		return err
	}
	header, ciphertext := f.Sealed[:FrameHeaderSize], f.Sealed[FrameHeaderSize:]
	f.Number, f.Cipher, f.Extents = number, cipherOf(header), nil
	c.prepareCipher(key, f)
	plaintext, err := c.aead.Open(ciphertext[:0], c.nonce[:], ciphertext, header)
	if err != nil {
		return fmt.Errorf("%w: the tag of frame %d does not match", ErrForged, number)
	}
	if err := c.readPlaintext(f, plaintext); errors.Is(err, ErrWrongBase) {
		return err
	} else if err != nil {
		return fmt.Errorf("%w: frame %d: %w", ErrMalformed, number, err)
	}
	hashPieces(f)
	if f.Extents != nil && c.packers[delta].(*deltaCoder).check != contentCheck(f.Pieces) {
		return ErrWrongBase
	}
	return nil
}

// checkEnvelope returns the number of a frame whose header gives its true size.
func checkEnvelope(sealed []byte) (number uint64, err error) {
	if len(sealed) < MinFrameSize {
		return 0, fmt.Errorf("%w: %d bytes are too few for a frame", ErrForged, len(sealed))
	}
	size, number, err := ParseFrameHeader(sealed)
	if err == nil && size != len(sealed) {
		err = fmt.Errorf("%w: frame of %d bytes claims to have %d", ErrForged, len(sealed), size)
	}
	return number, err
}

func (c *Coder) packer(codec Codec) packer {
	if c.packers[codec] == nil {
		c.packers[codec] = codecs[codec].newPacker()
	}
	return c.packers[codec]
}

func (c *Coder) prepareCipher(key *Key, f *Frame) {
	c.nonce = nonceOf(f.Number)
	if wanted := keyOf(f.Cipher, key, f.Number); c.aead == nil || c.key != wanted {
		c.key, c.aead = wanted, wanted.aead()
	}
}

func hashPieces(f *Frame) {
	for i, start := range PieceOffsets(f.Pieces) {
		p := &f.Pieces[i]
		p.Hash = HashPiece(*p, f.Content[start:][:p.Length])
	}
}
