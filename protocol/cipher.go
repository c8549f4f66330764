package protocol

import (
	"crypto/aes"
	"crypto/cipher"
	"encoding/binary"

	"github.com/zeebo/blake3"
	"golang.org/x/crypto/chacha20"
	"golang.org/x/crypto/chacha20poly1305"
)

// A Cipher encrypts and authenticates a frame. Each frame's header names its own.
type Cipher uint8

// The ciphers.
const (
	ChaCha Cipher = iota // ChaCha20-Poly1305, which every peer and every engine has
	AES                  // AES-256-GCM, on the CPU alone and only for a peer that asks for it
)

const (
	nonceSize = 12
	// framesPerAESKey keeps each key to about 4 GiB, a hundredth of what TLS allows GCM.
	framesPerAESKey = 4096
)

// A cipherKey is what the cipher of a frame depends on, apart from the nonce.
type cipherKey struct {
	cipher Cipher
	key    Key
	epoch  uint64 // which of its keys AES uses
}

func keyOf(c Cipher, key *Key, number uint64) cipherKey {
	if c == AES {
		return cipherKey{c, *key, number / framesPerAESKey}
	}
	return cipherKey{c, *key, 0}
}

func nonceOf(number uint64) (nonce [nonceSize]byte) {
	binary.LittleEndian.PutUint64(nonce[4:], number)
	return nonce
}

func (k cipherKey) aesBlock() cipher.Block {
	var derived Key
	blake3.DeriveKey("warp 1 frames under AES", binary.LittleEndian.AppendUint64(k.key[:], k.epoch), derived[:])
	return sized(aes.NewCipher(derived[:]))
}

func (k cipherKey) aead() cipher.AEAD {
	if k.cipher == AES {
		return sized(cipher.NewGCM(k.aesBlock()))
	}
	return sized(chacha20poly1305.New(k.key[:]))
}

// keystream deciphers the start of a frame without checking its tag.
func (k cipherKey) keystream(number uint64) cipher.Stream {
	nonce := nonceOf(number)
	if k.cipher == AES {
		return cipher.NewCTR(k.aesBlock(), binary.BigEndian.AppendUint32(nonce[:], 2)) // block 1 masks the tag
	}
	stream := sized(chacha20.NewUnauthenticatedCipher(k.key[:], nonce[:]))
	stream.SetCounter(1) // block 0 keys the tag
	return stream
}

// sized takes the result of a constructor that fails only for a key or a nonce of the wrong size.
func sized[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
