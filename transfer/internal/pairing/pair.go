package pairing

import (
	"bytes"
	"crypto/subtle"
	"errors"
	"io"
	"slices"
	"time"

	"github.com/zeebo/blake3"

	"github.com/warp/warp/protocol"
)

// The exchange, inside TLS:
//
//  1. initiator → responder: share and hello
//  2. responder → initiator: share and hello
//  3. initiator → responder: confirmation
//  4. responder → initiator: confirmation, or zeros if the initiator's was wrong

const channelName = "warp pairing"

// A Secret is what two ends share after pairing.
type Secret [64]byte

func (s *Secret) derive(purpose string) (key [32]byte) {
	blake3.DeriveKey("warp 1 "+purpose, s[:], key[:])
	return key
}

// FrameKey returns the key for the frames that the initiator seals, or for
// those that the responder does.
func (s *Secret) FrameKey(initiator bool) protocol.Key {
	if initiator {
		return s.derive("initiator frames")
	}
	return s.derive("responder frames")
}

func (s *Secret) confirmations() (initiator, responder [32]byte) {
	return s.derive("initiator confirmation"), s.derive("responder confirmation")
}

// Initiate pairs with the responder at the other end of conn, whose TLS
// exporter gave binding. It returns the peer's hello, authenticated.
func Initiate(conn io.ReadWriter, code *Code, binding, hello []byte) (secret Secret, peerHello []byte, err error) {
	scalar := randomScalar()
	ours := contribution{multiply(scalar, generator(code.password(!code.oldPeer.Load()), []byte(channelName), binding)), hello}
	if err := ours.write(conn); err != nil {
		return Secret{}, nil, err
	}
	theirs, err := readContribution(conn)
	if err != nil {
		return Secret{}, nil, err
	}
	point, err := sharedPoint(scalar, theirs.share)
	if err != nil {
		return Secret{}, nil, err
	}
	secret = sessionKey(binding, point, ours, theirs)
	return secret, theirs.data, code.guess(time.Now(), func() error {
		confirmation, expected := secret.confirmations()
		if _, err := conn.Write(confirmation[:]); err != nil {
			return err
		}
		err := expect(conn, expected, ErrWrongCode)
		if errors.Is(err, ErrWrongCode) && code.text != code.verbatim && !cleansCodes(theirs.data) && !code.oldPeer.Swap(true) {
			return errTryVerbatim
		}
		return err
	})
}

// cleansCodes reads a hello that is not yet authenticated. A forged one only chooses which
// form of the code its sender gets one guess at.
func cleansCodes(hello []byte) bool {
	m, _ := protocol.ReadMessage(bytes.NewReader(hello))
	peer, ok := m.(*protocol.Hello)
	return ok && peer.Features.Has(protocol.CleanCodes)
}

// Respond is the other half of Initiate.
func Respond(conn io.ReadWriter, code *Code, binding, hello []byte) (secret Secret, peerHello []byte, err error) {
	start := time.Now()
	theirs, err := readContribution(conn)
	if err != nil {
		return Secret{}, nil, err
	}
	scalar := randomScalar()
	point, err := sharedPoint(scalar, theirs.share)
	if err != nil {
		return Secret{}, nil, err
	}
	ours := contribution{multiply(scalar, generator(code.password(cleansCodes(theirs.data)), []byte(channelName), binding)), hello}
	secret = sessionKey(binding, point, theirs, ours)
	return secret, theirs.data, code.guess(start, func() error {
		if err := ours.write(conn); err != nil {
			return err
		}
		expected, confirmation := secret.confirmations()
		if err := expect(conn, expected, ErrWrongCode); err != nil {
			_, _ = conn.Write(make([]byte, len(confirmation)))
			return err
		}
		_, err := conn.Write(confirmation[:])
		return err
	})
}

func (c contribution) write(w io.Writer) error {
	_, err := w.Write(slices.Concat(c.share, []byte{byte(len(c.data))}, c.data))
	return err
}

func readContribution(r io.Reader) (contribution, error) {
	head := make([]byte, shareSize+1)
	if _, err := io.ReadFull(r, head); err != nil {
		return contribution{}, err
	}
	data := make([]byte, head[shareSize])
	_, err := io.ReadFull(r, data)
	return contribution{head[:shareSize], data}, err
}

// expect reads a proof and returns mismatch unless it is the expected one.
func expect(r io.Reader, expected [32]byte, mismatch error) error {
	var proof [32]byte
	if _, err := io.ReadFull(r, proof[:]); err != nil {
		return err
	}
	if subtle.ConstantTimeCompare(proof[:], expected[:]) != 1 {
		return mismatch
	}
	return nil
}
