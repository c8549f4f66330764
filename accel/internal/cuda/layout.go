package cuda

import (
	"structs"

	"github.com/warp/warp/protocol"
)

// This file mirrors kernels/frames/frame.cuh.

// The parts of the device's Frame that the host copies to and from.
const (
	contentOffset    = 0
	sealedOffset     = protocol.ChunkSize
	stagingOffset    = sealedOffset + (protocol.MaxFrameSize+frameAlignment-1)&^(frameAlignment-1)
	packedSizeOffset = frameSize - 4
)

// frameSize is that of the device's Frame, member by member.
const frameSize = stagingOffset + // content and sealed
	protocol.ChunkSize + // staging
	planes*256*(4+2) + // counts and codes
	maxLeaves*32 + // nodes
	protocol.MaxPieces*20 + // spans
	blocks*64 + // blocks
	432 + 32 + 8 + 8*4 // mac, key, number and the rest

const frameStride = (frameSize + frameAlignment - 1) &^ (frameAlignment - 1)

const frameAlignment = 256

const (
	statusSound = iota
	statusForged
	statusDeclined
	statusMalformed
)

const wholeBit = 1 << 31

type piece struct {
	_              structs.HostLayout
	entry          uint64
	chunk          uint32
	lengthAndWhole uint32
}

// A job is one frame's request and result, in pinned memory that the kernels reach
// across PCIe. They touch only as many pieces and hashes as the frame has.
type job struct {
	_                                                             structs.HostLayout
	key                                                           protocol.Key
	number                                                        uint64
	codec, contentLength, pieceCount, sealedSize, status, packing uint32
	pieces                                                        [protocol.MaxPieces]piece
	hashes                                                        [protocol.MaxPieces]protocol.Hash
}

func (j *job) setContent(f *protocol.Frame) {
	j.contentLength, j.pieceCount = uint32(len(f.Content)), uint32(len(f.Pieces))
	for i, p := range f.Pieces {
		j.pieces[i] = piece{entry: p.Entry, chunk: p.Chunk, lengthAndWhole: uint32(p.Length)}
		if p.Whole {
			j.pieces[i].lengthAndWhole |= wholeBit
		}
	}
}

// hashedPieces appends the job's pieces, with their hashes, to pieces.
func (j *job) hashedPieces(pieces []protocol.Piece) []protocol.Piece {
	for i, p := range j.pieces[:j.pieceCount] {
		pieces = append(pieces, protocol.Piece{
			Entry:  p.entry,
			Chunk:  p.chunk,
			Length: int(p.lengthAndWhole &^ wholeBit),
			Whole:  p.lengthAndWhole&wholeBit != 0,
			Hash:   j.hashes[i],
		})
	}
	return pieces
}
