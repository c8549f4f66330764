package protocol

import (
	"slices"

	"github.com/warp/warp/internal/deltaplan"
)

// A Preview is what a sealed frame claims to hold. It is within the format's limits, but
// not authentic: use it only to prepare for Open, which checks it all again.
type Preview struct {
	Number        uint64
	Cipher        Cipher
	Codec         Codec // the first that writes the frame's packing, so None for blocks
	ContentLength int
	Pieces        []Piece          // without hashes
	Extents       []Extent         // of the base that Open needs, if any
	Difference    deltaplan.Header // if there are Extents
}

// Fits reports whether a difference has been opened to the sender's content, given the
// hashes of its pieces.
func (p *Preview) Fits(pieces []Piece) bool {
	return contentCheck(pieces) == p.Difference.Check
}

// Peek deciphers a frame's header and piece table, and the header of a difference, and
// leaves sealed intact. It returns false for a frame that Open would refuse on their account.
func Peek(key *Key, sealed []byte) (Preview, bool) {
	number, err := checkEnvelope(sealed)
	if err != nil {
		return Preview{}, false
	}
	cipher := keyOf(cipherOf(sealed), key, number).keystream(number)
	ciphertext := sealed[FrameHeaderSize : len(sealed)-tagSize]
	var start [plaintextHeaderSize]byte
	cipher.XORKeyStream(start[:], ciphertext[:len(start)])
	h, err := readPlaintextHeader(start[:], len(ciphertext))
	if err != nil {
		return Preview{}, false
	}
	records := make([]byte, h.pieceCount*pieceRecordSize)
	cipher.XORKeyStream(records, ciphertext[len(start):][:len(records)])
	pieces, err := readPieces(make([]Piece, 0, h.pieceCount), records, h.contentLength)
	preview := Preview{Number: number, Cipher: cipherOf(sealed), Codec: h.codec, ContentLength: h.contentLength, Pieces: pieces}
	if err != nil || h.codec != delta {
		return preview, err == nil
	}
	packed := ciphertext[len(start)+len(records):]
	if !h.holds(len(packed)) {
		return Preview{}, false
	}
	// A difference's header does not say how long it is, and most are short.
	var known []byte
	for packed = packed[:h.packedSize]; len(known) < len(packed); {
		from, to := len(known), min(max(256, 8*len(known)), len(packed))
		known = slices.Grow(known, to-from)[:to]
		cipher.XORKeyStream(known[from:], packed[from:to])
		if preview.Difference, preview.Extents, err = readDeltaHeader(known, len(packed), h.contentLength); err == nil {
			return preview, true
		}
	}
	return Preview{}, false
}
