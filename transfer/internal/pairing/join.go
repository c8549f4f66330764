package pairing

import (
	"crypto/rand"
	"errors"
	"io"
	"slices"

	"github.com/zeebo/blake3"
)

// A lane joins a pairing by challenge and response:
//
//  1. dialer → listener: challenge
//  2. listener → dialer: challenge and proof
//  3. dialer → listener: proof

// ErrStranger reports that the other end of a lane is no part of the pairing.
var ErrStranger = errors.New("the other end of the lane is not the paired peer")

type challenge [16]byte

func newChallenge() (c challenge) {
	rand.Read(c[:])
	return c
}

// label replaces the end of a challenge so that it names s to its holders, and still looks random to others.
func (s *Secret) label(c challenge) challenge {
	const random = 12
	blake3.DeriveKey("warp 1 lane label", slices.Concat(s[:], c[:random]), c[random:])
	return c
}

func (s *Secret) proof(prover string, dialer, listener challenge) (proof [32]byte) {
	blake3.DeriveKey("warp 1 "+prover+" lane proof", slices.Concat(s[:], dialer[:], listener[:]), proof[:])
	return proof
}

// Join proves to the listener, and has it prove, that both hold s.
func (s *Secret) Join(conn io.ReadWriter) error {
	ours, theirs := s.label(newChallenge()), challenge{}
	if _, err := conn.Write(ours[:]); err != nil {
		return err
	}
	if _, err := io.ReadFull(conn, theirs[:]); err != nil {
		return err
	}
	if err := expect(conn, s.proof("listener", ours, theirs), ErrStranger); err != nil {
		return err
	}
	proof := s.proof("dialer", ours, theirs)
	_, err := conn.Write(proof[:])
	return err
}

// Admit is the other half of Join.
func (s *Secret) Admit(conn io.ReadWriter) error {
	return AdmitAny(conn, func(func(*Secret) bool) *Secret { return s })
}

// AdmitAny is Admit for a listener with several pairings. find chooses the secret,
// and can ask of each whether the dialer has named it.
func AdmitAny(conn io.ReadWriter, find func(named func(*Secret) bool) *Secret) error {
	ours, theirs := newChallenge(), challenge{}
	if _, err := io.ReadFull(conn, theirs[:]); err != nil {
		return err
	}
	s := find(func(s *Secret) bool { return s.label(theirs) == theirs })
	proof := s.proof("listener", theirs, ours)
	if _, err := conn.Write(slices.Concat(ours[:], proof[:])); err != nil {
		return err
	}
	return expect(conn, s.proof("dialer", theirs, ours), ErrStranger)
}

// Stranger returns a secret that nobody shares. A listener without a pairing
// admits under it, which tells a dialer that its peer has restarted.
func Stranger() *Secret {
	var s Secret
	rand.Read(s[:])
	return &s
}

// Bind returns the secret under which a TLS session, whose exporter gave
// binding, joins. Where both ends dial and listen, naming the dialer keeps an
// end from taking itself for its peer.
func (s *Secret) Bind(binding []byte, initiatorDials bool) *Secret {
	purpose := "warp 1 responder shortcut"
	if initiatorDials {
		purpose = "warp 1 initiator shortcut"
	}
	var bound Secret
	blake3.DeriveKey(purpose, slices.Concat(s[:], binding), bound[:])
	return &bound
}
