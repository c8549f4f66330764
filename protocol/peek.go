package protocol

// A Preview is what a sealed frame claims to hold. It is within the format's limits, but
// not authentic: use it only to prepare for Open, which checks it all again.
type Preview struct {
	Number        uint64
	Cipher        Cipher
	Codec         Codec // the first that writes the frame's packing, so None for blocks
	ContentLength int
	Pieces        []Piece  // without hashes
	Extents       []Extent // of the base that Open needs, if any
}

// Peek deciphers a frame's header and piece table, and its extents if it has any, and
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
	w := wire{data: make([]byte, min(len(packed), checkSize+maxExtentsSize)), decoding: true}
	cipher.XORKeyStream(w.data, packed[:len(w.data)])
	_, preview.Extents = readDeltaStart(&w, h.contentLength)
	return preview, w.err == nil
}
