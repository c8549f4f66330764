// Package protocol is warp's wire format: messages, frames, blocks, keys and
// limits. It touches no socket and no file. docs/protocol.md, docs/features.md
// and docs/frames.md specify it.
package protocol

import (
	"encoding/binary"
	"errors"
	"fmt"
	"iter"

	"github.com/warp/warp/internal/jpegpack"
)

const (
	// BlockSize is the unit of compression.
	BlockSize = 64 << 10
	// ChunkSize is the unit of hashing and resuming, and the most content a frame holds.
	ChunkSize = 1 << 20
	// MaxPieces is the most pieces a frame holds.
	MaxPieces = 1024
	// FrameHeaderSize is the part of a sealed frame that travels in the clear.
	FrameHeaderSize = 16
	// cipherShift puts the cipher in the top byte of the header's size.
	cipherShift = 56
	// tagSize is the length of the tag that ends a sealed frame.
	tagSize = 16
	// MinFrameSize is the size of the smallest sealed frame, header and tag included.
	MinFrameSize = FrameHeaderSize + 16 + 16 + tagSize
	// MaxFrameSize is the size of the largest.
	MaxFrameSize = FrameHeaderSize + 16 + 16*MaxPieces + 4*ChunkSize/BlockSize + ChunkSize + tagSize
)

var (
	// ErrForged reports a frame whose tag does not match: it was damaged or
	// forged on its way.
	ErrForged = errors.New("frame fails authentication")
	// ErrMalformed reports data from a peer that breaks the format.
	ErrMalformed = errors.New("malformed data")
)

// A Key seals the frames of one direction of one pairing.
type Key [32]byte

// A Hash is a BLAKE3 digest or subtree chaining value.
type Hash [32]byte

// A Piece is one chunk of one entry, as a frame carries it.
type Piece struct {
	Entry  uint64
	Chunk  uint32 // the piece starts at Chunk × ChunkSize in its entry
	Length int
	Whole  bool // the entry has no other chunk, so Hash is its final digest
	Hash   Hash // set by sealing and by opening; it does not travel in the frame
}

// A Frame is the unit that is sealed, sent and acknowledged. Sealing turns
// Number, Cipher, Codec, Pieces and Content into Sealed; opening turns Sealed into
// Number, Cipher, Pieces and Content, and a Codec as in a Preview. Both reuse the output
// slice's memory, so Content needs a capacity of ChunkSize and Sealed one of MaxFrameSize.
type Frame struct {
	Number  uint64
	Cipher  Cipher
	Codec   Codec
	Pieces  []Piece
	Content []byte // the pieces' bytes, laid out by NextPieceOffset
	Sealed  []byte // header, ciphertext and tag

	// Hints help Seal to find JPEG data in Content. They do not travel.
	Hints []jpegpack.Hint

	// With Extents, Seal sends the difference from Base if that is smaller than what Codec
	// makes, and otherwise drops them. Open sets them, and needs Base if there are any:
	// Peek tells where to read it.
	Extents []Extent // in order, each within one piece
	Base    []byte   // laid out like Content, with zeros outside the extents
}

// NextPieceOffset returns where a piece starts in a frame's content when the
// piece before it ends at end. The gap holds zeros.
func NextPieceOffset(end int) int {
	return (end + 15) &^ 15
}

// PieceOffsets yields the index of each piece, and where it starts in its frame's content.
func PieceOffsets(pieces []Piece) iter.Seq2[int, int] {
	return func(yield func(index, start int) bool) {
		start := 0
		for i, piece := range pieces {
			if !yield(i, start) {
				return
			}
			start = NextPieceOffset(start + piece.Length)
		}
	}
}

// ParseFrameHeader returns the size of the whole sealed frame that starts with
// header, and its number. Neither is authentic until the frame is opened.
func ParseFrameHeader(header []byte) (size int, number uint64, err error) {
	length := binary.LittleEndian.Uint64(header) &^ (uint64(AES) << cipherShift)
	if length < MinFrameSize || length > MaxFrameSize || length%16 != 0 {
		return 0, 0, fmt.Errorf("%w: impossible frame size %d", ErrForged, length)
	}
	return int(length), binary.LittleEndian.Uint64(header[8:]), nil
}

// cipherOf reads a header that ParseFrameHeader has accepted.
func cipherOf(header []byte) Cipher {
	return Cipher(binary.LittleEndian.Uint64(header) >> cipherShift)
}
