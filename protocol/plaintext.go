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

	packingBlocks = 0
	packingZstd   = 1
)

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

	var packing, zstdSize, packedSize int
	if f.Codec == Zstd {
		zstdSize = c.zstd.pack(packed, f.Content)
	}
	if zstdSize > 0 {
		packing, packedSize = packingZstd, writePadding(packed, zstdSize)
	} else {
		packing, packedSize = packingBlocks, c.blocks.pack(packed, f.Content, f.Codec)
	}
	for i, field := range [...]int{len(f.Content), len(f.Pieces), packing, zstdSize} {
		binary.LittleEndian.PutUint32(dst[4*i:], uint32(field))
	}
	return len(dst) - len(packed) + packedSize
}

// readPlaintext sets f.Pieces, without their hashes, and f.Content.
func (c *Coder) readPlaintext(f *Frame, plaintext []byte) error {
	length := binary.LittleEndian.Uint32(plaintext)
	count := binary.LittleEndian.Uint32(plaintext[4:])
	packing := binary.LittleEndian.Uint32(plaintext[8:])
	zstdSize := binary.LittleEndian.Uint32(plaintext[12:])
	rest := plaintext[plaintextHeaderSize:]
	switch {
	case length > ChunkSize:
		return fmt.Errorf("content length %d is over the limit of %d", length, ChunkSize)
	case count < 1 || count > MaxPieces:
		return fmt.Errorf("piece count %d is not from 1 to %d", count, MaxPieces)
	case int(count)*pieceRecordSize > len(rest):
		return fmt.Errorf("%d pieces do not fit in the frame", count)
	}
	records, packed := rest[:count*pieceRecordSize], rest[count*pieceRecordSize:]
	if err := readPieces(f, records, int(length)); err != nil {
		return err
	}

	f.Content = slices.Grow(f.Content[:0], int(length))[:length]
	switch {
	case packing == packingBlocks && zstdSize == 0:
		return c.blocks.unpack(f.Content, packed)
	case packing == packingZstd && zstdSize <= MaxFrameSize && paddedSize(int(zstdSize)) == len(packed):
		return c.zstd.unpack(f.Content, packed[:zstdSize])
	case packing == packingBlocks || packing == packingZstd:
		return fmt.Errorf("zstd size %d does not suit packing %d of %d bytes", zstdSize, packing, len(packed))
	default:
		return fmt.Errorf("unknown packing %d", packing)
	}
}

func readPieces(f *Frame, records []byte, contentLength int) error {
	f.Pieces = f.Pieces[:0]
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
			return fmt.Errorf("piece %d is whole but has chunk index %d", len(f.Pieces), p.Chunk)
		case !p.Whole && p.Length == 0:
			return fmt.Errorf("piece %d is empty but not whole", len(f.Pieces))
		case p.Length > contentLength-start:
			return fmt.Errorf("piece %d ends past the content's %d bytes", len(f.Pieces), contentLength)
		}
		end = start + p.Length
		f.Pieces = append(f.Pieces, p)
	}
	if end != contentLength {
		return fmt.Errorf("pieces cover %d of the content's %d bytes", end, contentLength)
	}
	return nil
}

func paddedSize(size int) int {
	return NextPieceOffset(size)
}

// writePadding pads the first size bytes of b and returns their padded size.
func writePadding(b []byte, size int) int {
	clear(b[size:paddedSize(size)])
	return paddedSize(size)
}
