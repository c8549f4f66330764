// Package shift finds the content that a file shares with an old file at the receiver,
// wherever insertions and deletions have moved it.
//
//  1. The receiver cuts the old file into blocks, and sends a signature of each (signature.go).
//  2. The sender indexes the signatures that lie near the part it is at (window.go, index.go).
//  3. It looks for those blocks in each chunk, which gives ranges to copy (match.go).
//  4. The receiver copies the ranges, and only the literals between them travel (copies.go).
//
// Signatures only suggest copies. Both ends compare the copied bytes by BLAKE3, so a false
// match costs a chunk's worth of traffic and nothing else.
package shift

import (
	"encoding/binary"
	"hash/crc32"
	"io"
	"slices"

	"github.com/warp/warp/protocol"
)

const (
	wordSize   = 8
	multiplier = 0x9e3779b97f4a7c15
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// SignFile answers a request about an old file of the given size, as far as it can be read.
// The buffer holds at least a chunk.
func SignFile(old io.ReaderAt, size int64, request *protocol.Sign, buffer []byte) ([]protocol.Signature, error) {
	const readSize = 256 << 10 // whole blocks, which stay in the cache between the read and the two sums
	signatures := make([]protocol.Signature, 0, request.Count)
	start := request.First * int64(request.BlockSize)
	for end := min(start+int64(request.Count*request.BlockSize), size); start < end; start += readSize {
		data := buffer[:min(readSize, end-start)]
		if n, err := old.ReadAt(data, start); n < len(data) {
			return signatures, err
		}
		signatures = sign(signatures, data, request.BlockSize)
	}
	return signatures, nil
}

// sign appends the signatures of data's blocks to dst. Only a file's last block may be short.
func sign(dst []protocol.Signature, data []byte, blockSize int) []protocol.Signature {
	for block := range slices.Chunk(data, blockSize) {
		dst = append(dst, protocol.Signature{Rolling: uint32(rollingHash(block) >> 32), CRC: checksum(block)})
	}
	return dst
}

func checksum(block []byte) uint32 {
	return crc32.Checksum(block, castagnoli)
}

// rollingHash is a polynomial over the block's whole words: h = (h + word) × multiplier.
// It rolls a word at a time, so signing costs an eighth of what a hash over bytes would.
func rollingHash(block []byte) (hash uint64) {
	// Four sums at once hide the latency of the multiplications.
	var a, b, c, d uint64
	for stride := power(4); len(block) >= 4*wordSize; block = block[4*wordSize:] {
		a = a*stride + word(block)
		b = b*stride + word(block[wordSize:])
		c = c*stride + word(block[2*wordSize:])
		d = d*stride + word(block[3*wordSize:])
	}
	hash = (((a*multiplier+b)*multiplier+c)*multiplier + d) * multiplier
	for ; len(block) >= wordSize; block = block[wordSize:] {
		hash = (hash + word(block)) * multiplier
	}
	return hash
}

func word(b []byte) uint64 {
	return binary.LittleEndian.Uint64(b)
}

func power(exponent int) uint64 {
	product := uint64(1)
	for range exponent {
		product *= multiplier
	}
	return product
}
