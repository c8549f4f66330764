package pairing

import (
	"crypto/rand"
	"crypto/sha512"
	"encoding/binary"
	"errors"

	"github.com/gtank/ristretto255"
)

// This file is CPACE-RISTR255-SHA512 from draft-irtf-cfrg-cpace, in its
// initiator-responder setting.

const (
	cpaceDomain = "CPaceRistretto255"
	shareSize   = 32
)

var errBadShare = errors.New("the peer's key share is invalid")

// lengthValues is the draft's lv_cat.
func lengthValues(values ...[]byte) []byte {
	var out []byte
	for _, value := range values {
		out = append(binary.AppendUvarint(out, uint64(len(value))), value...)
	}
	return out
}

func generator(password, channel, session []byte) *ristretto255.Element {
	// Zeros fill the hash's first block, so that it holds nothing but the password.
	padding := max(0, sha512.BlockSize-1-len(lengthValues([]byte(cpaceDomain), password)))
	digest := sha512.Sum512(lengthValues([]byte(cpaceDomain), password, make([]byte, padding), channel, session))
	element, _ := ristretto255.NewIdentityElement().SetUniformBytes(digest[:]) // fails only on another length
	return element
}

func randomScalar() *ristretto255.Scalar {
	var random [64]byte
	rand.Read(random[:])
	scalar, _ := ristretto255.NewScalar().SetUniformBytes(random[:]) // fails only on another length
	return scalar
}

func multiply(scalar *ristretto255.Scalar, element *ristretto255.Element) []byte {
	return ristretto255.NewIdentityElement().ScalarMult(scalar, element).Bytes()
}

// sharedPoint is the draft's scalar_mult_vfy, with the check for the identity.
func sharedPoint(scalar *ristretto255.Scalar, share []byte) ([]byte, error) {
	element, err := ristretto255.NewIdentityElement().SetCanonicalBytes(share)
	if err != nil || element.ScalarMult(scalar, element).Equal(ristretto255.NewIdentityElement()) == 1 {
		return nil, errBadShare
	}
	return element.Bytes(), nil
}

// A contribution is what one end sends: its share and its associated data.
type contribution struct {
	share, data []byte
}

// sessionKey is the draft's ISK.
func sessionKey(session, point []byte, initiator, responder contribution) [64]byte {
	return sha512.Sum512(lengthValues([]byte(cpaceDomain+"_ISK"), session, point,
		initiator.share, initiator.data, responder.share, responder.data))
}
