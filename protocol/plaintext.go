package protocol

import (
	"encoding/binary"
	"fmt"
	"slices"
)

const (
	plaintextHeaderSize = 16
	pieceRecordSize     = 16
	wholePieceBit       = 1 << 31
)

// A plaintextHeader is the start of a frame's plaintext, with its limits checked.
type plaintextHeader struct {
	contentLength int
	pieceCount    int
	codec         Codec  // the first that writes the frame's packing
	packedSize    uint32 // before padding; 0 for blocks
}

// holds reports whether the packed content takes the given size with its padding.
func (h plaintextHeader) holds(size int) bool {
	return h.packedSize <= MaxFrameSize && paddedSize(int(h.packedSize)) == size
}

// writePlaintext lays f out in dst and returns the size.
func (c *Coder) writePlaintext(dst []byte, f *Frame) int {
	packed := dst[plaintextHeaderSize:]
	for _, p := range f.Pieces {
		length := uint32(p.Length)
		if p.Whole {
			length |= wholePieceBit
		}
		binary.LittleEndian.PutUint64(packed, p.Entry)
		binary.LittleEndian.PutUint32(packed[8:], p.Chunk)
		binary.LittleEndian.PutUint32(packed[12:], length)
		packed = packed[pieceRecordSize:]
	}

	packing, size, padded := c.packSmaller(packed, f)
	for i, field := range [...]int{len(f.Content), len(f.Pieces), int(packing), size} {
		binary.LittleEndian.PutUint32(dst[4*i:], uint32(field))
	}
	return len(dst) - len(packed) + padded
}

// pack writes the content as f.Codec says. The size is 0 for blocks.
func (c *Coder) pack(dst []byte, f *Frame) (packing uint32, size, padded int) {
	row := &codecs[f.Codec]
	if row.packing != packingBlocks {
		size = c.packer(f.Codec).pack(dst, f)
	}
	if size == 0 {
		return packingBlocks, 0, c.blocks.pack(dst, f.Content, row.blocks)
	}
	return row.packing, size, writePadding(dst, size)
}

// readPlaintext sets f.Codec, f.Pieces without their hashes, and f.Content.
func (c *Coder) readPlaintext(f *Frame, plaintext []byte) error {
	h, err := readPlaintextHeader(plaintext, len(plaintext))
	if err != nil {
		return err
	}
	rest := plaintext[plaintextHeaderSize:]
	records, packed := rest[:h.pieceCount*pieceRecordSize], rest[h.pieceCount*pieceRecordSize:]
	if f.Pieces, err = readPieces(slices.Grow(f.Pieces[:0], h.pieceCount), records, h.contentLength); err != nil {
		return err
	}
	f.Codec, f.Content = h.codec, slices.Grow(f.Content[:0], h.contentLength)[:h.contentLength]
	switch packing := codecs[h.codec].packing; {
	case packing == packingBlocks && h.packedSize == 0:
		return c.blocks.unpack(f.Content, packed)
	case packing != packingBlocks && h.holds(len(packed)):
		return c.packer(h.codec).unpack(f, packed[:h.packedSize])
	default:
		return fmt.Errorf("size %d does not suit packing %d of %d bytes", h.packedSize, packing, len(packed))
	}
}

// readPlaintextHeader reads the start of a plaintext of the given size.
func readPlaintextHeader(start []byte, size int) (plaintextHeader, error) {
	length := binary.LittleEndian.Uint32(start)
	count := binary.LittleEndian.Uint32(start[4:])
	packing := binary.LittleEndian.Uint32(start[8:])
	codec, known := codecOfPacking(packing)
	switch {
	case length > ChunkSize:
		return plaintextHeader{}, fmt.Errorf("content length %d is over the limit of %d", length, ChunkSize)
	case count < 1 || count > MaxPieces:
		return plaintextHeader{}, fmt.Errorf("piece count %d is not from 1 to %d", count, MaxPieces)
	case int(count)*pieceRecordSize > size-plaintextHeaderSize:
		return plaintextHeader{}, fmt.Errorf("%d pieces do not fit in the frame", count)
	case !known:
		return plaintextHeader{}, fmt.Errorf("unknown packing %d", packing)
	}
	return plaintextHeader{int(length), int(count), codec, binary.LittleEndian.Uint32(start[12:])}, nil
}

// readPieces appends the pieces that records describe to an empty slice.
func readPieces(pieces []Piece, records []byte, contentLength int) ([]Piece, error) {
	end := 0
	for record := range slices.Chunk(records, pieceRecordSize) {
		length := binary.LittleEndian.Uint32(record[12:])
		p := Piece{
			Entry:  binary.LittleEndian.Uint64(record),
			Chunk:  binary.LittleEndian.Uint32(record[8:]),
			Length: int(length &^ wholePieceBit),
			Whole:  length&wholePieceBit != 0,
		}
		start := NextPieceOffset(end)
		switch {
		case p.Whole && p.Chunk != 0:
			return nil, fmt.Errorf("piece %d is whole but has chunk index %d", len(pieces), p.Chunk)
		case !p.Whole && p.Length == 0:
			return nil, fmt.Errorf("piece %d is empty but not whole", len(pieces))
		case p.Length > contentLength-start:
			return nil, fmt.Errorf("piece %d ends past the content's %d bytes", len(pieces), contentLength)
		}
		end = start + p.Length
		pieces = append(pieces, p)
	}
	if end != contentLength {
		return nil, fmt.Errorf("pieces cover %d of the content's %d bytes", end, contentLength)
	}
	return pieces, nil
}

func paddedSize(size int) int {
	return NextPieceOffset(size)
}

// writePadding pads the first size bytes of b and returns their padded size.
func writePadding(b []byte, size int) int {
	clear(b[size:paddedSize(size)])
	return paddedSize(size)
}
